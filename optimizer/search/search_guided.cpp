// The default search. It evolves on the forecast, where a child costs microseconds, and replays only the winners. Each
// replay corrects the forecast.
#include <cmath>

#include "optimizer/search/climber.h"

namespace decant {
namespace {

class GuidedSearch {
public:
    GuidedSearch(Trials& trials, const Setting& start, Rng& chance)
        : trials_(trials),
          rng_(chance),
          climber_(trials.task(), chance),
          odds_(trials.task().judge.goal.limits.size()),
          parent_(&test(start)) {}

    void run() {
        const size_t leaps = std::clamp<size_t>(trials_.budget() / 8, 3, 12);
        Setting guess = parent_->setting;
        for (size_t leap = 0; leap < leaps && !trials_.is_spent(); ++leap) {
            guess = climber_.travel(guess, heat).setting;
            offer(guess);
        }
        if (trials_.task().judge.goal.objectives.pareto) spread();
        size_t next_leap = 0;
        const size_t most_misses = misses_per_gene * trials_.task().genome.genes().size();
        // Long enough to learn the odds, and to look elsewhere.
        const bool is_long = trials_.budget() >= 100;
        for (size_t misses = 0; misses < most_misses && !trials_.is_spent();) {
            if (is_long && trials_.used() >= next_leap) {
                explore();
                next_leap = trials_.used() + (trials_.used() / (parent_->score.meets_safely ? 8 : 2));
            }
            const bool may_bet = is_long && parent_->score.meets_safely && misses < most_failed_bets;
            const bool found = may_bet ? bet() : polish(misses);
            misses = found ? 0 : misses + 1;
        }
    }

private:
    static constexpr size_t misses_per_gene = 50;
    static constexpr size_t most_failed_bets = 5;
    static constexpr size_t generation = 5;
    static constexpr double heat = 0.02;
    // Against a parent that keeps the limits, only a clear saving is worth a replay.
    static constexpr double least_saving = 0.005;

    const Trial& test(const Setting& setting) {
        const Trial& trial = trials_.run(setting);
        climber_.forecast().learn(setting, trials_.outcome());
        climber_.forecast().anchor(setting, trial.figures);
        return trial;
    }

    const Trial& offer(const Setting& child) {
        const Trial& trial = test(child);
        if (trial.score.total <= parent_->score.total) parent_ = &trial;
        if (++children_ % generation == 0 && trials_.next_generation()) parent_ = &test(parent_->setting);
        return trial;
    }

    // False if it found no child that is new and might be better.
    bool polish(size_t misses) {
        climber_.forecast().anchor(parent_->setting, parent_->figures);
        const size_t genes = trials_.task().genome.genes().size();
        const size_t steps = rng_.below(3) * std::max<size_t>(genes, 3) / 6;
        const Trial child = climber_.climb(climber_.child_of(parent_->setting), steps);
        const double doubt = std::max(0.003, 0.01 / static_cast<double>(genes)) * static_cast<double>(1 + misses);
        if (trials_.has_run(child.setting) || child.score.total > parent_->score.total + doubt) return false;
        if (parent_->score.meets_safely && child.score.cost > parent_->score.cost - least_saving) return false;
        offer(child.setting);
        return true;
    }

    // A parent has won partly by luck, so its children are seldom as good as the forecast says. This allows for that.
    // False if it found no child that is new and worth a replay, or one that gave no rows.
    bool bet() {
        if (!trials_.yield()) return false;
        climber_.forecast().anchor(parent_->setting, parent_->figures);
        const size_t steps = 5 * (1 + rng_.below(4)) * std::min<size_t>(trials_.task().genome.genes().size(), 100);
        const double to_beat = parent_->score.cost;
        const Trial child = climber_.bet(climber_.child_of(parent_->setting), steps, odds_, to_beat);
        constexpr double least_expected_saving = 1e-6;
        if (trials_.has_run(child.setting) || child.score.cost > to_beat - least_saving ||
            std::exp(-child.score.total) < least_expected_saving)
            return false;
        const std::vector<Figure> expected = climber_.forecast().predict(child.setting);
        const Trial& real = offer(child.setting);
        if (real.figures.empty()) return false;
        const Judge& judge = trials_.task().judge;
        for (size_t limit = 0; limit < odds_.size(); ++limit) {
            const double miss = judge.strain(limit, real.figures) - judge.strain(limit, expected);
            odds_[limit].add(miss);
            if (&real == parent_) odds_[limit].rebase(miss);
        }
        return true;
    }

    // From far away. Until the limits are kept, some more steps mend what the forecast got wrong there.
    void explore() {
        climber_.forecast().anchor(parent_->setting, parent_->figures);
        const Trial far = climber_.travel(parent_->setting, heat);
        constexpr double doubt = 0.03;
        if (parent_->score.meets_safely && far.score.total > parent_->score.total + doubt) return;
        const Trial* scout = &offer(far.setting);
        const int mends = parent_->score.meets_safely ? 0 : 6;
        for (int step = 0; step < mends && !trials_.is_spent() && scout != parent_; ++step) {
            climber_.forecast().anchor(scout->setting, scout->figures);
            const Trial& next = offer(climber_.climb(scout->setting, 2 * trials_.task().genome.genes().size()).setting);
            if (next.score.total < scout->score.total) scout = &next;
        }
    }

    // Along the front: each objective alone, and then mixtures of them all.
    void spread() {
        std::vector<Objective>& objectives = climber_.judge().goal.objectives.terms;
        const std::vector<Objective> asked = objectives;
        for (size_t turn = 0; trials_.used() < trials_.budget() * 7 / 8 && !trials_.is_spent(); ++turn) {
            for (size_t i = 0; i < asked.size(); ++i) {
                objectives[i].weight = std::exp(1.5 * rng_.normal());
                if (turn < asked.size()) objectives[i].weight = i == turn ? 1 : 1e-6;
            }
            // A second time, with the forecast made good at the first.
            const Setting first = climber_.travel(parent_->setting, 0).setting;
            if (!test(first).score.meets) test(climber_.travel(first, 0).setting);
            test(random_setting(trials_.task().genome, rng_));
        }
        objectives = asked;
    }

    Trials& trials_;
    Rng& rng_;
    Climber climber_;
    std::vector<Odds> odds_;  // By limit.
    const Trial* parent_;
    size_t children_ = 0;
};

}  // namespace

void search_guided(Trials& trials, const Setting& start, Rng& chance) {
    GuidedSearch(trials, start, chance).run();
}

Trial guess_best(const Task& task, const Trial& known, const Replayed& outcome, Rng& chance) {
    Task unbounded = task;
    unbounded.room_s = unknown;
    Climber climber(unbounded, chance);
    climber.forecast().learn(known.setting, outcome);
    climber.forecast().anchor(known.setting, known.figures);
    Trial best = climber.travel(task.genome.settle(known.setting.values), 0);
    best.figures = climber.forecast().predict(best.setting);
    return best;
}

}  // namespace decant
