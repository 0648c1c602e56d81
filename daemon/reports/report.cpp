#include "daemon/reports/report.h"

namespace decant {
namespace {

Json time_or_null(Time time) {
    return time == min_time ? Json() : Json(time_text(time));
}

void add_count(Json& row, const std::string& name, uint64_t count) {
    Json& sum = row[name];
    sum = count + (sum.is_null() ? 0 : sum.get<uint64_t>());
}

// The dataflow itself, and the parts that run this object.
std::vector<const Dataflow*> all_with(const Dataflow& dataflow, const DaemonStatus& daemon, const std::string& name) {
    std::vector<const Dataflow*> all = daemon.parts_with(name);
    all.push_back(&dataflow);
    return all;
}

void add_rejects(Json& row, const RejectCounts& reject_counts) {
    add_count(row, "rejected", reject_counts.readings());
    if (reject_counts.blanked() > 0) add_count(row, "blanked", reject_counts.blanked());
    row.emplace("reasons", Json::object());
    row.emplace("examples", Json::object());
    add_reasons(row, reject_counts);
}

void add_history(Json& row, const Dataflow& dataflow, const std::string& name) {
    const PastFigures figures = dataflow.past != nullptr ? dataflow.past->figures(name) : PastFigures();
    row["history_from"] = time_or_null(figures.oldest == max_time ? min_time : figures.oldest);
    row["history_bytes"] = figures.bytes;
    if (!dataflow.queries().contains(name)) return;
    row["revised"] = figures.revised;
    row["revising"] = figures.is_revising;
    if (const auto& job = figures.reprocess)
        row["reprocess"] = {{"from", time_text(job->from)}, {"to", time_text(job->to)}, {"progress", job->progress}};
}

}  // namespace

void add_reasons(Json& row, const RejectCounts& reject_counts) {
    for (const auto& [reason, tally] : reject_counts.occurred()) {
        add_count(row["reasons"], reason, tally.count);
        row["examples"][reason] = tally.example;
    }
    for (const auto& [rule, count] : reject_counts.by_rule()) add_count(row["rules"], rule, count);
}

Json units_of(const Schema& schema) {
    Json units = Json::object();
    for (const Field& field : schema.fields)
        if (!field.unit.empty()) units[field.name] = field.unit;
    return units;
}

Json kinds_of(const Schema& schema) {
    constexpr std::array names{"", "COUNTER", "ANGLE", "PULSES", "STEPS"};
    Json kinds = Json::object();
    for (const Field& field : schema.fields) {
        if (field.kind == SignalKind::level) continue;
        kinds[field.name] = names.at(static_cast<size_t>(field.kind)) +
                            (field.wraps_at > 0 ? " WRAPS AT " + number_text(field.wraps_at) : "");
    }
    return kinds;
}

std::string double_quoted(std::string_view text) {
    std::string quoted = "\"";
    for (const char c : text) {
        if (c == '"' || c == '\\' || c == '\n') quoted += '\\';
        quoted += c == '\n' ? 'n' : c;
    }
    return quoted + '"';
}

Json show_streams(const Dataflow& dataflow, const DaemonStatus& daemon) {
    Json reply{{"rows", Json::array()}};
    const Json state = daemon.durability();
    if (state.contains("fault")) reply["state_fault"] = state["fault"];
    if (const Status kept = dataflow.past != nullptr ? dataflow.past->status() : Ok{}; !kept)
        reply["history_fault"] = kept.error().text();
    for (const auto& [name, stream] : dataflow.streams()) {
        if (is_built_in(name)) continue;
        Json row{{"name", name}};
        Time clock = min_time;
        std::set<std::string> ignored;
        for (const Dataflow* part : all_with(dataflow, daemon, name)) {
            const RunningStream& piece = *part->streams().at(name);
            add_count(row, "received", piece.received());
            add_count(row, "accepted", piece.gate.accepted());
            add_rejects(row, piece.reject_counts);
            row["synced"] = state["synced"].value(name, Json());
            add_count(row, "held", piece.gate.held());
            add_count(row, "conflicting", piece.conflicting());
            add_count(row, "sensors", piece.health.count());
            clock = std::max(clock, piece.gate.clock());
            ignored.insert(piece.builder.ignored().begin(), piece.builder.ignored().end());
        }
        row["clock"] = time_or_null(clock);
        add_history(row, dataflow, name);
        row["ignored"] = ignored;
        row["units"] = units_of(stream->spec()->schema);
        row["kinds"] = kinds_of(stream->spec()->schema);
        reply["rows"].push_back(row);
    }
    if (dataflow.unclaimed().total() > 0) add_rejects(reply["unclaimed"], dataflow.unclaimed());
    return reply;
}

Json show_queries(const Dataflow& dataflow, const DaemonStatus& daemon) {
    Json rows = Json::array();
    for (const auto& [name, query] : dataflow.queries()) {
        Json row{{"name", name}, {"source", query->spec->source}};
        for (const Dataflow* part : all_with(dataflow, daemon, name)) {
            const RunningQuery& piece = *part->queries().at(name);
            add_count(row, "emitted", piece.publisher.rows());
            add_rejects(row, piece.reject_counts);
            row["subscribers"] = query->publisher.subscribers();
            add_count(row, "missed", piece.publisher.missed());
            row["suspended"] = row.value("suspended", false) || piece.is_suspended();
        }
        add_history(row, dataflow, name);
        row["reads"] = dataflow.catalog().sources_of(name);
        row["sinks"] = query->spec->sinks;
        row["units"] = units_of(query->spec->plan->output.schema);
        row["kinds"] = kinds_of(query->spec->plan->output.schema);
        rows.push_back(row);
    }
    return {{"rows", rows}};
}

std::string line_of(const Json& json) {
    return json.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace decant
