// Pareto dominance.
#pragma once

#include "optimizer/search/trials.h"

namespace decant {

// The indices of the trials, best first, as in NSGA-II: those that meet the limits by their rank of dominance, and
// within a rank the least crowded first; then the others, by their scores.
std::vector<size_t> pareto_order(const std::vector<const Trial*>& trials, const Scorer& scorer);

// The trials that meet the limits and that no other dominates, in the order of the first objective.
std::vector<Trial> front_of(const std::vector<const Trial*>& trials, const Scorer& scorer);

std::vector<ParameterValues> values_of(const std::vector<Trial>& front);

}  // namespace decant
