// The searches. Each starts from one setting, and runs trials until they are spent or it has nothing new to try.
#pragma once

#include <boost/random/normal_distribution.hpp>
#include <boost/random/uniform_01.hpp>
#include <random>

#include "optimizer/search/trials.h"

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
void search_guided(Trials& trials, const Setting& start, Rng& rng);
// The best setting by the forecast alone, however long it is, after the outcome of one replay.
Trial best_by_forecast(const SearchContext& context, const Trial& known, const ReplayResult& outcome, Rng& rng);

// Klein and Lehner's SO-QES, and for PARETO their MO-QES.
void search_qes(Trials& trials, const Setting& start, Rng& rng);

// Draws each parameter log-uniformly from its range.
Setting random_setting(const Genome& genome, Rng& rng);
// Makes one move of the guided search, and then another with a probability of a half, and so on. Steps range from
// `widest` to a hundredth of it.
void mutate_genes(std::vector<double>& genes, const Genome& genome, double widest, Rng& rng);

// Runs the search that the goal names.
void search(Trials& trials, const Setting& start, Rng& rng);

}  // namespace decant
