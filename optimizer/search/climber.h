// Evolution on the forecast, where a child costs microseconds.
#pragma once

#include "optimizer/forecast/forecast.h"
#include "optimizer/forecast/odds.h"
#include "optimizer/search.h"

namespace decant {

class Climber {
public:
    // Both must outlive it.
    Climber(const Task& task, Rng& chance)
        : task_(task), judge_(task.judge), rng_(chance), forecast_(task.genome, task.judge.goal) {}

    Forecast& forecast() { return forecast_; }
    // It may be given other objectives than the task's.
    Judge& judge() { return judge_; }

    Setting child_of(const Setting& parent);
    // Takes each child that is no worse.
    Trial climb(const Setting& from, size_t steps);
    // Far enough to cross the whole space. With `heat` it takes worse children at first, and so leaves local optima.
    Trial travel(const Setting& from, double heat);
    // Towards the greatest expected saving: what a child costs less than `to_beat`, times its chance to keep the
    // limits. The total of its score is minus the logarithm of that. `odds` are by limit.
    Trial bet(const Setting& from, size_t steps, std::span<const Odds> odds, double to_beat);

private:
    struct Bet {
        std::span<const Odds> odds;
        double to_beat;
    };

    Trial assess(Setting setting);
    Trial evolve(const Setting& from, size_t steps, double heat);

    const Task& task_;
    Judge judge_;
    Rng& rng_;
    Forecast forecast_;
    std::vector<double> prices_;  // By limit, while they are soft: what a unit of strain costs.
    bool soft_ = false;
    std::optional<Bet> bet_;
};

}  // namespace decant
