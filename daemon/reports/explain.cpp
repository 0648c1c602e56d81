// EXPLAIN: what a query does, and what each stage adds to its error bars.
#include <fmt/format.h>

#include "daemon/reports/current_statement.h"
#include "daemon/reports/report.h"

namespace decant {
namespace {

double bar_of(const Gauge& gauge, size_t field) {
    return gauge.figures(field).accuracy.value() + gauge.figures(field).confidence.value();
}

// The error bar of the input's column with the same name, else the widest of the field's ancestors, else 0.
double bar_before(const Field& field, const std::vector<const Gauge*>& inputs) {
    double widest = 0;
    for (const Gauge* gauge : inputs) {
        const std::vector<Field>& fields = gauge->schema().fields;
        for (size_t i = 0; i < fields.size(); ++i) {
            if (!fields[i].measured) continue;
            if (same_name(fields[i].name, field.name)) return bar_of(*gauge, i);
            const auto is_shared = [&](const std::string& name) { return field.ancestors.contains(name); };
            if (std::ranges::any_of(fields[i].ancestors, is_shared)) widest = std::max(widest, bar_of(*gauge, i));
        }
    }
    return widest;
}

Json bars_at(const Gauge& gauge, const std::vector<const Gauge*>& inputs) {
    Json bars = Json::object();
    for (size_t i = 0; i < gauge.schema().fields.size(); ++i) {
        const Field& field = gauge.schema().fields[i];
        if (!field.measured) continue;
        bars[field.name] = {{"accuracy", number_or_null(gauge.figures(i).accuracy.value())},
                            {"confidence", number_or_null(gauge.figures(i).confidence.value())},
                            {"added", number_or_null(bar_of(gauge, i) - bar_before(field, inputs))}};
    }
    return bars;
}

// Adds a row for each stage, those of a branch before its JOIN. Returns what the last is called as an input.
Json add_stages(const Pipeline& pipeline, const std::string& source, Json& rows) {
    const std::vector<Stage>& stages = pipeline.plan()->stages;
    const auto measure = static_cast<size_t>(std::ranges::find(stages, "measure", &Stage::name) - stages.begin());
    Json previous = source;
    for (size_t i = 0; i < stages.size(); ++i) {
        const Stage& stage = stages[i];
        const Gauge& gauge = pipeline.gauges()[i + 1];
        Json inputs = Json::array({previous});
        std::vector<const Gauge*> before;
        if (i != measure) before.push_back(&pipeline.gauges()[i]);
        if (stage.branch) {
            inputs.push_back(add_stages(pipeline.branch(i), stage.branch->source, rows));
            before.push_back(&pipeline.branch(i).gauges().back());
        }
        const bool has_quality = measure == stages.size() || i >= measure;
        previous = rows.size() + 1;
        rows.push_back({{"id", previous},
                        {"inputs", inputs},
                        {"stage", stage.name},
                        {"does", stage.text},
                        {"quality", stage.quality_rule},
                        {"rows_in", pipeline.gauges()[i].rows()},
                        {"rows_out", gauge.rows()},
                        {"bars", has_quality ? bars_at(gauge, before) : Json::object()}});
    }
    return previous;
}

Json types_of(const Schema& schema) {
    Json types{{schema.time, "TIME"}};
    for (const std::string& key : schema.keys) types[key] = "KEY";
    for (const Field& field : schema.fields) types[field.name] = type_name(field.type);
    return types;
}

std::string dot_node(const Json& id) {
    return id.is_string() ? double_quoted(id.get<std::string>()) : "_" + id.dump();
}

std::string graphviz(const Json& rows, const Json& last, const std::string& name) {
    std::string dot = "digraph " + double_quoted(name) + " {\n";
    for (const Json& row : rows) {
        std::string label = fmt::format("{} {}", row["stage"].get<std::string>(), row["does"].get<std::string>());
        for (const auto& [column, bar] : row["bars"].items())
            if (!bar["added"].is_null())
                label += fmt::format("\n{} ± {:.3g} ({:+.2g})", column,
                                     bar["accuracy"].get<double>() + bar["confidence"].get<double>(),
                                     bar["added"].get<double>());
        dot += fmt::format("  {} [shape=box, label={}];\n", dot_node(row["id"]), double_quoted(label));
        for (const Json& input : row["inputs"])
            dot += fmt::format("  {} -> {};\n", dot_node(input), dot_node(row["id"]));
    }
    return dot + fmt::format("  {} -> {};\n}}\n", dot_node(last), double_quoted(name));
}

}  // namespace

Json explain_stream(const StreamSpec& stream) {
    const Timing& timing = stream.timing;
    const std::shared_ptr<const Plan> plan = plain_plan(stream);
    Json rows = Json::array();
    for (const Stage& stage : plan->stages)
        rows.push_back({{"stage", stage.name}, {"does", stage.text}, {"quality", stage.quality_rule}});
    return {{"statement", stream.statement},
            {"rows", rows},
            {"columns", stream.schema.names()},
            {"types", types_of(stream.schema)},
            {"units_seen", stream.units->all()},
            {"units", units_of(stream.schema)},
            {"kinds", kinds_of(stream.schema)},
            {"every", timing.every == 0 ? Json() : Json(duration_text(timing.every))},
            {"lateness", duration_text(timing.lateness)},
            {"max_ahead", duration_text(timing.max_ahead)}};
}

Json explain_query(const RunningQuery& query) {
    const Plan& plan = *query.spec->plan;
    Json rows = Json::array();
    const Json last = add_stages(*query.pipeline, query.spec->source, rows);
    return {{"statement", query.spec->statement},
            {"current_statement", current_statement(*query.spec, query.tuner.goal())},
            {"rows", rows},
            {"columns", plan.output.schema.names()},
            {"types", types_of(plan.output.schema)},
            {"units", units_of(plan.output.schema)},
            {"kinds", kinds_of(plan.output.schema)},
            {"parameters", parameters_of(plan, query.pipeline->parameters().values)},
            {"partition_keys", plan.partition_keys},
            {"graphviz", graphviz(rows, last, query.spec->name)}};
}

}  // namespace decant
