#include "optimizer/search.h"

#include <cmath>

namespace decant {

Setting random_setting(const Genome& genome, Rng& chance) {
    ParameterValues values;
    for (const Tunable& tunable : genome.graph().plan().tunables)
        values.push_back(tunable.lowest * std::pow(tunable.highest / tunable.lowest, chance.uniform()));
    return genome.settle(values);
}

void search_montecarlo(Trials& trials, const Setting& start, Rng& chance) {
    constexpr size_t generation = 20;
    trials.run(start);
    while (!trials.is_spent()) {
        trials.run(random_setting(trials.task().genome, chance));
        if (trials.used() % generation == 0) trials.next_generation();
    }
}

void search(Trials& trials, const Setting& start, Rng& chance) {
    using Method = TuningOptions::Method;
    const Method method = trials.task().judge.goal.options.method;
    if (trials.task().genome.genes().empty())
        trials.run(start);
    else if (method == Method::guided)
        search_guided(trials, start, chance);
    else if (method == Method::qes)
        search_qes(trials, start, chance);
    else
        search_montecarlo(trials, start, chance);
}

}  // namespace decant
