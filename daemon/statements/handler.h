// Carries out a client's command, and gives the members of its reply.
#pragma once

#include "daemon/reports/report.h"
#include "daemon/runtime/runtime.h"

namespace decant {

// What statements ask of the daemon around a runtime. The defaults are for a runtime with no daemon.
class StatementHost : public DaemonStatus {
public:
    // Takes in the readings that have been sent already, so that a FLUSH or a CHECKPOINT covers them.
    virtual void catch_up() {}
    virtual Status checkpoint() {
        return Error{"no_state", "there is no state folder", "name one in the config, with state"};
    }
};

// For std::visit. It has no handler for commands in general, so a new one does not compile until it is added here.
// Only a write to the disk can fail.
struct StatementHandler {
    Runtime& runtime;
    StatementHost& host;

    Result<Json> operator()(
        const OneOf<command::CreateStream, command::CreateTable, command::CreateModel, command::CreateQueries,
                    command::Alter, command::Reprocess> auto& change) const {
        runtime.executor.apply(change);
        if (runtime.dataflow.past != nullptr) runtime.dataflow.past->catch_up("", Past::brief_wait);
        return Json::object();
    }
    Result<Json> operator()(const command::EditTable& edit) const {
        runtime.executor.apply(edit);
        return show_edit(runtime.dataflow, edit);
    }
    Result<Json> operator()(const command::ShowTable& question) const { return show_table(question); }
    Result<Json> operator()(const command::Drop& drop) const;
    Result<Json> operator()(const command::Flush& flush) const;
    Result<Json> operator()(const command::Checkpoint& checkpoint) const;
    Result<Json> operator()(const command::SaveModel& request) const;
    Result<Json> operator()(const command::Show& question) const;
    Result<Json> operator()(const command::Explain& question) const;
    // Requests that take over a connection are carried out by its session.
    Result<Json> operator()(const OneOf<command::Nothing, command::Tail, command::Export, command::Backup,
                                        command::Feed, command::Script, command::Tuner> auto& /*request*/) const {
        return Json::object();
    }
};

}  // namespace decant
