// The searches. Each starts from one setting, and runs trials until they are spent or it has nothing new to try.
#pragma once

#include <boost/random/normal_distribution.hpp>
#include <boost/random/uniform_01.hpp>
#include <random>

#include "optimizer/search/search/trials.h"

namespace decant {

// Boost's distributions, unlike the standard's, give the same numbers everywhere.
class Rng {
public:
    explicit Rng(uint64_t seed) : engine_(seed) {}

    double uniform() { return boost::random::uniform_01<double>()(engine_); }
    double normal() { return boost::random::normal_distribution<double>()(engine_); }
    size_t below(size_t bound) { return engine_() % bound; }
    double sign() { return below(2) == 0 ? -1 : 1; }

private:
    std::mt19937_64 engine_;
};

// A (1+1) evolution strategy on logarithms, with moves that follow the plan, and a forecast that picks the children.
void search_guided(Trials& trials, const Setting& start, Rng& chance);
// The best setting by the forecast alone, however long it is, after the outcome of one replay.
Trial guess_best(const Task& task, const Trial& known, const Replayed& outcome, Rng& chance);

// Klein and Lehner's: SO-QES, and for PARETO their MO-QES.
void search_qes(Trials& trials, const Setting& start, Rng& chance);

void search_montecarlo(Trials& trials, const Setting& start, Rng& chance);
// Each parameter from anywhere in its range, on a logarithmic scale.
Setting random_setting(const Genome& genome, Rng& chance);

// The one that the goal names.
void search(Trials& trials, const Setting& start, Rng& chance);

}  // namespace decant
