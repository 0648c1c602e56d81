// A volume for an hour or a day is a total as well as a rate: what was overspent is saved in the time that is left.
#pragma once

#include <algorithm>
#include <cmath>

#include "engine/plan/goal.h"

namespace decant {

class Budget {
public:
    // `values` have left the query so far. `sensors` report now; 0 unless silent ones may send a backlog.
    void update(const Limit& limit, Time now, double values, double sensors) {
        constexpr double reserve = 0.03;      // The share held back for what comes too late to be made up for.
        constexpr double least_share = 0.25;  // Saving never asks for less than this share of the limit's rate.
        if (limit.term.aspect != Aspect::volume || limit.per < hour || limit.value <= 0) return;
        const Time start = floor_to(now, limit.per);
        if (start_ == min_time || floor_to(start_, limit.per) != start) {
            start_ = now;
            values_before_ = values;
            most_sensors_ = 0;
        }
        most_sensors_ = std::max(most_sensors_, sensors);

        const Time end = start + limit.per;
        const double allowed_s = (1 - reserve) * to_seconds(end - start_);
        const double left_s = allowed_s - ((values - values_before_) / limit.value);
        const double share = std::min(1.0, left_s / to_seconds(end - now));
        const double reporting = most_sensors_ > 0 ? std::max(0.5, sensors / most_sensors_) : 1;
        saving_ = -std::log(std::max(least_share, share * reporting));
    }

    // How far under the limit the rate must stay, as a logarithm of their ratio.
    [[nodiscard]] double saving() const { return saving_; }

private:
    Time start_ = min_time;  // When the hour or the day began, or was first seen.
    double values_before_ = 0;
    double most_sensors_ = 0;
    double saving_ = 0;
};

}  // namespace decant
