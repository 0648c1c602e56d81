// The default search. It evolves on the forecast, where a child costs microseconds, and replays only the winners. Each
// replay corrects the forecast.
#include <cmath>

#include "optimizer/forecast.h"
#include "optimizer/moves.h"

namespace decant {
namespace {

// Evolution on the forecast.
class Climber {
public:
    Climber(const Task& task, Chance& chance)
        : task_(task), judge_(task.judge), chance_(chance), forecast_(task.genome, task.judge.goal) {}

    Forecast& forecast() { return forecast_; }
    Judge& judge() { return judge_; }

    // Enough to cross the whole space.
    [[nodiscard]] size_t long_climb() const {
        const size_t genes = task_.genome.genes().size();
        return std::min<size_t>(12'000, 150 * genes);
    }

    Trial assess(Setting setting) {
        Trial trial{std::move(setting)};
        const double beyond = overreach(trial.setting, task_.room_s);
        trial.score.total = Score::hopeless * (1 + beyond);
        if (beyond == 0) trial.score = judge_.score(trial.setting, forecast_.predict(trial.setting));
        return trial;
    }

    Setting child_of(const Setting& parent, double widest) {
        std::vector<double> genes = task_.genome.encode(parent.values);
        mutate_genes(genes, task_.genome, widest, chance_);
        return task_.genome.decode(genes);
    }

    // With `heat`, it takes worse children at first, and so gets out of local optima.
    Trial climb(const Setting& from, size_t steps, double heat = 0) {
        constexpr size_t steps_to_a_breath = 500;
        Trial parent = assess(from);
        Trial best = parent;
        std::vector<double> genes = task_.genome.encode(from.values);
        for (size_t step = 1; step <= steps && (step % steps_to_a_breath != 0 || task_.breathe()); ++step) {
            std::vector<double> changed = genes;
            mutate_genes(changed, task_.genome, 2, chance_);
            Trial child = assess(task_.genome.decode(changed));
            const double temperature = heat * std::pow(0.01, static_cast<double>(step) / static_cast<double>(steps));
            if (child.score.total > parent.score.total - (temperature * std::log(1 - chance_.uniform()))) continue;
            parent = std::move(child);
            genes = task_.genome.encode(parent.setting.values);
            if (parent.score.total <= best.score.total) best = parent;
        }
        return best;
    }

private:
    const Task& task_;
    Judge judge_;
    Chance& chance_;
    Forecast forecast_;
};

class GuidedSearch {
public:
    GuidedSearch(Trials& trials, const Setting& start, Chance& chance)
        : trials_(trials), chance_(chance), climber_(trials.task(), chance), parent_(&test(start)) {}

    void run() {
        const size_t leaps = std::clamp<size_t>(trials_.budget() / 8, 3, 12);
        Setting guess = parent_->setting;
        for (size_t leap = 0; leap < leaps && !trials_.is_spent(); ++leap) {
            guess = climber_.climb(guess, climber_.long_climb(), leap < leaps / 2 ? 0.02 : 0).setting;
            offer(guess);
        }
        if (trials_.task().judge.goal.objectives.pareto) spread();
        for (size_t misses = 0; misses < most_misses && !trials_.is_spent();) misses = polish() ? 0 : misses + 1;
    }

private:
    static constexpr size_t most_misses = 200;
    static constexpr size_t generation = 5;

    const Trial& test(const Setting& setting) {
        const Trial& trial = trials_.run(setting);
        climber_.forecast().learn(setting, trials_.outcome());
        climber_.forecast().anchor(setting, trial.figures);
        return trial;
    }

    void offer(const Setting& child) {
        const Trial& trial = test(child);
        if (trial.score.total <= parent_->score.total) parent_ = &trial;
        if (++children_ % generation == 0 && trials_.next_generation()) parent_ = &test(parent_->setting);
    }

    // False if it found no child that is new and might be better.
    bool polish() {
        climber_.forecast().anchor(parent_->setting, parent_->figures);
        const size_t steps = chance_.below(3) * trials_.task().genome.genes().size();
        const Trial child = climber_.climb(climber_.child_of(parent_->setting, 1), steps);
        constexpr double doubt = 0.01;
        if (trials_.has_run(child.setting) || child.score.total > parent_->score.total + doubt) return false;
        offer(child.setting);
        return true;
    }

    // Along the front: each objective alone, and then mixtures of them all.
    void spread() {
        std::vector<Objective>& objectives = climber_.judge().goal.objectives.terms;
        const std::vector<Objective> asked = objectives;
        for (size_t turn = 0; trials_.used() < trials_.budget() * 7 / 8 && !trials_.is_spent(); ++turn) {
            for (size_t i = 0; i < asked.size(); ++i) {
                objectives[i].weight = std::exp(1.5 * chance_.normal());
                if (turn < asked.size()) objectives[i].weight = i == turn ? 1 : 1e-6;
            }
            // A second time, with the forecast made good at the first.
            const Setting first = climber_.climb(parent_->setting, climber_.long_climb() / 2).setting;
            if (!test(first).score.meets) test(climber_.climb(first, climber_.long_climb() / 2).setting);
            test(random_setting(trials_.task().genome, chance_));
        }
        objectives = asked;
    }

    Trials& trials_;
    Chance& chance_;
    Climber climber_;
    const Trial* parent_;
    size_t children_ = 0;
};

}  // namespace

void search_guided(Trials& trials, const Setting& start, Chance& chance) {
    GuidedSearch(trials, start, chance).run();
}

Trial guess_best(const Task& task, const Trial& known, const Replayed& outcome, Chance& chance) {
    Task unbounded = task;
    unbounded.room_s = unknown;
    Climber climber(unbounded, chance);
    climber.forecast().learn(known.setting, outcome);
    climber.forecast().anchor(known.setting, known.figures);
    Trial best =
        climber.climb(task.genome.settle(known.setting.values), task.genome.genes().empty() ? 0 : climber.long_climb());
    best.figures = climber.forecast().predict(best.setting);
    return best;
}

}  // namespace decant
