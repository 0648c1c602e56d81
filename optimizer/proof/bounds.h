// The best that a plan could give with parameters anywhere in some ranges, if its streams are as they are declared.
//
// It may be too hopeful, and is never too gloomy: what it does not know, it takes to be perfect.
#pragma once

#include "engine/plan/goal.h"
#include "optimizer/replay/replay/genome.h"

namespace decant {

// By limit. `ranges` is by parameter.
std::vector<double> best_figures(const Graph& graph, const std::vector<Range>& ranges,
                                 const std::vector<Limit>& limits);

}  // namespace decant
