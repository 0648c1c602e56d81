// The mutations of the guided search. The best settings lie along the edges of limits, where genes must move together.
#pragma once

#include "optimizer/search.h"

namespace decant {

// Makes one move, and each time with a chance of a half another. Steps range from `widest` to a hundredth of it.
void mutate_genes(std::vector<double>& genes, const Genome& genome, double widest, Rng& chance);

}  // namespace decant
