// What the summary of a run says of a query's causes.
#pragma once

#include "daemon/runtime/cause_counts.h"

namespace decant {

// A line for each column with its totals, and one for each of the sensors that have most. Empty if there is no cause.
std::string cause_summary(const CauseCounts& counts);

}  // namespace decant
