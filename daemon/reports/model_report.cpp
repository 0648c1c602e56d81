#include "daemon/reports/model_report.h"

#include "cleaning/model/model_file.h"

namespace decant {
namespace {

Json summary_of(const Runtime& runtime, const ModelSpec& spec) {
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
            {"failure", failure.empty() ? Json() : Json(failure)},
            {"rejected", spec.training ? runtime.trainings().at(model.name)->reject_counts.total() : 0}};
}

}  // namespace

Json show_models(const Runtime& runtime) {
    Json rows = Json::array();
    for (const auto& [name, spec] : runtime.catalog().models) rows.push_back(summary_of(runtime, *spec));
    return {{"rows", rows}};
}

Json show_model(const Runtime& runtime, const std::string& name) {
    const ModelSpec& spec = *runtime.catalog().models.at(name);
    const Time now =
        spec.training ? runtime.streams().at(runtime.catalog().stream_of(*spec.training))->gate.clock() : min_time;
    Json reply = summary_of(runtime, spec);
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

Status save(const Runtime& runtime, const command::SaveModel& request) {
    const auto spec = runtime.catalog().models.find(request.model);
    if (spec == runtime.catalog().models.end()) return runtime.catalog().not_found(request.model, {"model"});
    FitsByKey fits;
    std::string failure = "its first segment is not full";
    for (const auto& [key, state] : timeline_of(*spec->second).newest(true)) {
        if (state.fit) fits[key] = state.fit;
        failure = state.failure;
    }
    if (fits.empty()) return Error{"no_fit", request.model + " has no fit to save: " + failure};
    const RuntimeOptions& options = runtime.options();
    if (!options.write_file) return Error{"cannot_write", "this command writes no models"};
    if (const auto old = options.read_file(request.path); old && !old->empty() && !is_model_file(*old))
        return Error{"cannot_write", quote(request.path) + " is there already, and is no model", "choose another name"};
    const std::string json = save_model(*spec->second->model, fits);
    if (json.size() > limits::table_bytes) return Error{"limit", "the model is too large to be read again"};
    return options.write_file(request.path, json);
}

}  // namespace decant
