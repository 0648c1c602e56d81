// The answer to EXPORT: a reply, the rows, and a line that tells a whole export from one that was cut.
#pragma once

#include "daemon/control/statements.h"
#include "daemon/net/link.h"

namespace decant {

// The export goes on for as long as the result lives. Null if it has been refused.
std::shared_ptr<Subscriber> start_export(const Dataflow& dataflow, const command::Export& request, Link& link);

}  // namespace decant
