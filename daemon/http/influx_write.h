// InfluxDB's three write APIs: /write, /api/v2/write and /api/v3/write_lp.
#pragma once

#include <functional>
#include <optional>

#include "daemon/control/statements.h"
#include "daemon/http/messages.h"
#include "daemon/runtime/backlogs.h"

namespace decant {

// Takes in the request's lines, and gives the reply. If that must wait for the disk it gives none, and calls `later`.
std::optional<HttpMessage> influx_write(const ControlContext& context, Backlogs& backlogs, const HttpMessage& request,
                                        DecodeOptions options, std::function<void(HttpMessage)> later);

}  // namespace decant
