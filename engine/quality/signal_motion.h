// Learns how one sensor's true signal moves between its readings: the error of filling a gap, or of an old value.
#pragma once

#include "engine/data/signal_kind.h"
#include "engine/data/time.h"
#include "engine/quality/excess.h"
#include "engine/quality/fill_errors.h"
#include "engine/quality/level.h"

namespace decant {

class SignalMotion {
public:
    // Values come in order of time. Two that are closer than the period say less of the slope, and more of their noise.
    void observe(Time time, const Measurement& measurement, const Colour& colour, double period_s = 0,
                 FillErrors::Auditor auditor = {});
    // What to observe for this value: for an angle, the same direction within half a turn of the last.
    [[nodiscard]] Measurement continued(Measurement measurement, SignalKind kind) const {
        if (kind == SignalKind::angle) measurement.value = value_ + turn_between(value_, measurement.value);
        return measurement;
    }

    // The variance of the signal about the straight line between the last two values, at this share of the way.
    [[nodiscard]] double between(double share) const { return 4 * share * (1 - share) * midway_; }
    // The variance of the signal within a stretch of time.
    [[nodiscard]] double spread_over(double seconds) const { return squared_slope_.assured() * seconds * seconds / 12; }
    // Widens the errors of the last value, for a use so much later.
    void age(Measurement& measurement, double seconds, const Level& level) const;
    void persist(Archive& archive) {
        archive(1, time_, 2, value_, 3, variance_, 4, gap_s_, 5, slope_, 6, jump_, 7, midway_, 8, steps_, 9,
                mean_gap_s_, 10, mean_slope_, 11, drift_, 12, squared_slope_, 13, squared_curvature_, 14, past_);
    }

private:
    void observe_bend(double gap_s, double change, const Measurement& measurement, double unshared);
    // The part of the squared slope that keeps one direction.
    [[nodiscard]] double steady_part() const;

    Time time_ = min_time;
    double value_ = 0;
    double variance_ = 0;
    double gap_s_ = 0;
    double slope_ = 0;
    double jump_ = 0;  // Squared: how far the last change was from any that could be expected.
    double midway_ = 0;
    double steps_ = 0;
    double mean_gap_s_ = 0;
    double mean_slope_ = 0;
    double drift_ = 0;  // The mean slope of many more steps.
    ExcessVariance squared_slope_;
    ExcessVariance squared_curvature_;
    FillErrors past_;
};

// The straight line from `from` to `to`, at this share of the way. It counts as not measured.
Measurement interpolate(const Measurement& from, const Measurement& to, double share, const Colour& colour,
                        const SignalMotion& motion);

}  // namespace decant
