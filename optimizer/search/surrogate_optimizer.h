// Optimises on the forecast alone, where a child costs microseconds.
#pragma once

#include "optimizer/forecast/forecast.h"
#include "optimizer/forecast/residual_model.h"
#include "optimizer/search/search.h"

namespace decant {

class SurrogateOptimizer {
public:
    // Both arguments must outlive the optimizer.
    SurrogateOptimizer(const SearchContext& context, Rng& rng)
        : context_(context), scorer_(context.scorer), rng_(rng), forecast_(context.genome, context.scorer.goal) {}

    Forecast& forecast() { return forecast_; }
    // A copy of the search's scorer, so that its objectives may be weighted otherwise.
    Scorer& scorer() { return scorer_; }

    Setting child_of(const Setting& parent);
    // Hill climbing: it takes each child that is no worse.
    Trial climb(const Setting& from, size_t steps);
    // Simulated annealing, for long enough to cross the whole space. A `temperature` above 0 lets it leave local
    // optima.
    Trial anneal(const Setting& from, double temperature);
    // Maximises the expected improvement: what a child costs less than `to_beat`, times the probability that it keeps
    // the limits. The total of its score is minus the logarithm of that. `residuals` are by limit.
    Trial maximize_improvement(const Setting& from, size_t steps, std::span<const ResidualModel> residuals,
                               double to_beat);

private:
    struct Acquisition {
        std::span<const ResidualModel> residuals;
        double to_beat;
    };

    Trial assess(Setting setting);
    Trial evolve(const Setting& from, size_t steps, double temperature);

    const SearchContext& context_;
    Scorer scorer_;
    Rng& rng_;
    Forecast forecast_;
    std::vector<double> multipliers_;  // The Lagrange multipliers, by limit.
    bool soft_ = false;                // Limits are scored by the augmented Lagrangian.
    std::optional<Acquisition> acquisition_;
};

}  // namespace decant
