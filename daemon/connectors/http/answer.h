// What a server's reply says about the rows of a request.
#pragma once

#include <optional>
#include <string>

#include "daemon/net/http_client.h"

namespace decant {

struct ServerAnswer {
    explicit ServerAnswer(const HttpReply& reply);

    int64_t status;
    bool may_blame_rows;                // The status is one that servers give for a bad row.
    std::optional<uint64_t> dropped{};  // Set if InfluxDB says that it has kept all rows but so many.
    bool counts_one_shard = false;      // `dropped` is that of the first shard that failed.
    std::string message{};              // The words in the body. They may quote a secret.
};

}  // namespace decant
