#include "optimizer/search/search.h"

#include <cmath>

namespace decant {
namespace {

void search_montecarlo(Trials& trials, const Setting& start, Rng& rng) {
    constexpr size_t generation = 20;  // Replays on one partition, before it moves to the next.
    trials.run(start);
    while (!trials.is_spent()) {
        trials.run(random_setting(trials.context().genome, rng));
        if (trials.used() % generation == 0) trials.next_generation();
    }
}

}  // namespace

Setting random_setting(const Genome& genome, Rng& rng) {
    return genome.settle(collect(genome.graph().plan().tunables, [&](const Tunable& tunable) {
        return tunable.lowest * std::pow(tunable.highest / tunable.lowest, rng.uniform());
    }));
}

void search(Trials& trials, const Setting& start, Rng& rng) {
    using Method = TuningOptions::Method;
    const Method method = trials.context().scorer.goal.options.method;
    if (trials.context().genome.genes().empty())
        trials.run(start);
    else if (method == Method::guided)
        search_guided(trials, start, rng);
    else if (method == Method::qes)
        search_qes(trials, start, rng);
    else
        search_montecarlo(trials, start, rng);
}

}  // namespace decant
