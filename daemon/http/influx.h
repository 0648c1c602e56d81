// What InfluxDB's clients expect: /write and /api/v2/write, and the calls that they make first.
#pragma once

#include "daemon/http/messages.h"
#include "daemon/runtime/dataflow.h"

namespace decant {

// An error in the form of the InfluxDB version that the request is for.
HttpMessage influx_error(const HttpMessage& request, int status, const std::string& message);

HttpMessage influx_write(const HttpMessage& request, DecodeOptions options, Dataflow& dataflow);
HttpMessage influx_query(const HttpMessage& request);
HttpMessage influx_ping();

}  // namespace decant
