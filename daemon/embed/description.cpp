#include "daemon/embed/description.h"

#include "daemon/partition/split.h"
#include "lang/table_text.h"

namespace decant {
namespace {

std::string type_of_column(const Schema& schema, const std::string& name) {
    const std::optional<ColumnRef> column = schema.find(name);
    if (!column) return name.ends_with(value_part_suffixes.back()) ? "TEXT" : "REAL";  // A part of quality.
    if (column->kind != ColumnRef::Kind::field) return column->kind == ColumnRef::Kind::key ? "KEY" : "TIME";
    const Field& field = schema.fields[column->index];
    return field.whole ? "INT" : type_name(field.type);
}

Json output_columns(const Plan& plan) {
    const Schema& schema = plan.output.schema;
    Json columns = Json::array();
    for (const std::string& name : schema.names_with_quality())
        columns.push_back({{"name", name}, {"type", type_of_column(schema, name)}});
    if (plan.level.probability() != Level().probability())
        columns.push_back({{"name", row_part_names.back()}, {"type", "REAL"}});
    return columns;
}

Json describe_stream(const StreamSpec& stream) {
    Json columns = Json::array();
    for (const InputColumn& input : stream.inputs) {
        const std::string& name = stream.schema.name_of(input.column);
        columns.push_back({{"name", name},
                           {"type", type_of_column(stream.schema, name)},
                           {"from", input.from_file ? std::vector{name} : input.sources}});
    }
    return {{"name", stream.name}, {"columns", columns}, {"lateness", to_seconds(stream.timing.lateness)}};
}

double seconds_remembered(const Plan& plan) {
    const Timing& timing = plan.input.timing;
    double seconds =
        to_seconds(timing.forget_after_for(plan.output.longest_window) + plan.output.longest_window + timing.lateness);
    for (const Stage& stage : plan.stages)
        if (stage.branch) seconds = std::max(seconds, seconds_remembered(*stage.branch->plan));
    return seconds;
}

std::shared_ptr<const Plan> plan_of(const Catalog& catalog, const std::string& name) {
    if (catalog.streams.contains(name)) return plain_plan(*catalog.streams.at(name));
    return catalog.queries.contains(name) ? catalog.queries.at(name)->plan : nullptr;
}

}  // namespace

Json describe_output(const Catalog& catalog, const std::string& output, const Names& altered) {
    Json streams = Json::array();
    for (const auto& [name, stream] : catalog.streams)
        if (!is_built_in(name)) streams.push_back(describe_stream(*stream));

    std::string script;
    std::string files;
    double memory_s = 0;
    for (const std::string& name : objects_behind(catalog, output)) {
        if (is_built_in(name)) continue;
        const Definition definition = catalog.definition_of(name);
        script += definition.statement + '\n';
        if (catalog.tables.contains(name)) script += statements_for_edits(*catalog.tables.at(name));
        files += definition.file;
        if (const auto plan = plan_of(catalog, name)) memory_s = std::max(memory_s, seconds_remembered(*plan));
    }
    Table marks = *catalog.tables.find(marks_table)->second;
    const std::vector<std::string> behind = objects_behind(catalog, output);
    std::erase_if(marks.edits.added, [&](const TableRow& mark) {
        return !Names(behind.begin(), behind.end()).contains(mark[ReviewMarks::stream_column].text);
    });
    script += statements_for_edits(marks);
    const auto keys = split_keys(catalog, output, altered);
    return {{"name", output},
            {"columns", output_columns(*plan_of(catalog, output))},
            {"keys", keys ? *keys : std::vector<std::string>()},
            {"cannot_split", keys ? Json() : Json(keys.error().text())},
            {"script", script},
            {"checksum", crc_of(script + files)},
            {"memory", memory_s},
            {"streams", streams}};
}

}  // namespace decant
