// Decides from a request's header alone whether it may go on.
#pragma once

#include "config/config.h"
#include "daemon/http/messages.h"

namespace decant {

// The token, from Authorization (Bearer, Token, or Basic's password), or from InfluxDB's `p`.
std::string secret_of(const HttpMessage& request);

// A page of another origin is refused. So is one of another host name, which only a token could not tell from ours.
Status check_origin(const HttpMessage& request, bool has_tokens, const std::vector<std::string>& hosts);

}  // namespace decant
