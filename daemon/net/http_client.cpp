#include "daemon/net/http_client.h"

#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <curl/curl.h>
#include <fmt/format.h>

#include "engine/base/limits.h"

namespace decant {
namespace {

// What libcurl's callbacks share during one request.
struct Transfer {
    std::chrono::nanoseconds timeout;
    std::chrono::steady_clock::time_point last_progress = std::chrono::steady_clock::now();
    curl_off_t bytes_moved = 0;
    HttpReply reply{};
};

size_t keep_body(char* bytes, size_t /*one*/, size_t size, Transfer* transfer) {
    return transfer->reply.body.append(bytes, size).size() > limits::http_body_bytes ? 0 : size;
}

// libcurl's own limit on speed is an average, which notices silence several seconds late.
int abort_if_stalled(Transfer* transfer, curl_off_t /*to_get*/, curl_off_t got, curl_off_t /*to_send*/,
                     curl_off_t sent) {
    const auto now = std::chrono::steady_clock::now();
    if (std::exchange(transfer->bytes_moved, got + sent) != got + sent) transfer->last_progress = now;
    return now - transfer->last_progress > transfer->timeout ? 1 : 0;
}

void set_tls(CURL* curl, const TlsConfig& tls) {
    curl_easy_setopt(curl, CURLOPT_SSLVERSION, CURL_SSLVERSION_TLSv1_2);
    curl_easy_setopt(curl, CURLOPT_CA_CACHE_TIMEOUT, 0L);  // A renewed file counts from the next connection on.
    // OpenSSL's variables hold for every other connection of this program, and libcurl does not read them.
    if (const char* file = secure_getenv("SSL_CERT_FILE")) curl_easy_setopt(curl, CURLOPT_CAINFO, file);
    if (const char* folder = secure_getenv("SSL_CERT_DIR")) curl_easy_setopt(curl, CURLOPT_CAPATH, folder);
    if (!tls.ca.empty()) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, tls.ca.c_str());
        curl_easy_setopt(curl, CURLOPT_CAPATH, nullptr);
    }
    if (tls.cert.empty()) return;
    curl_easy_setopt(curl, CURLOPT_SSLCERT, tls.cert.c_str());
    curl_easy_setopt(curl, CURLOPT_SSLKEY, tls.key.c_str());
}

// The same fault gives the same words each time, since a sink logs every change of them.
std::string cause_of(CURL* curl, CURLcode code, const char* detail) {
    long system_error = 0;
    curl_easy_getinfo(curl, CURLINFO_OS_ERRNO, &system_error);
    switch (code) {
        case CURLE_OPERATION_TIMEDOUT:
        case CURLE_ABORTED_BY_CALLBACK: return "it does not answer";
        case CURLE_GOT_NOTHING:
        case CURLE_PARTIAL_FILE: return "it closes with no answer";
        case CURLE_WRITE_ERROR: return fmt::format("the body is longer than {} bytes", limits::http_body_bytes);
        case CURLE_UNSUPPORTED_PROTOCOL:
        case CURLE_WEIRD_SERVER_REPLY: return fmt::format("this is not HTTP: {}", detail);
        case CURLE_SSL_CONNECT_ERROR:
        case CURLE_PEER_FAILED_VERIFICATION: return fmt::format("TLS failed: {}", detail);
        case CURLE_COULDNT_CONNECT: return std::generic_category().message(static_cast<int>(system_error));
        case CURLE_COULDNT_RESOLVE_PROXY: return curl_easy_strerror(code);  // The detail may quote its password.
        default: return *detail != 0 ? detail : curl_easy_strerror(code);
    }
}

}  // namespace

HttpClient::HttpClient(const Remote& remote, Headers headers, Duration timeout)
    : headers_(nullptr, curl_slist_free_all), curl_(curl_easy_init(), curl_easy_cleanup), timeout_(timeout) {
    CURL* const curl = curl_.get();
    check(curl != nullptr, "libcurl starts");
    const std::string server = remote.address.text().substr(std::string_view("tcp://").size());
    // A # is part of the target, as in a password, and starts no fragment.
    const std::string url = fmt::format("{}://{}{}", remote.tls.is_on ? "https" : "http", server,
                                        boost::replace_all_copy(remote.target, "#", "%23"));
    curl_easy_setopt(curl, CURLOPT_URL, url.c_str());
    curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, abort_if_stalled);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, keep_body);
    // A proxy's loopback is not this machine's.
    if (remote.address.is_loopback()) curl_easy_setopt(curl, CURLOPT_PROXY, "");
    set_tls(curl, remote.tls);

    if (!remote.username.empty()) {
        curl_easy_setopt(curl, CURLOPT_USERNAME, remote.username.c_str());
        curl_easy_setopt(curl, CURLOPT_PASSWORD, remote.password.c_str());
    } else if (!remote.password.empty()) {
        headers.emplace("Authorization", "Bearer " + remote.password);
    }
    headers.insert({{"Host", server}, {"User-Agent", "decant"}});
    headers.erase("Content-Length");
    const auto add = [&](const std::string& line) {
        headers_.reset(curl_slist_append(headers_.release(), line.c_str()));
    };
    // To libcurl, "Name;" is a header with no value, and "Name:" turns one of its own off.
    for (const auto& [name, value] : headers)
        add(trim(value).empty() ? name + ";" : fmt::format("{}: {}", name, value));
    for (const std::string name : {"Accept", "Expect"})
        if (!headers.contains(name)) add(name + ':');
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers_.get());
}

Result<HttpReply> HttpClient::post(std::string_view body) {
    CURL* const curl = curl_.get();
    Transfer transfer{timeout_};
    std::array<char, CURL_ERROR_SIZE> detail{};
    // NOLINTNEXTLINE(*stringview-data-usage): the next option gives its size.
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body.data());
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body.size()));
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &transfer);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &transfer);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, detail.data());
    const CURLcode code = curl_easy_perform(curl);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, nullptr);
    long status = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &transfer.reply.retry_after_s);
    transfer.reply.status = status;
    curl_header* build = nullptr;
    transfer.reply.is_from_decant =
        curl_easy_header(curl, "X-Influxdb-Build", 0, CURLH_HEADER, -1, &build) == CURLHE_OK &&
        std::string_view(build->value) == "Decant";
    // A server may refuse a request before it has read all of it, and close.
    const bool refused_early = status >= 300 && (code == CURLE_SEND_ERROR || code == CURLE_RECV_ERROR);
    if (code == CURLE_OK || refused_early) return std::move(transfer.reply);
    return Error{"connection_lost", cause_of(curl, code, detail.data())};
}

}  // namespace decant
