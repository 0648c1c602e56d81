#include "optimizer/control/budget.h"

#include <algorithm>
#include <cmath>

namespace decant {

void Budget::update(const Limit& limit, Time now, double values, double sensors) {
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

}  // namespace decant
