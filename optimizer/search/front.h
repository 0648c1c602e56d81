// Pareto dominance.
#pragma once

#include "optimizer/search/search/trials.h"

namespace decant {

// The numbers of the trials, best first: those that meet the limits, by how many fronts lie before them, and within a
// front the least crowded first; then the others, by their scores.
std::vector<size_t> pareto_order(const std::vector<const Trial*>& trials, const Judge& judge);

// Those that meet the limits and that no other beats in every objective, in the order of the first objective.
std::vector<Trial> front_of(const std::vector<const Trial*>& trials, const Judge& judge);

std::vector<ParameterValues> values_of(const std::vector<Trial>& front);

}  // namespace decant
