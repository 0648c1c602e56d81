// GET /sensors: one page of the fleet, with the counts of all of it.
#pragma once

#include "daemon/control/statements.h"
#include "daemon/http/messages.h"

namespace decant {

// Gives the answer, or else calls `reply` with it in a later turn.
std::optional<HttpMessage> search_sensors(const ControlContext& context, const HttpMessage& request,
                                          std::function<void(HttpMessage)> reply);

}  // namespace decant
