// What aggregates share for the error that missing values cause. It depends on the signal, not on the noise.
#pragma once

#include "cleaning/aggregates/aggregate.h"
#include "cleaning/kernels/moments.h"

namespace decant {

// The variance of the true values in the window. Call it for every window, since it learns from each.
double signal_spread(const Moments& moments, const Evidence& evidence);

// What the variance of the values is multiplied by, to give that of their mean's distance from the complete mean.
inline double missing_share(const Evidence& evidence) {
    const double present = evidence.tally.present;
    return (1 / present) - (1 / (present + evidence.missing));
}

// Adds the error of a mean that lacks values, to the part of the estimate where it belongs.
void add_gaps(Estimate& estimate, double variance, const Evidence& evidence);

// The ends of a window's values, and the steps from each to the next.
class Steps {
public:
    void add(Time time, double value) { merge({time, value}); }
    void merge(const Steps& later);

    // The mean square of the true signal's change in a second. Call it for every window.
    [[nodiscard]] double squared_speed(const Evidence& evidence) const;
    // The time from the first reading that should have come to the first that did, and the same at the end.
    [[nodiscard]] double missed_before_s(const Evidence& evidence) const;
    [[nodiscard]] double missed_after_s(const Evidence& evidence) const;

    Steps() = default;
    void persist(Archive& archive) {
        archive(1, first_time_, 2, last_time_, 3, first_, 4, last_, 5, count_, 6, squares_, 7, gap_squares_);
    }

private:
    Steps(Time time, double value) : first_time_(time), last_time_(time), first_(value), last_(value) {}
    void add_step(Duration gap, double change);

    Time first_time_ = max_time;
    Time last_time_ = min_time;
    double first_ = 0;
    double last_ = 0;
    double count_ = 0;
    double squares_ = 0;
    double gap_squares_ = 0;
};

// The whole periods in a gap, in seconds.
double whole_periods_s(Duration gap, const WindowFacts& facts);

}  // namespace decant
