// One client of the control socket: statements in, a line of JSON out for each. docs/protocol.md has the details.
#pragma once

#include <memory>

#include "daemon/connect/link.h"
#include "daemon/runtime/report.h"

namespace decant {

struct ControlContext {
    Runtime& runtime;
    ConnectorReport connectors;
    // Takes in the readings that have been sent already, so that a FLUSH covers them.
    std::function<void()> catch_up;
    // Makes statements that have been applied durable.
    std::function<Status(std::string_view script)> keep;
};

// `context` must outlive the session.
std::shared_ptr<Session> make_control_session(const ControlContext& context, Link& link);

}  // namespace decant
