// SHOW MODELS and SHOW MODEL.
#include "cleaning/model/model_file.h"
#include "daemon/reports/report.h"

namespace decant {
namespace {

Json summary_of(const Dataflow& dataflow, const ModelSpec& spec) {
    const Model& model = *spec.model;
    uint64_t fits = 0;
    uint64_t failures = 0;
    std::string failure;
    for (const auto& [key, state] : timeline_of(spec).newest(false)) {
        fits += state.fits;
        failures += state.failures;
        if (failure.empty()) failure = state.failure;
    }
    return {{"name", model.name},
            {"source", spec.training ? Json(spec.training->source) : Json()},
            {"target", model.target.name},
            {"fits", fits},
            {"waiting", timeline_of(spec).waiting()},
            {"failures", failures},
            {"failure", text_or_null(failure)},
            {"rejected", spec.training ? dataflow.trainings().at(model.name)->reject_counts.total() : 0}};
}

}  // namespace

Json show_models(const Dataflow& dataflow) {
    Json rows = Json::array();
    for (const auto& [name, spec] : dataflow.catalog().models) rows.push_back(summary_of(dataflow, *spec));
    return {{"rows", rows}};
}

Json show_model(const Dataflow& dataflow, const std::string& name) {
    const ModelSpec& spec = *dataflow.catalog().models.at(name);
    const Time now =
        spec.training ? dataflow.streams().at(dataflow.catalog().stream_of(*spec.training))->gate.clock() : min_time;
    Json reply = summary_of(dataflow, spec);
    reply["statement"] = spec.statement;
    Json& rows = reply["rows"] = Json::array();
    for (const auto& [key, state] : timeline_of(spec).newest(false)) {
        if (!state.fit || rows.size() >= limits::shown_sensors) continue;
        const bool is_dated = state.from != min_time && now != min_time;
        // A fit for the rows after a time starts a nanosecond later.
        const Time from = is_dated ? floor_to(state.from, microsecond) : 0;
        Json row{{"sensor", key.empty() ? Json() : Json(sensor_name(key))},
                 {"fitted", is_dated ? Json(time_text(from)) : Json()},
                 {"age", is_dated ? Json(std::max(0.0, to_seconds(now - from))) : Json()}};
        row.update(describe_fit(*spec.model, *state.fit));
        rows.push_back(row);
    }
    return reply;
}

}  // namespace decant
