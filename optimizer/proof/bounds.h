// The best that a plan could give with parameters anywhere in some ranges, if its streams are as they are declared.
//
// The bounds may be too optimistic, but never too pessimistic: what is not known is taken to be perfect.
#pragma once

#include "engine/plan/goal.h"
#include "optimizer/replay/genome.h"

namespace decant {

// Gives a figure for each limit. `ranges` is by parameter.
std::vector<double> optimistic_figures(const Graph& graph, const std::vector<Range>& ranges,
                                       const std::vector<Limit>& limits);

}  // namespace decant
