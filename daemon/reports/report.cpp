#include "daemon/reports/report.h"

#include "daemon/reports/explain.h"
#include "daemon/reports/model_report.h"
#include "daemon/reports/quality_report.h"
#include "daemon/reports/sensor_report.h"

namespace decant {
namespace {

Json time_or_null(Time time) {
    return time == min_time ? Json() : Json(time_text(time));
}

void add_count(Json& row, const std::string& name, uint64_t count) {
    Json& sum = row[name];
    sum = count + (sum.is_null() ? 0 : sum.get<uint64_t>());
}

// The runtime itself, and its parts that have this object.
std::vector<const Runtime*> all_with(const Runtime& runtime, const std::string& name) {
    std::vector<const Runtime*> all = runtime.parts_with(name);
    all.push_back(&runtime);
    return all;
}

void add_rejects(Json& row, const RejectCounts& reject_counts) {
    add_count(row, "rejected", reject_counts.total());
    row.emplace("reasons", Json::object());
    row.emplace("examples", Json::object());
    for (size_t reason = 0; reason < reason_names.size(); ++reason) {
        const RejectCounts::Account& account = reject_counts.accounts().at(reason);
        if (account.count == 0) continue;
        const std::string name(reason_names.at(reason));
        add_count(row["reasons"], name, account.count);
        row["examples"][name] = account.example;
    }
}

Json show_streams(const Runtime& runtime, const ConnectorReport& connectors) {
    Json reply{{"rows", Json::array()}};
    const Json state = connectors ? connectors("STATE") : Json{{"synced", Json::object()}};
    if (state.contains("fault")) reply["state_fault"] = state["fault"];
    for (const auto& [name, stream] : runtime.streams()) {
        if (is_built_in(name)) continue;
        Json row{{"name", name}};
        Time clock = min_time;
        std::set<std::string> ignored;
        for (const Runtime* part : all_with(runtime, name)) {
            const RunningStream& piece = *part->streams().at(name);
            add_count(row, "received", piece.received());
            add_count(row, "accepted", piece.gate.accepted());
            add_rejects(row, piece.reject_counts);
            row["synced"] = state["synced"].value(name, Json());
            add_count(row, "held", piece.gate.held());
            add_count(row, "sensors", piece.health.known().size());
            clock = std::max(clock, piece.gate.clock());
            ignored.insert(piece.builder.ignored().begin(), piece.builder.ignored().end());
        }
        row["clock"] = time_or_null(clock);
        row["ignored"] = ignored;
        reply["rows"].push_back(row);
    }
    if (runtime.unclaimed().total() > 0) add_rejects(reply["unclaimed"], runtime.unclaimed());
    return reply;
}

Json show_queries(const Runtime& runtime) {
    Json rows = Json::array();
    for (const auto& [name, query] : runtime.queries()) {
        Json row{{"name", name}, {"source", query->spec->source}};
        for (const Runtime* part : all_with(runtime, name)) {
            const RunningQuery& piece = *part->queries().at(name);
            add_count(row, "emitted", piece.publisher.rows());
            add_rejects(row, piece.reject_counts);
            row["subscribers"] = query->publisher.subscribers();
            add_count(row, "missed", piece.publisher.missed());
            row["suspended"] = row.value("suspended", false) || piece.is_suspended();
        }
        row["reads"] = runtime.catalog().sources_of(name);
        row["sinks"] = query->spec->sinks;
        rows.push_back(row);
    }
    return rows;
}

Json show_tables(const Runtime& runtime) {
    Json rows = Json::array();
    for (const auto& [name, table] : runtime.catalog().tables) {
        Json columns = Json::object();
        for (const Table::Column& column : table->columns) columns[column.name] = type_name(column.type);
        rows.push_back({{"name", name}, {"rows", table->rows()}, {"columns", columns}});
    }
    return rows;
}

// Of a query that runs in parts, the one that stands worst, and of those the busiest.
const RunningQuery& telling_part(const Runtime& runtime, const std::string& name) {
    const std::vector<const Runtime*> parts = runtime.parts_with(name);
    const auto weight = [&](const Runtime* part) {
        const RunningQuery& query = *part->queries().at(name);
        const uint64_t rows = query.publisher.gauge().rows();
        return std::tuple(rows > 0, status_of(query.tuner), rows);
    };
    return *(parts.empty() ? &runtime : std::ranges::max(parts, {}, weight))->queries().at(name);
}

Json show(const Runtime& runtime, const command::Show& question, const ConnectorReport& connectors) {
    const std::string& subject = question.subject;
    if (subject == "QUALITY") return show_quality(telling_part(runtime, question.name));
    if (subject == "FRONT") return show_front(*runtime.queries().at(question.name));
    if (subject == "SENSORS") return show_sensors(runtime, question.name);
    if (subject == "MODELS") return show_models(runtime);
    if (subject == "MODEL") return show_model(runtime, question.name);
    if (subject == "STREAMS") return show_streams(runtime, connectors);
    if (subject == "QUERIES") return {{"rows", show_queries(runtime)}};
    if (subject == "TABLES") return {{"rows", show_tables(runtime)}};
    return {{"rows", connectors ? connectors(subject) : Json::array()}};
}

Json explain(const Runtime& runtime, const std::string& name) {
    const auto query = runtime.queries().find(name);
    return query != runtime.queries().end() ? explain_query(*query->second)
                                            : explain_stream(*runtime.catalog().streams.at(name));
}

}  // namespace

Json answer(Runtime& runtime, const Command& command, const ConnectorReport& connectors) {
    runtime.apply(command);
    Json reply{{"ok", true}};
    if (const auto* question = std::get_if<command::Show>(&command)) reply.update(show(runtime, *question, connectors));
    if (const auto* question = std::get_if<command::Explain>(&command)) reply.update(explain(runtime, question->name));
    return reply;
}

std::string line_of(const Json& json) {
    return json.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace decant
