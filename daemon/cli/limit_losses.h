#pragma once

#include "daemon/runtime/dataflow.h"

namespace decant {

// Fails if a stream, a query or a model has lost rows to a limit, since its results are then not those of the input.
Status check_nothing_lost(const Dataflow& dataflow);

}  // namespace decant
