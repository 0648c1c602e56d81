// The workload of Klein and Lehner's evaluation: sensors at 500 to 1,500 Hz, averaged in pairs by a tree of JOINs, with
// a SAMPLE on every edge, an average at the root, and more averages on edges drawn at random.
#pragma once

#include "daemon/runtime/runtime.h"

namespace decant::bench {

struct Plant {
    size_t sensors = 16;  // A power of two.
    size_t averages = 10;
    size_t spectra = 0;
    size_t seconds = 1;
    bool correlated = false;  // Signals of unequal size that wander, in place of white noise.
    double unsteadiness = 0;  // How much the size of the signals differs from second to second, as a logarithm.
    std::string goal = "MINIMIZE work";
    uint64_t seed = 1;
};

// Scenario A or C of docs/internals/optimizer.md, with a second to search on and eight more.
Plant scenario_plant(char scenario, uint64_t seed);

// A plant's query, with its data in the mirror, a slice for each second.
struct Recorded {
    explicit Recorded(const Plant& plant);

    // Side by side, oldest first.
    [[nodiscard]] std::vector<Partition> partitions(size_t seconds) const;

    RoundInput input;
    Genome genome;
    Setting start;
};

}  // namespace decant::bench
