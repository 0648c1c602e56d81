// Optimises on the forecast alone, where a child costs microseconds.
#pragma once

#include <cmath>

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

    Setting child_of(const Setting& parent) {
        std::vector<double> genes = context_.genome.encode(parent.values);
        mutate_genes(genes, context_.genome, 1, rng_);
        return context_.genome.decode(genes);
    }

    // Hill climbing: it takes each child that is no worse, and with a `temperature` some that are.
    Trial climb(const Setting& from, size_t steps, double temperature = 0) {
        Trial parent = assess(from);
        std::vector<double> genes = context_.genome.encode(from.values);
        for (size_t step = 0; step < steps; ++step) {
            std::vector<double> changed = genes;
            mutate_genes(changed, context_.genome, 2, rng_);
            Trial child = assess(context_.genome.decode(changed));
            if (child.score.total > parent.score.total - (temperature * std::log(1 - rng_.uniform()))) continue;
            parent = std::move(child);
            genes = context_.genome.encode(parent.setting.values);
        }
        return parent;
    }

    // Simulated annealing, for long enough to cross the whole space. A `temperature` above 0 lets it leave local
    // optima.
    //
    // The edge of a limit is a sharp ridge, along which mutation hardly moves. So limits are soft until the last phase,
    // with multipliers that rise while they are broken: an augmented Lagrangian.
    Trial anneal(const Setting& from, double temperature) {
        constexpr size_t phases = 12;
        constexpr double cooling = 0.6;  // From one phase to the next.
        if (context_.genome.genes().empty()) return assess(from);
        const size_t steps = 10 * std::clamp<size_t>(context_.genome.genes().size(), 4, 100);
        multipliers_.resize(scorer_.goal.limits.size());
        Setting place = from;
        soft_ = true;
        for (size_t phase = 0; phase < phases && context_.yield(); ++phase) {
            place = climb(place, steps, temperature * std::pow(cooling, phase)).setting;
            const std::vector<Figure>& figures = forecast_.predict(place);
            for (size_t limit = 0; limit < multipliers_.size(); ++limit)
                multipliers_[limit] =
                    std::clamp(multipliers_[limit] + (penalty_weight * scorer_.excess_with_margin(limit, figures) / 2),
                               0.0, scorer_.penalties[limit]);
        }
        soft_ = false;
        // A soft limit may have lured it away from a start that was better.
        const Trial arrived = climb(place, 3 * steps);
        return arrived.score.meets ? arrived
                                   : std::ranges::min(arrived, climb(from, 3 * steps), {},
                                                      [](const Trial& trial) { return trial.score.total; });
    }

    // Maximises the expected improvement: what a child costs less than `to_beat`, times the probability that it keeps
    // the limits. The total of its score is minus the logarithm of that. `residuals` are by limit.
    Trial maximize_improvement(const Setting& from, size_t steps, std::span<const ResidualModel> residuals,
                               double to_beat) {
        acquisition_ = {residuals, to_beat};
        Trial best = climb(from, steps);
        acquisition_.reset();
        return best;
    }

private:
    static constexpr double penalty_weight = 10;  // Of the quadratic term of the augmented Lagrangian.

    struct Acquisition {
        std::span<const ResidualModel> residuals;
        double to_beat;
    };

    // Through a softplus, so that a child that saves nothing is still led towards those that do.
    static double log_of_saving(double saving) {
        constexpr double rounding = 0.002;
        constexpr double far = 20;
        const double scaled = saving / rounding;
        if (scaled > far) return std::log(saving);
        return std::log(rounding) + (scaled < -far ? scaled : std::log(std::log1p(std::exp(scaled))));
    }

    Trial assess(Setting setting) {
        Trial trial{std::move(setting)};
        const double beyond = overreach(trial.setting, context_.room_s);
        trial.score.total = Score::unscored * (1 + beyond);
        if (beyond > 0) return trial;
        const std::vector<Figure>& figures = forecast_.predict(trial.setting);
        trial.score = scorer_.score(trial.setting, figures);
        if (acquisition_) {
            constexpr double price_of_mismatch = 100;
            trial.score.total =
                (price_of_mismatch * trial.setting.mismatch) - log_of_saving(acquisition_->to_beat - trial.score.cost);
            for (size_t limit = 0; limit < acquisition_->residuals.size(); ++limit)
                trial.score.total +=
                    acquisition_->residuals[limit].negative_log_probability(scorer_.excess_with_margin(limit, figures));
        }
        if (!soft_) return trial;
        trial.score.total = trial.score.cost + (penalty_weight * trial.setting.mismatch);
        for (size_t limit = 0; limit < multipliers_.size(); ++limit)
            trial.score.total +=
                squared(std::max(0.0,
                                 multipliers_[limit] + (penalty_weight * scorer_.excess_with_margin(limit, figures)))) /
                (2 * penalty_weight);
        return trial;
    }

    const SearchContext& context_;
    Scorer scorer_;
    Rng& rng_;
    Forecast forecast_;
    std::vector<double> multipliers_;  // The Lagrange multipliers, by limit.
    bool soft_ = false;                // Limits are scored by the augmented Lagrangian.
    std::optional<Acquisition> acquisition_;
};

}  // namespace decant
