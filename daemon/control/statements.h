// Runs a client's statements, whatever they came over.
#pragma once

#include "config/config.h"
#include "daemon/io/descriptor.h"
#include "daemon/partition/sharing.h"
#include "daemon/statements/handler.h"

namespace decant {

// One file of a backup. It is open, so it may be removed from the state folder meanwhile.
struct BackupFile {
    std::string name;
    uint64_t bytes = 0;
    Descriptor file{};
    std::string content{};  // In place of the file.
};

class ControlHost : public StatementHost {
public:
    // Fails while the state folder is known to take no writes.
    [[nodiscard]] virtual Status state_status() const = 0;
    // Fails while senders must be refused or wait: for the state folder, or for memory.
    [[nodiscard]] virtual Status intake_status() const { return state_status(); }
    // Calls back on this thread, once the others that wait have had their turn.
    virtual void post(std::function<void()> then) = 0;
    // Ask just after `hold_history`.
    virtual Result<std::vector<BackupFile>> backup_files() = 0;
    // Tries a write, and after a fault a checkpoint. Call it before a change that could not be taken back.
    virtual Status probe_state() = 0;
    // Makes statements that have been applied durable.
    virtual Status keep(std::string_view script) = 0;
    // Calls back, later and on this thread, once the readings that have been taken in are on the disk, or cannot be put
    // there.
    virtual void when_synced(std::function<void(const Status&)> then) = 0;
    // Likewise, but only once they are on the disk, however long a fault lasts.
    virtual void when_durable(std::function<void()> then) = 0;
    // While the result lives, history.db in the state folder is whole and does not change. Ask after a checkpoint.
    virtual Result<std::shared_ptr<void>> hold_history() = 0;
    // A client that reads the history has taken what was sent to it.
    virtual void on_room() = 0;
};

// What the sessions of the control port and the HTTP port work on. All of it outlives them.
struct ControlContext {
    Runtime& runtime;
    Sharing& sharing;
    ControlHost& host;
};

// The reply that says no. `source` is the text that the error's place is in.
Json failure(const Error& error, std::string_view source = {});

// Fails too for a statement that is beyond the role.
Result<std::vector<Command>> bind_as(Role role, const Executor& executor, std::string_view script, Sender sender);
// For a command that has just been bound from `statement`.
Json run_command(const ControlContext& context, const Command& command, std::string_view statement);
// Runs all of the script, or none.
Json run_script(const ControlContext& context, Role role, std::string_view script);

}  // namespace decant
