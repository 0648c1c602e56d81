// One client of the control socket: statements in, a line of JSON out for each. See docs/reference/protocol.md.
#pragma once

#include "daemon/control/statements.h"
#include "daemon/net/link.h"

namespace decant {

// `context` must outlive the session.
std::shared_ptr<Session> make_control_session(const ControlContext& context, Link& link, Role role);

}  // namespace decant
