#include "daemon/http/influx_write.h"

#include <array>
#include <charconv>
#include <fmt/format.h>

#include "daemon/http/failed_writes.h"
#include "daemon/http/influx.h"
#include "daemon/io/unpacking.h"
#include "daemon/runtime/backlog_gatherer.h"
#include "engine/data/time_reader.h"
#include "engine/formats/format.h"
#include "engine/formats/line_syntax.h"

namespace decant {
namespace {

// Each timestamp's size gives its unit.
constexpr Duration auto_precision = 0;

struct WriteParameters {
    Duration precision = 1;
    bool accepts_partial = true;
    bool skips_sync = false;
};

Result<Duration> precision_of(const HttpMessage& request) {
    using Units = std::map<std::string, Duration>;
    static const std::array<Units, 3> by_version{
        Units{{"", 1}, {"n", 1}, {"u", 1'000}, {"µ", 1'000}, {"m", minute}, {"h", hour}}, Units{{"", 1}},
        Units{{"", auto_precision},
              {"auto", auto_precision},
              {"nanosecond", 1},
              {"microsecond", 1'000},
              {"millisecond", millisecond},
              {"second", second}}};
    const Units& own = by_version.at(static_cast<size_t>(influx_version(request.path) - 1));
    const std::string name = request.query.get("precision");
    if (own.contains(name)) return own.at(name);
    if (const std::optional<Duration> unit = parse_time_unit(name)) return *unit;
    return Error{"bad_http", "no precision " + quote(name)};
}

Status read_switch(const HttpMessage& request, const std::string& name, bool& value) {
    const std::string text = lower(request.query.get(name));
    if (text.empty()) return Ok{};
    if (text != "true" && text != "false") return Error{"bad_http", name + " is true or false"};
    value = text == "true";
    return Ok{};
}

Result<WriteParameters> write_parameters_of(const HttpMessage& request) {
    DECANT_LET(precision, precision_of(request));
    WriteParameters parameters{precision};
    if (influx_version(request.path) < 3) return parameters;
    DECANT_TRY(read_switch(request, "accept_partial", parameters.accepts_partial));
    DECANT_TRY(read_switch(request, "no_sync", parameters.skips_sync));
    return parameters;
}

// Unpacks the whole body first, so that one which is damaged or too long writes nothing.
Result<std::string> inflated(std::string_view body) {
    if (!body.starts_with("\x1F\x8B")) return Error{"bad_http", "the body is not gzip"};
    DECANT_LET(text, read_at_least(unpacked([&] { return std::exchange(body, {}); }), limits::http_body_bytes + 1));
    if (text.size() <= limits::http_body_bytes) return std::move(text);
    return Error{"limit", fmt::format("the body unpacks to more than {} bytes", limits::http_body_bytes)};
}

// By InfluxDB 3's bounds. Nothing for a point without a timestamp.
std::optional<Duration> guess_precision(std::string_view point) {
    const std::string_view digits = shape_of_point(trim(point)).timestamp;
    int64_t stamp = 0;
    if (std::from_chars(digits.begin(), digits.end(), stamp).ec != std::errc{}) return std::nullopt;
    Duration unit = second;
    for (int64_t bound = 5'000'000'000; unit > 1 && (stamp >= bound || stamp <= -bound); bound *= 1'000) unit /= 1'000;
    return unit;
}

// The length and the precision of the first lines whose timestamps share a unit.
std::pair<size_t, Duration> first_run_of(std::string_view lines) {
    std::optional<Duration> unit;
    size_t length = 0;
    while (length < lines.size()) {
        const std::string_view point = lines.substr(length, length_of_point(lines.substr(length)));
        const std::optional<Duration> its_unit = guess_precision(point);
        if (unit && its_unit && its_unit != unit) break;
        if (its_unit) unit = its_unit;
        length += point.size();
    }
    return {length, unit.value_or(1)};
}

// Decodes one request's lines, and counts what they come to.
class WriteTally final : private DataflowProxy {
public:
    WriteTally(DecodeOptions options, Backlogs& backlogs)
        : DataflowProxy(backlogs.dataflow()), options_(std::move(options)), gatherer_(backlogs) {}

    // Only looks for bad lines.
    void check(std::string_view lines) { decode(lines, false); }
    void write(std::string_view lines) {
        decode(lines, true);
        gatherer_.release_all();
    }

    [[nodiscard]] bool has_dropped() const { return dropped_ > 0; }
    // As InfluxDB 3 describes a bad line.
    [[nodiscard]] const Json& first_problem() const { return problems_.front(); }

    // By "partial write" Telegraf knows that to send the lines again would not help.
    [[nodiscard]] HttpMessage reply_to(const HttpMessage& request) const {
        if (dropped_ == 0) return influx_reply(204, {});
        const int version = influx_version(request.path);
        if (version == 3)
            return influx_reply(
                400,
                {{"error", "partial write of line protocol occurred"}, {"data", problems_}, {"dropped", dropped_}});
        return influx_error(
            request, version == 2 && taken_ > 0 ? 422 : 400,
            fmt::format("partial write: {} dropped={}", first_problem()["error_message"].get<std::string>(), dropped_));
    }

private:
    void decode(std::string_view lines, bool writes) {
        writes_ = writes;
        while (!lines.empty()) {
            DecodeOptions options = options_;
            size_t length = lines.size();
            if (options.precision == auto_precision) std::tie(length, options.precision) = first_run_of(lines);
            const uint64_t lines_before = decoder_ ? decoder_->line_number() : 0;
            decoder_ = make_decoder(std::move(options), *this);
            decoder_->label(options_.origin, {}, lines_before);
            decoder_->feed(lines.substr(0, length));
            decoder_->finish(Decoder::Ending::whole);
            lines.remove_prefix(length);
        }
    }

    void take(const RowBuilder& builder, const Batch& rows) override {
        taken_ += rows.size();
        if (!writes_) return;
        const RejectCounts& counts = dataflow().streams().at(builder.spec()->name)->reject_counts;
        const uint64_t refused_before = refusals_of(counts).count;
        gatherer_.take(builder.spec(), rows);
        const RejectCounts::Tally refused = refusals_of(counts);
        const size_t count = std::min<size_t>(refused.count - refused_before, rows.size());
        if (count == 0) return;
        taken_ -= count;
        drop(count, {{"error_message", builder.spec()->name + ": " + refused.example}});
    }

    // The readings that a stream could not take, whatever their time or value.
    static RejectCounts::Tally refusals_of(const RejectCounts& counts) {
        RejectCounts::Tally all;
        for (const auto& [reason, tally] : counts.occurred())
            if (reason == reason_name(Reason::limit) || reason == reason_name(Reason::unknown_stream))
                all = {all.count + tally.count, tally.example};
        return all;
    }

    void pass_on(const std::string& sink, const Unmatched& messages) override {
        taken_ += messages.rows;
        if (writes_) dataflow().pass_on(sink, messages);
    }

    void reject_line(std::string_view stream, const Problem& problem, std::string_view raw) override {
        if (writes_) dataflow().reject_line(stream, problem, raw);
        drop(1, {{"original_line", raw}, {"line_number", line_of_problem(problem)}, {"error_message", problem.detail}});
    }

    // The decoder may have read on by now, so the number comes from the start of the detail.
    [[nodiscard]] uint64_t line_of_problem(const Problem& problem) const {
        const std::string start = options_.origin + ", line ";
        const std::string_view detail = problem.detail;
        uint64_t number = decoder_->line_number();
        if (detail.starts_with(start)) std::from_chars(detail.begin() + start.size(), detail.end(), number);
        return number;
    }

    void drop(size_t readings, Json problem) {
        constexpr size_t most_shown = 100;
        dropped_ += readings;
        if (problems_.size() < most_shown) problems_.push_back(std::move(problem));
    }

    DecodeOptions options_;
    BacklogGatherer gatherer_;
    std::unique_ptr<Decoder> decoder_;
    bool writes_ = false;
    size_t taken_ = 0;
    size_t dropped_ = 0;
    Json problems_ = Json::array();
};

// InfluxDB 3's reply to a write that must be taken whole, if it has a bad line.
std::optional<HttpMessage> refusal_of_partial(std::string_view lines, DecodeOptions options, Backlogs& backlogs) {
    options.selection.filtered_out = std::make_shared<uint64_t>(0);
    WriteTally trial(std::move(options), backlogs);
    trial.check(lines);
    if (!trial.has_dropped()) return std::nullopt;
    return influx_reply(400, {{"error", "parsing failed for write_lp endpoint"}, {"data", trial.first_problem()}});
}

HttpMessage write_lines(const HttpMessage& request, std::string_view lines, DecodeOptions options, Backlogs& backlogs) {
    Dataflow& dataflow = backlogs.dataflow();
    WriteTally tally(std::move(options), backlogs);
    const size_t taken_before = take_failed_write(dataflow, lines);
    if (taken_before > 0) tally.check(lines.substr(0, taken_before));
    tally.write(lines.substr(taken_before));
    dataflow.publish_events();
    return tally.reply_to(request);
}

HttpMessage state_fault_reply(const HttpMessage& request, const Error& fault) {
    return influx_error(request, 503, fault.message + "; send it again later");
}

}  // namespace

std::optional<HttpMessage> influx_write(const ControlContext& context, Backlogs& backlogs, const HttpMessage& request,
                                        DecodeOptions options, std::function<void(HttpMessage)> later) {
    const Result<WriteParameters> parameters = write_parameters_of(request);
    if (!parameters) return influx_error(request, 400, parameters.error().message);
    const std::string encoding = lower(request.headers.get("Content-Encoding"));
    if (!encoding.empty() && encoding != "identity" && encoding != "gzip")
        return influx_error(request, 415, "the encoding is gzip or identity");
    if (const Status state = context.host.intake_status(); !state) return state_fault_reply(request, state.error());
    const Result<std::string> unzipped = encoding == "gzip" ? inflated(request.body) : std::string();
    if (!unzipped) return influx_error(request, unzipped.error().code == "limit" ? 413 : 400, unzipped.error().message);
    const std::string_view lines = encoding == "gzip" ? *unzipped : request.body;

    Dataflow& dataflow = context.runtime.dataflow;
    options.precision = parameters->precision;
    options.is_bounded = true;
    options.delivery = dataflow.new_delivery();
    if (!parameters->accepts_partial)
        if (auto refusal = refusal_of_partial(lines, options, backlogs)) return refusal;
    HttpMessage reply = write_lines(request, lines, std::move(options), backlogs);
    if (parameters->skips_sync) return reply;
    context.host.when_synced([&dataflow, head = HttpMessage{.path = request.path}, mark = mark_of_write(lines), reply,
                              later = std::move(later)](const Status& synced) {
        if (!synced) remember_failed_write(dataflow, mark);
        later(synced ? reply : state_fault_reply(head, synced.error()));
    });
    return std::nullopt;
}

}  // namespace decant
