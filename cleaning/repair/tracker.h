// Follows one sensor's good readings, and says what the next should be.
//
// It runs a few Kalman filters side by side, from a random walk to a smooth curve under noise, and goes by the one that
// has lately predicted best. So it needs no parameters.
#pragma once

#include <array>
#include <optional>

#include "cleaning/kernels/resolution.h"
#include "cleaning/kernels/track.h"
#include "engine/quality/level.h"

namespace decant {

// A prediction of a reading that has not been seen.
struct Guess {
    double value = null_real;
    double variance = unknown;

    [[nodiscard]] double sigmas_to(double reading) const { return std::abs(reading - value) / std::sqrt(variance); }
};

class Tracker {
public:
    // A surprise of so many standard deviations is a step.
    static constexpr double step_sigmas = 5;

    // `noise` is the variance that the reading is known to have, or 0.
    void learn(Reading reading, double noise);
    // Learns the usual gap between rows. Call it for every row, good or not.
    void keep_time(Time time);

    // Call it for every two readings running, good or not: a sensor's least change may look like an outlier at first.
    void see_change(double before, double after, double creep) { resolution_.observe(before, after, creep); }

    [[nodiscard]] double resolution() const { return resolution_.near(last_.value); }
    [[nodiscard]] double readings() const { return readings_; }
    [[nodiscard]] Reading last() const { return last_; }
    [[nodiscard]] double steps(Time from, Time to) const;
    // True if no long gap lies between the last good reading and `time`.
    [[nodiscard]] bool is_fresh_at(Time time) const;
    // The floor on a standard deviation, so that a change of one digit is never an outlier.
    [[nodiscard]] double least_sigma(double near) const;

    // `expect`, `track`, `motion` and `scale` need two readings.
    [[nodiscard]] Guess expect(Time time) const;
    [[nodiscard]] const Track& track() const { return filters_.at(best_).track; }
    [[nodiscard]] const Motion& motion() const;
    // The variance that 1 stands for in the track.
    [[nodiscard]] double scale() const;
    // The degrees of freedom of the Student distribution that the surprises have.
    [[nodiscard]] double tail_freedom() const;

    // For a time before the next good reading, if there is one. The variance allows for long tails and few readings.
    [[nodiscard]] Guess fill(Time time, std::optional<Reading> next, const Level& level) const;
    void persist(Archive& archive) {
        archive(1, filters_, 2, best_, 3, last_, 4, last_row_, 5, usual_gap_ns_, 6, readings_, 7, noise_, 8, kurtosis_,
                9, quiet_run_, 10, resolution_);
    }

private:
    struct Filter {
        Track track;
        double scale = 0;
        double miss = 0;  // The filter's mean absolute error.

        void persist(Archive& archive) { archive(1, track, 2, scale, 3, miss); }
    };
    static constexpr size_t filter_count = 5;

    void learn_scales(Reading reading, double steps);

    std::array<Filter, filter_count> filters_{};
    size_t best_ = 0;
    Reading last_{min_time, 0};
    Time last_row_ = min_time;
    double usual_gap_ns_ = 0;
    double readings_ = 0;
    double noise_ = 0;
    double kurtosis_ = 5;
    double quiet_run_ = 0;
    Resolution resolution_;
};

}  // namespace decant
