#include "optimizer/search/surrogate_optimizer.h"

#include <cmath>

namespace decant {
namespace {

constexpr double penalty_weight = 10;  // Of the quadratic term of the augmented Lagrangian.

// Through a softplus, so that a child that saves nothing is still led towards those that do.
double log_of_saving(double saving) {
    constexpr double rounding = 0.002;
    constexpr double far = 20;
    const double scaled = saving / rounding;
    if (scaled > far) return std::log(saving);
    return std::log(rounding) + (scaled < -far ? scaled : std::log(std::log1p(std::exp(scaled))));
}

}  // namespace

Trial SurrogateOptimizer::assess(Setting setting) {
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
            std::pow(std::max(0.0, multipliers_[limit] + (penalty_weight * scorer_.excess_with_margin(limit, figures))),
                     2) /
            (2 * penalty_weight);
    return trial;
}

Setting SurrogateOptimizer::child_of(const Setting& parent) {
    std::vector<double> genes = context_.genome.encode(parent.values);
    mutate_genes(genes, context_.genome, 1, rng_);
    return context_.genome.decode(genes);
}

Trial SurrogateOptimizer::evolve(const Setting& from, size_t steps, double temperature) {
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

Trial SurrogateOptimizer::climb(const Setting& from, size_t steps) {
    return evolve(from, steps, 0);
}

Trial SurrogateOptimizer::maximize_improvement(const Setting& from, size_t steps,
                                               std::span<const ResidualModel> residuals, double to_beat) {
    acquisition_ = {residuals, to_beat};
    Trial best = climb(from, steps);
    acquisition_.reset();
    return best;
}

// The edge of a limit is a sharp ridge, along which mutation hardly moves. So limits are soft until the last phase,
// with multipliers that rise while they are broken: an augmented Lagrangian.
Trial SurrogateOptimizer::anneal(const Setting& from, double temperature) {
    constexpr size_t phases = 12;
    constexpr double cooling = 0.6;  // From one phase to the next.
    if (context_.genome.genes().empty()) return assess(from);
    const size_t steps = 10 * std::clamp<size_t>(context_.genome.genes().size(), 4, 100);
    multipliers_.resize(scorer_.goal.limits.size());
    Setting place = from;
    soft_ = true;
    for (size_t phase = 0; phase < phases && context_.yield(); ++phase) {
        place = evolve(place, steps, temperature * std::pow(cooling, phase)).setting;
        const std::vector<Figure>& figures = forecast_.predict(place);
        for (size_t limit = 0; limit < multipliers_.size(); ++limit)
            multipliers_[limit] =
                std::clamp(multipliers_[limit] + (penalty_weight * scorer_.excess_with_margin(limit, figures) / 2), 0.0,
                           scorer_.penalties[limit]);
    }
    soft_ = false;
    // A soft limit may have lured it away from a start that was better.
    const Trial arrived = climb(place, 3 * steps);
    return arrived.score.meets ? arrived
                               : std::ranges::min(arrived, climb(from, 3 * steps), {},
                                                  [](const Trial& trial) { return trial.score.total; });
}

}  // namespace decant
