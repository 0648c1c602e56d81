#include "daemon/connectors/http/secrets.h"

#include <algorithm>
#include <array>
#include <curl/curl.h>
#include <memory>
#include <openssl/evp.h>

namespace decant {
namespace {

// A server may cut a secret short, or escape some of it. A shorter secret is hidden only where it is a whole word.
constexpr size_t telling_bytes = 8;

using CurlText = std::unique_ptr<char, void (*)(void*)>;

constexpr bool is_small_letter(char c) {
    return c >= 'a' && c <= 'z';
}

bool continues_word(std::string_view text, size_t place) {
    return place < text.size() && (is_small_letter(text[place]) || is_digit(text[place]));
}

bool is_among_names(std::string_view name, std::initializer_list<std::string_view> names) {
    return std::ranges::any_of(names, [&](std::string_view other) { return same_name(name, other); });
}

std::string in_base64(std::string_view text) {
    const std::vector<unsigned char> bytes(text.begin(), text.end());
    std::vector<unsigned char> coded((2 * bytes.size()) + 4);
    const int size = EVP_EncodeBlock(coded.data(), bytes.data(), static_cast<int>(bytes.size()));
    return {coded.begin(), coded.begin() + size};
}

void mark_secret(std::string_view text, std::string_view secret, std::vector<bool>& is_secret) {
    const size_t length = std::min(secret.size(), telling_bytes);
    for (size_t start = 0; start + length <= text.size(); ++start) {
        if (secret.find(text.substr(start, length)) == std::string_view::npos) continue;
        const bool follows_escape = start >= 3 && text[start - 3] == '%';
        const bool is_in_word =
            (start > 0 && !follows_escape && continues_word(text, start - 1)) || continues_word(text, start + length);
        if (length == telling_bytes || !is_in_word)
            std::fill_n(is_secret.begin() + static_cast<ptrdiff_t>(start), length, true);
    }
}

}  // namespace

RequestSecrets::RequestSecrets(const Remote& remote, const HttpClient::Headers& headers) {
    const std::string_view path = remote.private_path();
    if (path.size() > 1) add(path);
    // A short word such as "api" is no secret by itself, and the server's message may need it.
    for (const std::string_view part : split(path, '/'))
        if (part.size() > 5 || !std::ranges::all_of(part, is_small_letter)) add(part);

    const std::string_view query = std::string_view(remote.target).substr(remote.path().size());
    for (const std::string_view parameter : split(query.substr(query.empty() ? 0 : 1), '&'))
        if (!is_among_names(parameter.substr(0, parameter.find('=')), {"db", "rp", "org", "bucket", "precision"}))
            add(parameter.substr(parameter.find('=') + 1));

    add(remote.password);
    if (!remote.username.empty()) add(in_base64(remote.username + ':' + remote.password));
    for (const auto& [name, value] : headers)
        if (!is_among_names(name, {"Accept", "Content-Type", "User-Agent"}))
            add(std::string_view(value).substr(same_name(name, "Authorization") ? value.find(' ') + 1 : 0));
}

void RequestSecrets::add(std::string_view secret) {
    const std::string written(trim(secret));
    if (written.empty()) return;
    const CurlText decoded(curl_easy_unescape(nullptr, written.c_str(), 0, nullptr), curl_free);
    const CurlText encoded(curl_easy_escape(nullptr, written.c_str(), 0), curl_free);
    check(decoded && encoded, "libcurl has memory");
    for (const char* spelling : std::array<const char*, 3>{written.c_str(), decoded.get(), encoded.get()})
        if (*spelling != 0 && std::ranges::count(secrets_, lower(spelling)) == 0) secrets_.push_back(lower(spelling));
}

std::string RequestSecrets::hidden_in(std::string_view text) const {
    constexpr size_t shown_bytes = 300;
    const std::string searched = lower(text.substr(0, shown_bytes + telling_bytes));
    std::vector<bool> is_secret(searched.size());
    for (const std::string& secret : secrets_) mark_secret(searched, secret, is_secret);
    std::string shown;
    for (size_t i = 0; i < std::min(text.size(), shown_bytes); ++i) {
        if (!is_secret[i])
            shown += static_cast<unsigned char>(text[i]) < ' ' ? ' ' : text[i];
        else if (i == 0 || !is_secret[i - 1])
            shown += "***";
    }
    return text.size() > shown_bytes ? shown + "..." : shown;
}

}  // namespace decant
