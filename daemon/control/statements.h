// Runs a client's statements, whatever they came over.
#pragma once

#include "config/config.h"
#include "daemon/reports/report.h"

namespace decant {

struct ControlContext {
    Runtime& runtime;
    ConnectorReport connectors;
    // Takes in the readings that have been sent already, so that a FLUSH covers them.
    std::function<void()> catch_up;
    // Makes statements that have been applied durable.
    std::function<Status(std::string_view script)> keep;
    std::function<Status()> checkpoint;
    // Calls back, later and on this thread, once the readings that have been taken in are logged.
    std::function<void(std::function<void()>)> when_logged;
};

// The reply that says no. `source` is the text that the error's place is in.
Json failure(const Error& error, std::string_view source = {});

// Fails too for a statement that is beyond the role.
Result<std::vector<Command>> bind_as(Role role, const Runtime& runtime, std::string_view script, Sender sender);
// For a command that has just been bound from `statement`.
Json run_command(const ControlContext& context, const Command& command, std::string_view statement);
// All of it or none.
Json run_script(const ControlContext& context, Role role, std::string_view script);

}  // namespace decant
