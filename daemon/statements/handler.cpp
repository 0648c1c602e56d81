#include "daemon/statements/handler.h"

#include "daemon/statements/model_saving.h"
#include "optimizer/search/front.h"

namespace decant {

Result<Json> StatementHandler::operator()(const command::Flush& flush) const {
    host.catch_up();
    Past* const past = runtime.dataflow.past;
    if (past != nullptr) past->catch_up(flush.stream, second);
    runtime.executor.apply(flush);
    if (past != nullptr) past->catch_up(flush.stream, Past::brief_wait);
    return Json::object();
}

Result<Json> StatementHandler::operator()(const command::Drop& drop) const {
    if (runtime.dataflow.past != nullptr) runtime.dataflow.past->catch_up(drop.name, second);
    runtime.executor.apply(drop);
    return Json::object();
}

Result<Json> StatementHandler::operator()(const command::Checkpoint& /*checkpoint*/) const {
    host.catch_up();
    DECANT_TRY(host.checkpoint());
    return Json::object();
}

Result<Json> StatementHandler::operator()(const command::SaveModel& request) const {
    DECANT_TRY(save_model_files(runtime.dataflow, {&request, 1}));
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
        case calibration: return show_calibration(dataflow, host, question.name);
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
    if (dataflow.queries().contains(question.name)) return explain_query(*dataflow.queries().at(question.name));
    const StreamSpec& stream = *dataflow.catalog().streams.at(question.name);
    Json reply = explain_stream(stream);
    if (!stream.tables.empty()) reply["tables"] = tables_of(stream, dataflow.catalog());
    return reply;
}

}  // namespace decant
