// The daemon's counts in Prometheus's text format. docs/reference/http.md lists them.
#pragma once

#include "daemon/control/statements.h"

namespace decant {

std::string metrics_of(const ControlContext& context);

}  // namespace decant
