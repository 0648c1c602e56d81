#include "optimizer/search/climber.h"

#include <cmath>

#include "optimizer/search/moves.h"

namespace decant {
namespace {

constexpr double stiffness = 10;

// Rounded off at 0, so that a child that saves nothing is still led towards those that do.
double log_of_saving(double saving) {
    constexpr double rounding = 0.002;
    constexpr double far = 20;
    const double scaled = saving / rounding;
    if (scaled > far) return std::log(saving);
    return std::log(rounding) + (scaled < -far ? scaled : std::log(std::log1p(std::exp(scaled))));
}

}  // namespace

Trial Climber::assess(Setting setting) {
    Trial trial{std::move(setting)};
    const double beyond = overreach(trial.setting, task_.room_s);
    trial.score.total = Score::hopeless * (1 + beyond);
    if (beyond > 0) return trial;
    const std::vector<Figure>& figures = forecast_.predict(trial.setting);
    trial.score = judge_.score(trial.setting, figures);
    if (bet_) {
        constexpr double price_of_mismatch = 100;
        trial.score.total =
            (price_of_mismatch * trial.setting.mismatch) - log_of_saving(bet_->to_beat - trial.score.cost);
        for (size_t limit = 0; limit < bet_->odds.size(); ++limit)
            trial.score.total += bet_->odds[limit].surprise(judge_.strain(limit, figures));
    }
    if (!soft_) return trial;
    trial.score.total = trial.score.cost + (stiffness * trial.setting.mismatch);
    for (size_t limit = 0; limit < prices_.size(); ++limit)
        trial.score.total +=
            std::pow(std::max(0.0, prices_[limit] + (stiffness * judge_.strain(limit, figures))), 2) / (2 * stiffness);
    return trial;
}

Setting Climber::child_of(const Setting& parent) {
    std::vector<double> genes = task_.genome.encode(parent.values);
    mutate_genes(genes, task_.genome, 1, rng_);
    return task_.genome.decode(genes);
}

Trial Climber::evolve(const Setting& from, size_t steps, double heat) {
    Trial parent = assess(from);
    std::vector<double> genes = task_.genome.encode(from.values);
    for (size_t step = 0; step < steps; ++step) {
        std::vector<double> changed = genes;
        mutate_genes(changed, task_.genome, 2, rng_);
        Trial child = assess(task_.genome.decode(changed));
        if (child.score.total > parent.score.total - (heat * std::log(1 - rng_.uniform()))) continue;
        parent = std::move(child);
        genes = task_.genome.encode(parent.setting.values);
    }
    return parent;
}

Trial Climber::climb(const Setting& from, size_t steps) {
    return evolve(from, steps, 0);
}

Trial Climber::bet(const Setting& from, size_t steps, std::span<const Odds> odds, double to_beat) {
    bet_ = {odds, to_beat};
    Trial best = climb(from, steps);
    bet_.reset();
    return best;
}

// The edge of a limit is a sharp ridge, along which mutation hardly moves. So limits are soft until the last stretch,
// with prices that rise while they are broken: an augmented Lagrangian.
Trial Climber::travel(const Setting& from, double heat) {
    constexpr size_t stretches = 12;
    if (task_.genome.genes().empty()) return assess(from);
    const size_t steps = 10 * std::clamp<size_t>(task_.genome.genes().size(), 4, 100);
    prices_.resize(judge_.goal.limits.size());
    Setting place = from;
    soft_ = true;
    for (size_t stretch = 0; stretch < stretches && task_.yield(); ++stretch) {
        place = evolve(place, steps, heat * std::pow(0.6, stretch)).setting;
        const std::vector<Figure>& figures = forecast_.predict(place);
        for (size_t limit = 0; limit < prices_.size(); ++limit)
            prices_[limit] = std::clamp(prices_[limit] + (stiffness * judge_.strain(limit, figures) / 2), 0.0,
                                        judge_.penalties[limit]);
    }
    soft_ = false;
    // A soft limit may have lured it away from a start that was better.
    const Trial arrived = climb(place, 3 * steps);
    return arrived.score.meets ? arrived
                               : std::ranges::min(arrived, climb(from, 3 * steps), {},
                                                  [](const Trial& trial) { return trial.score.total; });
}

}  // namespace decant
