// SHOW QUALITY and SHOW FRONT: how well a query does, and what else it could do.
#include <cmath>
#include <fmt/format.h>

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
    const std::vector<Aspect> named = collect(terms_of(query.tuner.goal()), &Term::aspect);
    if (std::ranges::count(named, Aspect::rows) > 0) add("rows", nullptr, rates.back());
    if (std::ranges::count(named, Aspect::bytes) > 0) add("bytes", nullptr, rates.back() * query.tuner.row_bytes());
    for (const auto& [field, error] : query.tuner.monitor().errors())
        add("error", output.schema().fields[field].name, error);
    return rows;
}

std::vector<std::string> names_of(const std::vector<Offender>& offenders, size_t most) {
    return collect(std::span(offenders).first(std::min(most, offenders.size())),
                   [](auto& one) { return sensor_name(one.key); });
}

// The limit, how it stands, and why.
std::string sentence_for(const Limit& limit, const LimitReport& report) {
    constexpr size_t named = 3;
    const std::vector<Offender>& offenders = report.offenders;
    const double figure = report.standing.figure;
    std::string text = limit.text();
    if (!is_null(figure) && (offenders.empty() || !limit.is_kept_by(figure)))
        text += " is at " + limit.figure_text(figure);
    else if (!offenders.empty())
        text += " is at " + limit.figure_text(offenders.front().figure);
    text += ": " + report.reason;
    if (offenders.empty()) return text;
    text += "; it is broken by " + join(collect(names_of(offenders, named), [](auto& name) { return quote(name); }));
    return text + (offenders.size() > named ? fmt::format(" and {} more", offenders.size() - named) : "");
}

Json row_of(const Limit& limit, const LimitReport& report, const Schema& output) {
    const Compliance& standing = report.standing;
    Json row{{"requirement", limit.text()},
             {"measure", limit.term.name()},
             {"column", limit.term.field != Term::no_field ? Json(output.fields[limit.term.field].name) : Json()},
             {"limit", limit.value},
             {"value", number_or_null(standing.figure)},
             {"kept", number_or_null(standing.kept / standing.rows)},
             {"status", name_of(report.status)},
             {"reason", text_or_null(report.reason)},
             {"sensors", names_of(report.offenders, limits::shown_sensors)}};
    if (report.total != nullptr)
        row.update({{"spent", report.total->spent}, {"dropped", std::llround(report.total->dropped)}});
    return row;
}

Json own_parameters_of(const Plan& plan, const OwnValues& own) {
    Json sensors = Json::object();
    for (const auto& [key, values] : own)
        if (sensors.size() < limits::shown_sensors) sensors[sensor_name(key)] = parameters_of(plan, values);
    return sensors;
}

Json tuning_of(const RunningQuery& query) {
    const Tuner& tuner = query.tuner;
    const RemoteSearch* remote = query.remote_search();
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
            {"follower", remote != nullptr ? Json(remote->name()) : Json()},
            {"follower_replays", tally.remote_replays},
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
    const TuningStatus status = status_of(query.tuner);
    Json reply{{"status", name_of(status)}, {"rows", Json::array()}};
    for (size_t i = 0; i < limits.size(); ++i) {
        const LimitReport report = query.tuner.report(i);
        reply["rows"].push_back(row_of(limits[i], report, plan.output.schema));
        if (report.status == status && !report.reason.empty() && !reply.contains("reason"))
            reply["reason"] = sentence_for(limits[i], report);
    }
    if (query.tuner.goal().options.per_sensor)
        reply["sensor_parameters"] = own_parameters_of(plan, query.pipeline->parameters().own);
    reply.update({{"parameters", parameters_of(plan, query.pipeline->parameters().values)},
                  {"measures", measures_of(query)},
                  {"level", plan.level.probability()},
                  {"tuning", tuning_of(query)}});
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
