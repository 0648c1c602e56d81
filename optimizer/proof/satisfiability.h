// Refuses limits that no parameters can meet, before any data has come. It refuses only what it can prove.
#pragma once

#include "engine/plan/goal.h"
#include "engine/plan/plan.h"

namespace decant {

// The error is on the first limit that cannot join those before it, and gives the nearest that would do.
Status check_satisfiable(const Plan& plan, const std::vector<Limit>& limits);

}  // namespace decant
