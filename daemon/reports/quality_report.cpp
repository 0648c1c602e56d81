// SHOW QUALITY and SHOW FRONT: how well a query does, and what else it could do.
#include <cmath>

#include "daemon/reports/report.h"

namespace decant {
namespace {

std::string_view name_of(TuningStatus status) {
    return tuning_status_names.at(static_cast<size_t>(status));
}

Json measures_of(const RunningQuery& query) {
    const Gauge& output = query.publisher.gauge();
    const ParameterValues& parameters = query.pipeline->parameters().values;
    const bool is_silent = query.tuner.is_feed_silent();
    Json rows = Json::array();
    const auto add = [&](const char* measure, const Json& column, double value) {
        rows.push_back({{"measure", measure}, {"column", column}, {"value", number_or_null(value)}});
    };
    for (size_t i = 0; i < output.schema().fields.size(); ++i) {
        const Field& field = output.schema().fields[i];
        if (!field.measured) continue;
        const Gauge::Figures& figures = output.figures(i);
        add("accuracy", field.name, figures.accuracy.value());
        add("confidence", field.name, figures.confidence.value());
        add("completeness", field.name, is_silent ? 0 : figures.completeness.value());
        add("amount", field.name, is_silent ? 0 : figures.amount.value());
        add("quality_window", field.name, static_cast<double>(field.quality_window.rows(parameters)));
    }
    add("timeliness", nullptr, output.timeliness_s());
    add("granularity", nullptr, output.granularity_s());
    const std::vector<double> rates = query.tuner.rows_per_second();
    add("volume", nullptr, figure_of_plan({Aspect::volume}, query.tuner.graph(), rates, parameters));
    add("work", nullptr, figure_of_plan({Aspect::work}, query.tuner.graph(), rates, parameters));
    return rows;
}

Json row_of(const Limit& limit, const LimitReport& report, const Schema& output) {
    const Compliance& standing = report.standing;
    return {{"requirement", limit.text()},
            {"measure", limit.term.name()},
            {"column", limit.term.field != Term::no_field ? Json(output.fields[limit.term.field].name) : Json()},
            {"limit", limit.value},
            {"value", number_or_null(standing.figure)},
            {"kept", number_or_null(standing.kept / standing.rows)},
            {"status", name_of(report.status)},
            {"reason", text_or_null(report.reason)}};
}

Json tuning_of(const Tuner& tuner) {
    const Tuner::Tally& tally = tuner.tally();
    const Mirror* mirror = tuner.mirror();
    Json pinned = Json::array();
    for (size_t i = 0; i < tuner.pinned().size(); ++i)
        if (tuner.pinned()[i]) pinned.push_back(tuner.graph().plan().tunables[i].name);
    Json minimizes = Json::object();
    for (const Objective& objective : tuner.goal().objectives.terms) minimizes[objective.term.text] = objective.weight;
    return {{"minimizes", minimizes},
            {"method", tuning_method_names.at(static_cast<size_t>(tuner.goal().options.method))},
            {"mode", tuning_mode_names.at(static_cast<size_t>(tally.mode))},
            {"partition", to_seconds(tally.partition)},
            {"rounds", tally.rounds},
            {"replays", tally.replays},
            {"swaps", tally.swaps},
            {"paused", tuner.is_paused()},
            {"pinned", pinned},
            {"mirror_bytes", mirror != nullptr ? mirror->bytes() : 0},
            {"mirror_share", mirror != nullptr ? 1 / static_cast<double>(mirror->one_in()) : 0}};
}

// The worst status of the tuner's limits.
TuningStatus status_of(const Tuner& tuner) {
    TuningStatus worst = TuningStatus::met;
    for (size_t i = 0; i < tuner.goal().limits.size(); ++i) worst = std::max(worst, tuner.report(i).status);
    return worst;
}

}  // namespace

Json number_or_null(double number) {
    return std::isfinite(number) ? Json(number) : Json();
}

Json parameters_of(const Plan& plan, const ParameterValues& values) {
    Json parameters = Json::object();
    for (size_t i = 0; i < values.size(); ++i) parameters[plan.tunables[i].name] = plan.tunables[i].text(values[i]);
    return parameters;
}

Json point_of(const Plan& plan, const Goal& goal, const Trial& trial) {
    Json point{{"parameters", parameters_of(plan, trial.setting.values)}};
    const std::vector<Term> terms = terms_of(goal);
    for (size_t i = 0; i < trial.figures.size(); ++i)
        if (!point.contains(terms[i].text))
            point[terms[i].text] =
                number_or_null(i < goal.limits.size() ? trial.figures[i].usual : trial.figures[i].mean);
    return point;
}

const RunningQuery& worst_part_of(const Dataflow& dataflow, const DaemonStatus& daemon, const std::string& name) {
    const std::vector<const Dataflow*> parts = daemon.parts_with(name);
    const auto weight = [&](const Dataflow* part) {
        const RunningQuery& query = *part->queries().at(name);
        const uint64_t rows = query.publisher.gauge().rows();
        return std::tuple(rows > 0, status_of(query.tuner), rows);
    };
    return *(parts.empty() ? &dataflow : std::ranges::max(parts, {}, weight))->queries().at(name);
}

Json show_quality(const RunningQuery& query) {
    const Plan& plan = *query.spec->plan;
    const std::vector<Limit>& limits = query.tuner.goal().limits;
    Json reply{{"status", name_of(status_of(query.tuner))}, {"rows", Json::array()}};
    for (size_t i = 0; i < limits.size(); ++i) {
        const LimitReport report = query.tuner.report(i);
        reply["rows"].push_back(row_of(limits[i], report, plan.output.schema));
        if (report.reason.empty() || reply.contains("reason")) continue;
        const double figure = report.standing.figure;
        reply["reason"] = limits[i].text() + (is_null(figure) ? "" : " is at " + limits[i].figure_text(figure)) + ": " +
                          report.reason;
    }
    reply.update({{"parameters", parameters_of(plan, query.pipeline->parameters().values)},
                  {"measures", measures_of(query)},
                  {"level", plan.level.probability()},
                  {"tuning", tuning_of(query.tuner)}});
    return reply;
}

Json show_front(const RunningQuery& query) {
    Json rows = Json::array();
    for (const Trial& trial : query.tuner.front()) {
        Json row{{"point", rows.size() + 1}};
        row.update(point_of(*query.spec->plan, query.tuner.goal(), trial));
        row["running"] = trial.setting.values == query.pipeline->parameters().values;
        rows.push_back(row);
    }
    return {{"rows", rows}};
}

}  // namespace decant
