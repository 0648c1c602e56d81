// The default search. It evolves on the forecast, where a child costs microseconds, and replays only the winners. Each
// replay corrects the forecast.
#include <cmath>

#include "optimizer/search/surrogate_optimizer.h"

namespace decant {
namespace {

class GuidedSearch {
public:
    GuidedSearch(Trials& trials, const Setting& start, Rng& rng)
        : trials_(trials),
          rng_(rng),
          surrogate_(trials.context(), rng),
          residuals_(trials.context().scorer.goal.limits.size()),
          parent_(&test(start)) {}

    void run() {
        const size_t restarts = std::clamp<size_t>(trials_.budget() / 8, 3, 12);
        Setting guess = parent_->setting;
        for (size_t restart = 0; restart < restarts && !trials_.is_spent(); ++restart) {
            guess = surrogate_.anneal(guess, temperature).setting;
            offer(guess);
        }
        if (trials_.context().scorer.goal.objectives.pareto) sweep_front();
        size_t next_restart = 0;
        const size_t most_misses = misses_per_gene * trials_.context().genome.genes().size();
        // Enough replays to learn the forecast's residuals, and to restart elsewhere.
        const bool is_long = trials_.budget() >= 100;
        for (size_t misses = 0; misses < most_misses && !trials_.is_spent();) {
            if (is_long && trials_.used() >= next_restart) {
                explore();
                next_restart = trials_.used() + (trials_.used() / (parent_->score.meets_safely ? 8 : 2));
            }
            const bool may_maximize = is_long && parent_->score.meets_safely && misses < most_failed_acquisitions;
            const bool found = may_maximize ? maximize_improvement() : local_search(misses);
            misses = found ? 0 : misses + 1;
        }
    }

private:
    static constexpr size_t misses_per_gene = 50;          // Fruitless children in a row, after which it stops.
    static constexpr size_t most_failed_acquisitions = 5;  // After so many in a row, it falls back on local search.
    static constexpr size_t generation = 5;                // Children on one partition, before it moves to the next.
    static constexpr double temperature = 0.02;  // At first, annealing readily takes a child that costs 2% more.
    // Against a parent that keeps the limits, only a clear saving is worth a replay.
    static constexpr double least_saving = 0.005;

    const Trial& test(const Setting& setting) {
        const Trial& trial = trials_.run(setting);
        surrogate_.forecast().learn(setting, trials_.outcome());
        surrogate_.forecast().anchor(setting, trial.figures);
        return trial;
    }

    const Trial& offer(const Setting& child) {
        const Trial& trial = test(child);
        if (trial.score.total <= parent_->score.total) parent_ = &trial;
        if (++children_ % generation == 0 && trials_.next_generation()) parent_ = &test(parent_->setting);
        return trial;
    }

    // False if it found no child that is new and might be better.
    bool local_search(size_t misses) {
        surrogate_.forecast().anchor(parent_->setting, parent_->figures);
        const size_t genes = trials_.context().genome.genes().size();
        const size_t steps = rng_.below(3) * std::max<size_t>(genes, 3) / 6;
        const Trial child = surrogate_.climb(surrogate_.child_of(parent_->setting), steps);
        const double tolerance = std::max(0.003, 0.01 / static_cast<double>(genes)) * static_cast<double>(1 + misses);
        if (trials_.has_run(child.setting) || child.score.total > parent_->score.total + tolerance) return false;
        if (parent_->score.meets_safely && child.score.cost > parent_->score.cost - least_saving) return false;
        offer(child.setting);
        return true;
    }

    // A parent has won partly by luck, so its children are seldom as good as the forecast says. This allows for that.
    // False if it found no child that is new and worth a replay, or one that gave no rows.
    bool maximize_improvement() {
        if (!trials_.yield()) return false;
        surrogate_.forecast().anchor(parent_->setting, parent_->figures);
        const size_t steps = 5 * (1 + rng_.below(4)) * std::min<size_t>(trials_.context().genome.genes().size(), 100);
        const double to_beat = parent_->score.cost;
        const Trial child =
            surrogate_.maximize_improvement(surrogate_.child_of(parent_->setting), steps, residuals_, to_beat);
        constexpr double least_expected_saving = 1e-6;
        if (trials_.has_run(child.setting) || child.score.cost > to_beat - least_saving ||
            std::exp(-child.score.total) < least_expected_saving)
            return false;
        const std::vector<Figure> expected = surrogate_.forecast().predict(child.setting);
        const Trial& real = offer(child.setting);
        if (real.figures.empty()) return false;
        const Scorer& scorer = trials_.context().scorer;
        for (size_t limit = 0; limit < residuals_.size(); ++limit) {
            const double residual =
                scorer.excess_with_margin(limit, real.figures) - scorer.excess_with_margin(limit, expected);
            residuals_[limit].add(residual);
            if (&real == parent_) residuals_[limit].rebase(residual);
        }
        return true;
    }

    // A restart by annealing. Until the limits are kept, some more replays correct the forecast at the new place.
    void explore() {
        surrogate_.forecast().anchor(parent_->setting, parent_->figures);
        const Trial far = surrogate_.anneal(parent_->setting, temperature);
        constexpr double tolerance = 0.03;
        if (parent_->score.meets_safely && far.score.total > parent_->score.total + tolerance) return;
        const Trial* candidate = &offer(far.setting);
        const int repairs = parent_->score.meets_safely ? 0 : 6;
        for (int step = 0; step < repairs && !trials_.is_spent() && candidate != parent_; ++step) {
            surrogate_.forecast().anchor(candidate->setting, candidate->figures);
            const Trial& next =
                offer(surrogate_.climb(candidate->setting, 2 * trials_.context().genome.genes().size()).setting);
            if (next.score.total < candidate->score.total) candidate = &next;
        }
    }

    // Scalarises the objectives: each alone, and then with random weights.
    void sweep_front() {
        std::vector<Objective>& objectives = surrogate_.scorer().goal.objectives.terms;
        const std::vector<Objective> asked = objectives;
        for (size_t turn = 0; trials_.used() < trials_.budget() * 7 / 8 && !trials_.is_spent(); ++turn) {
            for (size_t i = 0; i < asked.size(); ++i) {
                objectives[i].weight = std::exp(1.5 * rng_.normal());
                if (turn < asked.size()) objectives[i].weight = i == turn ? 1 : 1e-6;
            }
            // If the first try breaks a limit, its replay has corrected the forecast for a second.
            const Setting first = surrogate_.anneal(parent_->setting, 0).setting;
            if (!test(first).score.meets) test(surrogate_.anneal(first, 0).setting);
            test(random_setting(trials_.context().genome, rng_));
        }
        objectives = asked;
    }

    Trials& trials_;
    Rng& rng_;
    SurrogateOptimizer surrogate_;
    std::vector<ResidualModel> residuals_;  // By limit.
    const Trial* parent_;
    size_t children_ = 0;
};

}  // namespace

void search_guided(Trials& trials, const Setting& start, Rng& rng) {
    GuidedSearch(trials, start, rng).run();
}

Trial best_by_forecast(const SearchContext& context, const Trial& known, const ReplayResult& outcome, Rng& rng) {
    SearchContext unbounded = context;
    unbounded.room_s = unknown;
    SurrogateOptimizer surrogate(unbounded, rng);
    surrogate.forecast().learn(known.setting, outcome);
    surrogate.forecast().anchor(known.setting, known.figures);
    Trial best = surrogate.anneal(context.genome.settle(known.setting.values), 0);
    best.figures = surrogate.forecast().predict(best.setting);
    return best;
}

}  // namespace decant
