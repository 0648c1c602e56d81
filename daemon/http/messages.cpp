#include "daemon/http/messages.h"

#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <charconv>
#include <fmt/format.h>
#include <openssl/evp.h>

#include "engine/base/limits.h"

namespace decant {
namespace {

namespace http = boost::beast::http;

std::string unescaped(std::string_view text, char plus) {
    std::string plain;
    for (; !text.empty(); text.remove_prefix(1)) {
        uint8_t byte = 0;
        if (text.size() > 2 && text[0] == '%' &&
            std::from_chars(&text[1], &text[1] + 2, byte, 16).ptr == &text[1] + 2) {
            plain += static_cast<char>(byte);
            text.remove_prefix(2);
        } else {
            plain += text[0] == '+' ? plus : text[0];
        }
    }
    return plain;
}

void read_target(std::string_view target, HttpMessage& message) {
    const size_t mark = std::min(target.find('?'), target.size());
    message.path = unescaped(target.substr(0, mark), '+');
    for (const std::string_view pair : split(target.substr(std::min(mark + 1, target.size())), '&')) {
        const size_t equals = std::min(pair.find('='), pair.size());
        message.query[unescaped(pair.substr(0, equals), ' ')] =
            unescaped(pair.substr(std::min(equals + 1, pair.size())), ' ');
    }
}

template <bool is_request>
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
        if (!bytes.empty() && !is_done()) bytes.erase(0, parser_.put(boost::asio::buffer(bytes), error));
        // Beast puts no limit on the line that starts a chunk.
        const bool is_endless = error == http::error::need_more && bytes.size() > limits::http_header_bytes;
        if (error == http::error::body_limit)
            return Error{"limit", fmt::format("the body is longer than {} bytes", limits::http_body_bytes)};
        if (is_endless || (error && error != http::error::need_more))
            return Error{"bad_http", "this is not HTTP: " + error.message()};
        return Ok{};
    }

    void end() override {
        boost::system::error_code ignored;
        if (has_header() && !is_done()) parser_.put_eof(ignored);
    }

    [[nodiscard]] bool has_header() const override { return parser_.is_header_done(); }
    [[nodiscard]] bool is_done() const override { return parser_.is_done(); }

    HttpMessage take() override {
        auto& parsed = parser_.get();
        HttpMessage message{.keeps_alive = has_header() && parser_.keep_alive()};
        for (const auto& field : parsed) message.headers[std::string(field.name_string())] = std::string(field.value());
        if (is_done()) message.body = std::move(parsed.body());
        if constexpr (is_request) {
            message.method = std::string(parsed.method_string());
            read_target(std::string(parsed.target()), message);
        } else {
            message.status = static_cast<int>(parsed.result_int());
        }
        return message;
    }

private:
    http::parser<is_request, http::string_body> parser_;
};

std::string value_in(const HttpFields& fields, std::string_view name) {
    const auto found = fields.find(name);
    return found == fields.end() ? "" : found->second;
}

}  // namespace

std::string HttpMessage::header(std::string_view name) const {
    return value_in(headers, name);
}

std::string HttpMessage::parameter(std::string_view name) const {
    return value_in(query, name);
}

std::unique_ptr<HttpReader> HttpReader::of_request() {
    return std::make_unique<BeastReader<true>>();
}

std::unique_ptr<HttpReader> HttpReader::of_response() {
    return std::make_unique<BeastReader<false>>();
}

std::string head_of_response(const HttpMessage& response, bool has_length) {
    const auto status = static_cast<http::status>(response.status);
    std::string head = fmt::format("HTTP/1.1 {} {}\r\n", response.status, std::string(http::obsolete_reason(status)));
    for (const auto& [name, value] : response.headers) head += fmt::format("{}: {}\r\n", name, value);
    if (has_length && status != http::status::no_content)
        head += fmt::format("Content-Length: {}\r\n", response.body.size());
    return head + (response.keeps_alive && has_length ? "Connection: keep-alive\r\n\r\n" : "Connection: close\r\n\r\n");
}

std::string to_base64(std::string_view bytes) {
    std::vector<unsigned char> text((2 * bytes.size()) + 5);
    const int size = EVP_EncodeBlock(text.data(), reinterpret_cast<const unsigned char*>(bytes.data()),
                                     static_cast<int>(bytes.size()));
    return {text.begin(), text.begin() + size};
}

std::string from_base64(std::string_view text) {
    std::vector<unsigned char> bytes(text.size() + 3);
    const int size = EVP_DecodeBlock(bytes.data(), reinterpret_cast<const unsigned char*>(text.data()),
                                     static_cast<int>(text.size()));
    return {bytes.begin(), bytes.begin() + std::max<ptrdiff_t>(0, size - std::ranges::count(text, '='))};
}

}  // namespace decant
