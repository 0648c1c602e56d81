// Keeps a sink's secrets out of what its server says, which may quote the request.
#pragma once

#include <string>
#include <vector>

#include "daemon/net/http_client.h"

namespace decant {

class RequestSecrets {
public:
    RequestSecrets(const Remote& remote, const HttpClient::Headers& headers);

    // The start of the text, on one line, with *** for each secret or longer piece of one.
    [[nodiscard]] std::string hidden_in(std::string_view text) const;

private:
    void add(std::string_view secret);

    std::vector<std::string> secrets_;  // In small letters, and in each spelling that a server might use.
};

}  // namespace decant
