// What InfluxDB's clients expect of a reply, and the calls that they make before they write.
#pragma once

#include "daemon/http/messages.h"
#include "daemon/reports/report.h"

namespace decant {

// The version of InfluxDB whose API the path belongs to: 1, 2 or 3.
int influx_version(std::string_view path);

HttpMessage influx_reply(int status, const Json& body);
// An error in the form of the InfluxDB version that the request is for.
HttpMessage influx_error(const HttpMessage& request, int status, const std::string& message);

HttpMessage influx_query(const HttpMessage& request);
HttpMessage influx_ping();

}  // namespace decant
