// Feeds a partition to the inputs of a plan's tail.
#pragma once

#include "optimizer/graph.h"
#include "optimizer/partition.h"

namespace decant {

void play(const Graph& graph, const Partition& partition, Pipeline& tail);

}  // namespace decant
