#include "daemon/http/event_stream.h"

#include <fmt/format.h>

#include "daemon/control/tail.h"
#include "lang/lexis.h"

namespace decant {

// Its rows are JSON, so each is one line.
class EventTail final : public Tail {
public:
    EventTail(Link& link, const TailRequest& request) : Tail(link), event_(request.event), sieve_(request.choice) {}

    void end_past() {
        RowSieve::Lines lines;
        sieve_.end_thinning(lines);
        if (!event_.empty()) lines.push_back(fmt::format(R"({{"_live":{{"thinned":{}}}}})", sieve_.thinned()));
        send_events(lines, event_);
    }

private:
    void send(std::string_view lines) override {
        if (lines.starts_with(R"({"_gap":)"))
            return send_events({std::string(trim(lines))}, event_.empty() ? "gap" : event_);
        RowSieve::Lines passed;
        for (const std::string_view line : split(trim(lines), '\n')) sieve_.take(line, passed);
        send_events(passed, event_);
    }

    void send_events(const RowSieve::Lines& lines, const std::string& event) {
        const std::string start = event.empty() ? "data: " : "event: " + event + "\ndata: ";
        std::string events;
        for (const std::string& line : lines) events.append(start).append(line) += "\n\n";
        if (!events.empty()) Tail::send(events);
    }

    std::string event_;
    RowSieve sieve_;
};

namespace {

Result<command::Tail> bind_tail_of(const std::string& name, const HttpFields& query, const Executor& executor) {
    std::string statement = "TAIL " + quoted_name(name);
    if (const std::string quality = query.get("quality"); !quality.empty())
        statement += " QUALITY " + quoted_name(quality);
    const std::string revisions = query.get("revisions");
    if (!revisions.empty() && revisions != "true" && revisions != "false")
        return Error{"bad_option", "revisions is true or false"};
    if (revisions == "true") statement += " WITH REVISIONS";
    DECANT_LET(commands, executor.bind(statement + since_clause(query.get("since")), Sender::connection));
    return std::get<command::Tail>(commands.front());
}

// TAIL has no words for keys or an end, so those are bound as an EXPORT.
Result<command::Export> bind_export_of(const std::string& name, const HttpFields& query, const Executor& executor) {
    constexpr std::string_view prefix = "key.";
    std::string statement = "EXPORT " + quoted_name(name);
    if (const std::string clause = since_clause(query.get("until")); !clause.empty())
        statement += " TO" + clause.substr(std::string_view(" SINCE").size());
    std::vector<std::string> keys;
    for (const auto& [parameter, value] : query)
        if (parameter.starts_with(prefix))
            keys.push_back(quoted_name(parameter.substr(prefix.size())) + " = " + string_literal(value));
    if (!keys.empty()) statement += " WHERE " + join(keys, " AND ");
    DECANT_LET(commands, executor.bind(statement, Sender::connection));
    return std::get<command::Export>(commands.front());
}

Status read_thinning(const HttpFields& query, const Schema& schema, RowChoice& choice) {
    if (query.get("thin").empty()) return Ok{};
    choice.thin = parse_duration(query.get("thin")).value_or(0);
    if (choice.thin <= 0) return Error{"bad_option", "thin is a duration, such as 10m"};
    const std::optional<ColumnRef> column = schema.find(query.get("column"));
    if (!column) return Error{"unknown_column", "thin needs a column to go by", "name one with column"};
    choice.column = schema.name_of(*column);
    return Ok{};
}

Result<TailRequest> tail_request_of(const std::string& event, const HttpMessage& target, const Runtime& runtime) {
    const HttpFields& query = target.query;
    const std::string name = target.path.substr(tail_path.size());
    DECANT_LET(tail, bind_tail_of(name, query, runtime.executor));
    DECANT_LET(narrowed, bind_export_of(name, query, runtime.executor));
    const Dataflow& dataflow = runtime.dataflow;
    const Catalog& catalog = dataflow.catalog();
    const Schema& schema = catalog.queries.contains(name) ? catalog.queries.at(name)->plan->output.schema
                                                          : catalog.streams.at(name)->schema;
    const TimeRange range{runtime.subscriptions.start_of(tail).value_or(min_time),
                          dataflow.time_of(narrowed.period.to, name)};
    RowChoice choice{schema.time, schema.keys, narrowed.keys, range};
    if (!query.get("until").empty() && range.to <= range.from) return Error{"bad_option", "until is not after since"};
    DECANT_LET(distinct, query.count_or("distinct", 0, limits::shown_sensors));
    choice.distinct = distinct;
    DECANT_TRY(read_thinning(query, schema, choice));
    const bool is_sieved = !choice.keys.empty() || range.to != max_time || choice.distinct > 0 || choice.thin > 0;
    if (is_sieved && tail.options.quality == QualityForm::windows)
        return Error{"bad_option", "quality records cover all rows, so none can be left out", "use quality=inline"};
    return TailRequest{event, tail, choice};
}

void start_tail(const ControlContext& context, const TailRequest& request, const std::shared_ptr<EventTail>& events) {
    const command::Tail& tail = request.tail;
    const TimeRange& range = request.choice.range;
    Past* const past = context.runtime.dataflow.past;
    if ((!tail.since && !tail.since_ago) || past == nullptr || !past->keeps(tail.name)) {
        context.sharing.subscribe(tail, events);
        return events->end_past();
    }
    const auto go_on = [&sharing = context.sharing, tail, weak = std::weak_ptr(events)](const Status& read) {
        const auto alive = weak.lock();
        if (!alive) return;
        if (!read) return alive->end();
        alive->end_past();
        sharing.subscribe({tail.name, tail.options}, alive);
    };
    past->tail({tail.name, tail.options, {{range.from}, {range.to}}, request.choice.keys}, events, go_on);
}

}  // namespace

Result<std::vector<TailRequest>> tails_of(const HttpMessage& request, const Runtime& runtime) {
    constexpr size_t most_tails = 8;
    if (request.path.starts_with(tail_path)) {
        DECANT_LET(only, tail_request_of("", request, runtime));
        return std::vector{only};
    }
    std::vector<TailRequest> tails;
    for (const auto& [event, address] : request.query) {
        // It may carry the token.
        if (same_name(event, "p")) continue;
        HttpMessage target;
        read_target(address, target);
        if (event.empty() || !std::ranges::all_of(event, is_ascii_letter) || !target.path.starts_with(tail_path))
            return Error{"bad_option", quote(event) + " must be letters, and be set to the path of a tail",
                         "write /tails?raw=/tail/motes&clean=/tail/q"};
        if (tails.size() == most_tails)
            return Error{"limit", fmt::format("one connection carries {} tails at most", most_tails)};
        DECANT_LET(tail, tail_request_of(event, target, runtime));
        tails.push_back(tail);
    }
    if (tails.empty()) return Error{"bad_option", "no tail is named", "write /tails?raw=/tail/motes&clean=/tail/q"};
    return tails;
}

EventStream::EventStream(const ControlContext& context, Link& link, const std::vector<TailRequest>& requests)
    : host_(context.host) {
    for (const TailRequest& request : requests)
        start_tail(context, request, tails_.emplace_back(std::make_shared<EventTail>(link, request)));
}

void EventStream::caught_up() {
    for (const auto& tail : tails_) tail->report_gap();
    host_.on_room();
}

}  // namespace decant
