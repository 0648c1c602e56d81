// Feeds a partition to the inputs of a plan's tail.
#pragma once

#include "optimizer/replay/replay/graph.h"
#include "optimizer/replay/replay/partition.h"

namespace decant {

void play(const Graph& graph, const Partition& partition, Pipeline& tail);

}  // namespace decant
