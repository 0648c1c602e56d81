// What each path of the HTTP port does. docs/reference/http.md has the details.
#pragma once

#include "daemon/control/statements.h"
#include "daemon/http/messages.h"

namespace decant {

enum class Route : uint8_t { unknown, console, health, ping, metrics, sensors, tail, statements, check, write, query };

Route route_of(const HttpMessage& request);
// Why a request with this header may not go on, if so. `role` is that of its token.
std::optional<HttpMessage> refusal_of(const HttpMessage& request, std::optional<Role> role);
HttpMessage json_reply(int status, const Json& body);
// An error in the form that the route's clients read.
HttpMessage http_error(const HttpMessage& request, int status, const Error& error);

// Answers any route but a tail, a search of the sensors and a write.
HttpMessage respond(const ControlContext& context, const HttpMessage& request, Role role);

}  // namespace decant
