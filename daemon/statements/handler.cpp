#include "daemon/statements/handler.h"

#include "cleaning/model/model_file.h"
#include "optimizer/search/front.h"

namespace decant {

Status save_model_file(const Dataflow& dataflow, const command::SaveModel& request) {
    const auto spec = dataflow.catalog().models.find(request.model);
    if (spec == dataflow.catalog().models.end()) return dataflow.catalog().not_found(request.model, {"model"});
    FitsByKey fits;
    std::string failure = "its first segment is not full";
    for (const auto& [key, state] : timeline_of(*spec->second).newest(true)) {
        if (state.fit) fits[key] = state.fit;
        failure = state.failure;
    }
    if (fits.empty()) return Error{"no_fit", request.model + " has no fit to save: " + failure};
    const RuntimeOptions& options = dataflow.options();
    if (!options.write_file) return Error{"cannot_write", "this command writes no models"};
    if (const auto old = options.read_file(request.path); old && !old->empty() && !is_model_file(*old))
        return Error{"cannot_write", quote(request.path) + " is there already, and is no model", "choose another name"};
    const std::string json = save_model(*spec->second->model, fits);
    if (json.size() > limits::table_bytes) return Error{"limit", "the model is too large to be read again"};
    return options.write_file(request.path, json);
}

Result<Json> StatementHandler::operator()(const command::Flush& flush) const {
    host.catch_up();
    runtime.executor.apply(flush);
    return Json::object();
}

Result<Json> StatementHandler::operator()(const command::Checkpoint& /*checkpoint*/) const {
    host.catch_up();
    DECANT_TRY(host.checkpoint());
    return Json::object();
}

Result<Json> StatementHandler::operator()(const command::SaveModel& request) const {
    DECANT_TRY(save_model_file(runtime.dataflow, request));
    return Json::object();
}

Result<Json> StatementHandler::operator()(const command::Show& question) const {
    const Dataflow& dataflow = runtime.dataflow;
    using enum command::Show::Subject;
    switch (question.subject) {
        case streams: return show_streams(dataflow, host);
        case queries: return show_queries(dataflow, host);
        case tables: return show_tables(dataflow.catalog());
        case sources: return Json{{"rows", host.source_rows()}};
        case sinks: return Json{{"rows", host.sink_rows()}};
        case models: return show_models(dataflow);
        case model: return show_model(dataflow, question.name);
        case sensors: return show_sensors(dataflow, runtime.system.health, host, question.name);
        case quality: return show_quality(worst_part_of(dataflow, host, question.name));
        case front: {
            // The numbers that the points get now hold for PICK, until the next SHOW FRONT.
            RunningQuery& query = *dataflow.queries().at(question.name);
            query.shown_front = values_of(query.tuner.front());
            return show_front(query);
        }
    }
    return Error{"internal", "SHOW has no such subject"};
}

Result<Json> StatementHandler::operator()(const command::Explain& question) const {
    const Dataflow& dataflow = runtime.dataflow;
    return dataflow.queries().contains(question.name) ? explain_query(*dataflow.queries().at(question.name))
                                                      : explain_stream(*dataflow.catalog().streams.at(question.name));
}

}  // namespace decant
