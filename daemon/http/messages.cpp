#include "daemon/http/messages.h"

#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/url/grammar/hexdig_chars.hpp>
#include <boost/url/parse_query.hpp>
#include <boost/url/rfc/pchars.hpp>
#include <charconv>
#include <fmt/format.h>
#include <openssl/evp.h>

#include "engine/base/limits.h"

namespace decant {
namespace {

namespace http = boost::beast::http;
namespace urls = boost::urls;

// Clients send bytes that RFC 3986 would have them escape, such as a lone % in a password. Boost.URL refuses those.
std::string with_strays_escaped(std::string_view text) {
    constexpr auto allowed = urls::pchars + '/' + '?';
    std::string escaped;
    for (; !text.empty(); text.remove_prefix(1)) {
        const bool is_escape = text.size() > 2 && text[0] == '%' && urls::grammar::hexdig_chars(text[1]) &&
                               urls::grammar::hexdig_chars(text[2]);
        escaped += is_escape || allowed(text[0]) ? std::string{text[0]}
                                                 : fmt::format("%{:02X}", static_cast<uint8_t>(text[0]));
    }
    return escaped;
}

class BeastReader final : public HttpReader {
public:
    BeastReader() {
        parser_.header_limit(limits::http_header_bytes);
        parser_.body_limit(limits::http_body_bytes);
    }

    Status read(std::string& bytes) override {
        const bool had_header = has_header();
        parser_.eager(had_header);
        boost::system::error_code error;
        const size_t taken = bytes.empty() || is_done() ? 0 : parser_.put(boost::asio::buffer(bytes), error);
        bytes.erase(0, taken);
        header_bytes_ += had_header ? 0 : taken;
        // Beast puts no limit on the line that starts a chunk.
        const bool is_endless = error == http::error::need_more && bytes.size() > limits::http_header_bytes;
        if (error == http::error::body_limit)
            return Error{"limit", fmt::format("the body is longer than {} bytes", limits::http_body_bytes)};
        if (is_endless || (error && error != http::error::need_more))
            return Error{"bad_http", "this is not HTTP: " + error.message()};
        return Ok{};
    }

    [[nodiscard]] bool has_header() const override { return parser_.is_header_done(); }
    [[nodiscard]] bool is_done() const override { return parser_.is_done(); }

    [[nodiscard]] size_t held_bytes() const override {
        constexpr size_t growth = 32;  // A field of a few bytes becomes a node here, and another in the message.
        return (growth * header_bytes_) + parser_.get().body().capacity();
    }

    HttpMessage take() override {
        auto& parsed = parser_.get();
        HttpMessage message{.keeps_alive = has_header() && parser_.keep_alive()};
        for (const auto& field : parsed) message.headers[std::string(field.name_string())] = std::string(field.value());
        if (is_done()) message.body = std::move(parsed.body());
        message.method = std::string(parsed.method_string());
        read_target(parsed.target(), message);
        return message;
    }

private:
    http::request_parser<http::string_body> parser_;
    size_t header_bytes_ = 0;
};

}  // namespace

Result<size_t> HttpFields::count_or(const std::string& name, size_t usual, size_t most) const {
    const std::string text = get(name);
    if (text.empty()) return usual;
    size_t number = 0;
    const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error == std::errc() && stop == text.data() + text.size() && number <= most) return number;
    return Error{"bad_option", fmt::format("{} is a whole number from 0 to {}", name, most)};
}

void read_target(std::string_view target, HttpMessage& message) {
    const std::string escaped = with_strays_escaped(target);
    const size_t mark = std::min(escaped.find('?'), escaped.size());
    message.path = urls::pct_string_view(escaped.data(), mark).decode();
    const urls::encoding_opts plus_is_space(true);
    const auto query = urls::parse_query(std::string_view(escaped).substr(std::min(mark + 1, escaped.size())));
    for (const urls::param_pct_view parameter : query.value())
        message.query[parameter.key.decode(plus_is_space)] = parameter.value.decode(plus_is_space);
}

std::unique_ptr<HttpReader> HttpReader::of_request() {
    return std::make_unique<BeastReader>();
}

std::string head_of_response(const HttpMessage& response, bool has_length) {
    const auto status = static_cast<http::status>(response.status);
    std::string head = fmt::format("HTTP/1.1 {} {}\r\n", response.status, std::string(http::obsolete_reason(status)));
    for (const auto& [name, value] : response.headers) head += fmt::format("{}: {}\r\n", name, value);
    if (has_length && status != http::status::no_content)
        head += fmt::format("Content-Length: {}\r\n", response.body.size());
    return head + (response.keeps_alive && has_length ? "Connection: keep-alive\r\n\r\n" : "Connection: close\r\n\r\n");
}

std::string from_base64(std::string_view text) {
    std::vector<unsigned char> bytes(text.size() + 3);
    const int size = EVP_DecodeBlock(bytes.data(), reinterpret_cast<const unsigned char*>(text.data()),
                                     static_cast<int>(text.size()));
    return {bytes.begin(), bytes.begin() + std::max<ptrdiff_t>(0, size - std::ranges::count(text, '='))};
}

}  // namespace decant
