// HTTP messages from bytes and to bytes. Beast compiles slowly, so it stays behind this header.
#pragma once

#include <map>
#include <memory>

#include "engine/base/result.h"
#include "engine/base/text.h"

namespace decant {

struct HttpFields : std::map<std::string, std::string, NameOrder> {
    using map::map;
    // Empty if there is none.
    [[nodiscard]] std::string get(const std::string& name) const { return contains(name) ? at(name) : ""; }
    // A whole number up to `most`.
    [[nodiscard]] Result<size_t> count_or(const std::string& name, size_t usual, size_t most) const;
};

struct HttpMessage {
    int status = 200;  // Only a response has one.
    HttpFields headers{};
    std::string body{};
    bool keeps_alive = true;
    std::string method{};  // Only a request has this and the next two.
    std::string path{};
    HttpFields query{};
};

// Reads one request.
class HttpReader {
public:
    static std::unique_ptr<HttpReader> of_request();
    virtual ~HttpReader() = default;

    // Takes what it can from the front of `bytes`, and pauses after the header. The code is `limit` if it is too long.
    virtual Status read(std::string& bytes) = 0;
    [[nodiscard]] virtual bool has_header() const = 0;
    [[nodiscard]] virtual bool is_done() const = 0;
    // The memory that the request has taken, with the room for a body that is still to come.
    [[nodiscard]] virtual size_t held_bytes() const = 0;
    // The request so far. It has its body once `is_done`.
    virtual HttpMessage take() = 0;
};

// Sets the path and the query.
void read_target(std::string_view target, HttpMessage& message);

// Without a length, the body goes on until the connection closes.
std::string head_of_response(const HttpMessage& response, bool has_length);

// Empty if it is not base 64.
std::string from_base64(std::string_view text);

}  // namespace decant
