// Posts to one HTTP address over a connection that is kept alive. It blocks, and libcurl stays behind this header.
#pragma once

#include <chrono>
#include <map>
#include <memory>

#include "config/config.h"
#include "engine/base/text.h"

struct curl_slist;  // NOLINT(readability-identifier-naming): libcurl's name.

namespace decant {

struct HttpReply {
    int64_t status = 0;
    int64_t retry_after_s = 0;
    std::string body{};
    bool is_from_decant = false;  // As the answers of its InfluxDB routes say.
};

class HttpClient {
public:
    using Headers = std::map<std::string, std::string, NameOrder>;

    // A request fails once nothing has moved for `timeout`. `headers` win over those that follow from `remote`.
    HttpClient(const Remote& remote, Headers headers, Duration timeout);

    // Any status is a reply, and a redirect is not followed.
    Result<HttpReply> post(std::string_view body);

private:
    std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers_;
    std::unique_ptr<void, void (*)(void*)> curl_;
    std::chrono::nanoseconds timeout_;
};

}  // namespace decant
