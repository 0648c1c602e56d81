#include "daemon/http/influx.h"

#include <fmt/format.h>

#include "daemon/io/unpacking.h"
#include "daemon/reports/report.h"
#include "engine/data/time_reader.h"
#include "engine/formats/format.h"

namespace decant {
namespace {

bool is_second_version(const HttpMessage& request) {
    return request.path.starts_with("/api/v2/");
}

HttpMessage influx_reply(int status, const Json& body) {
    // The last version whose clients talk to a server as this one expects.
    HttpMessage reply{status, {{"X-Influxdb-Version", "1.8.10"}, {"X-Influxdb-Build", "Decant"}}};
    if (body.is_null()) return reply;
    reply.headers["Content-Type"] = "application/json";
    reply.body = line_of(body);
    return reply;
}

std::optional<Duration> precision_of(const HttpMessage& request) {
    const std::map<std::string, Duration> first_version{
        {"n", 1}, {"u", 1'000}, {"µ", 1'000}, {"m", minute}, {"h", hour}};
    const std::string name = request.query.get("precision");
    if (name.empty()) return 1;
    return first_version.contains(name) && !is_second_version(request) ? first_version.at(name) : parse_time_unit(name);
}

// Unpacks the whole body first, so that one which is damaged or too long writes nothing.
Result<std::string> inflated(std::string_view body) {
    if (!body.starts_with("\x1F\x8B")) return Error{"bad_http", "the body is not gzip"};
    DECANT_LET(text, read_at_least(unpacked([&] { return std::exchange(body, {}); }), limits::http_body_bytes + 1));
    if (text.size() <= limits::http_body_bytes) return std::move(text);
    return Error{"limit", fmt::format("the body unpacks to more than {} bytes", limits::http_body_bytes)};
}

// Counts what one request's lines come to.
struct WriteTally final : DataflowProxy {
    using DataflowProxy::DataflowProxy;

    void take(const RowBuilder& builder, const Batch& rows) override {
        taken += rows.size();
        dataflow().take(builder, rows);
    }

    void pass_on(const std::string& sink, const Unmatched& messages) override {
        taken += messages.rows;
        dataflow().pass_on(sink, messages);
    }
    void reject_line(std::string_view stream, const Problem& problem, std::string_view raw) override {
        if (dropped++ == 0) first_problem = problem.detail;
        dataflow().reject_line(stream, problem, raw);
    }

    size_t taken = 0;
    size_t dropped = 0;
    std::string first_problem;
};

}  // namespace

HttpMessage influx_error(const HttpMessage& request, int status, const std::string& message) {
    const std::map<int, std::string> codes{{400, "invalid"},
                                           {401, "unauthorized"},
                                           {403, "forbidden"},
                                           {405, "method not allowed"},
                                           {413, "request too large"},
                                           {415, "unsupported media type"},
                                           {422, "unprocessable entity"},
                                           {503, "unavailable"}};
    return influx_reply(status, is_second_version(request) ? Json{{"code", codes.at(status)}, {"message", message}}
                                                           : Json{{"error", message}});
}

HttpMessage influx_write(const HttpMessage& request, DecodeOptions options, Dataflow& dataflow) {
    const std::optional<Duration> precision = precision_of(request);
    if (!precision) return influx_error(request, 400, "no precision " + quote(request.query.get("precision")));
    const std::string encoding = lower(request.headers.get("Content-Encoding"));
    if (!encoding.empty() && encoding != "identity" && encoding != "gzip")
        return influx_error(request, 415, "the encoding is gzip or identity");
    const Result<std::string> unzipped = encoding == "gzip" ? inflated(request.body) : std::string();
    if (!unzipped) return influx_error(request, unzipped.error().code == "limit" ? 413 : 400, unzipped.error().message);

    WriteTally tally(dataflow);
    options.precision = *precision;
    const auto decoder = make_decoder(std::move(options), tally);
    decoder->feed(encoding == "gzip" ? *unzipped : request.body);
    decoder->finish(Decoder::Ending::whole);
    dataflow.publish_events();
    if (tally.dropped == 0) return influx_reply(204, {});
    // By these words Telegraf knows that to send it again would not help.
    return influx_error(request, is_second_version(request) && tally.taken > 0 ? 422 : 400,
                        fmt::format("partial write: {} dropped={}", tally.first_problem, tally.dropped));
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
