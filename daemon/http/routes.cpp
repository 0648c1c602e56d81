#include "daemon/http/routes.h"

#include "daemon/http/console_files.h"
#include "daemon/http/event_stream.h"
#include "daemon/http/influx.h"
#include "daemon/http/metrics.h"

namespace decant {
namespace {

HttpMessage reply_to_statements(const Json& outcome) {
    if (outcome["ok"] == true) return json_reply(200, outcome);
    const Json& code = outcome["error"]["code"];
    if (code == "not_stored" || code == "cannot_write") return json_reply(500, outcome);
    return json_reply(code == "forbidden" ? 403 : 400, outcome);
}

// It needs no token, so it names no path.
HttpMessage health_of(const ControlHost& host) {
    if (host.intake_status()) return json_reply(200, {{"name", "decant"}, {"status", "pass"}});
    const char* cause = host.state_status() ? "the queries hold too much memory" : "the state folder cannot be written";
    return json_reply(503, {{"name", "decant"}, {"status", "fail"}, {"message", cause}});
}

}  // namespace

Route route_of(const HttpMessage& request) {
    static const std::map<std::string_view, Route> routes{
        {"/", Route::console},           {"/healthz", Route::health},
        {"/health", Route::health},      {"/ping", Route::ping},
        {"/metrics", Route::metrics},    {"/statements", Route::statements},
        {"/check", Route::check},        {"/write", Route::write},
        {"/api/v2/write", Route::write}, {"/api/v3/write_lp", Route::write},
        {"/query", Route::query},        {"/sensors", Route::sensors},
        {"/tails", Route::tail}};
    if (request.path.starts_with("/console/")) return Route::console;
    if (request.path.starts_with(tail_path)) return Route::tail;
    return routes.contains(request.path) ? routes.at(request.path) : Route::unknown;
}

HttpMessage json_reply(int status, const Json& body) {
    return {status, {{"Content-Type", "application/json"}}, line_of(body)};
}

HttpMessage http_error(const HttpMessage& request, int status, const Error& error) {
    return route_of(request) >= Route::write ? influx_error(request, status, error.text())
                                             : json_reply(status, failure(error));
}

std::optional<HttpMessage> refusal_of(const HttpMessage& request, std::optional<Role> role) {
    const Route route = route_of(request);
    if (route == Route::unknown) return http_error(request, 404, {"not_found", "there is no such path"});
    const bool is_get = request.method == "GET" || (request.method == "HEAD" && route != Route::tail);
    const bool takes_post = route >= Route::statements;
    if (request.method == "POST" ? !takes_post : !is_get || (takes_post && route != Route::query)) {
        HttpMessage refusal = http_error(request, 405, {"bad_method", takes_post ? "use POST" : "use GET"});
        refusal.headers["Allow"] = takes_post ? "POST" : "GET";
        return refusal;
    }
    if (route < Route::metrics) return std::nullopt;
    if (!role) {
        HttpMessage refusal = http_error(request, 401, {"unauthorized", "a good token is needed here"});
        // Not Basic, which a browser would remember and send for any page.
        refusal.headers["WWW-Authenticate"] = "Bearer";
        return refusal;
    }
    if ((route == Route::write && role == Role::read) || (route <= Route::tail && role == Role::write))
        return http_error(request, 403, {"forbidden", "the token's role does not allow this"});
    return std::nullopt;
}

HttpMessage respond(const ControlContext& context, const HttpMessage& request, Role role) {
    switch (route_of(request)) {
        case Route::health: return health_of(context.host);
        case Route::ping: return influx_ping();
        case Route::query: return influx_query(request);
        case Route::metrics:
            return {200, {{"Content-Type", "text/plain; version=0.0.4; charset=utf-8"}}, metrics_of(context)};
        case Route::statements: return reply_to_statements(run_script(context, role, request.body));
        case Route::check: {
            const auto commands = bind_as(role, context.runtime.executor, request.body, Sender::script);
            return reply_to_statements(commands ? Json{{"ok", true}} : failure(commands.error(), request.body));
        }
        default:
            return console_file(request.path)
                .value_or(http_error(request, 404, {"not_found", "there is no such file"}));
    }
}

}  // namespace decant
