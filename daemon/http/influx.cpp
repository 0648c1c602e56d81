#include "daemon/http/influx.h"

namespace decant {

int influx_version(std::string_view path) {
    if (path.starts_with("/api/v3/")) return 3;
    return path.starts_with("/api/v2/") ? 2 : 1;
}

HttpMessage influx_reply(int status, const Json& body) {
    // The last version whose clients talk to a server as this one expects.
    HttpMessage reply{status, {{"X-Influxdb-Version", "1.8.10"}, {"X-Influxdb-Build", "Decant"}}};
    if (body.is_null()) return reply;
    reply.headers["Content-Type"] = "application/json";
    reply.body = line_of(body);
    return reply;
}

HttpMessage influx_error(const HttpMessage& request, int status, const std::string& message) {
    const std::map<int, std::string> codes{{400, "invalid"},
                                           {401, "unauthorized"},
                                           {403, "forbidden"},
                                           {405, "method not allowed"},
                                           {413, "request too large"},
                                           {415, "unsupported media type"},
                                           {422, "unprocessable entity"},
                                           {503, "unavailable"}};
    const int version = influx_version(request.path);
    if (version == 2) return influx_reply(status, {{"code", codes.at(status)}, {"message", message}});
    return influx_reply(status, version == 3 ? Json{{"error", message}, {"data", nullptr}} : Json{{"error", message}});
}

HttpMessage influx_query(const HttpMessage& request) {
    const std::string asked = lower(request.query.get("q") + request.body);
    Json result{{"statement_id", 0}};
    if (asked.find("create") == std::string::npos || asked.find("database") == std::string::npos)
        result["error"] = "this is Decant, which takes writes and answers no InfluxQL";
    return influx_reply(200, {{"results", Json::array({result})}});
}

HttpMessage influx_ping() {
    return influx_reply(204, {});
}

}  // namespace decant
