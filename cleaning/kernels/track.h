// A Kalman filter for a level and its slope. Time counts in usual steps, and variances have no unit.
#pragma once

#include <algorithm>

#include "engine/data/time.h"
#include "engine/state/archive.h"

namespace decant {

struct Reading {
    Time time;
    double value;

    void persist(Archive& archive) { archive(1, time, 2, value); }
};

struct Motion {
    double noise;
    double walk;  // The variance that the level gains in a step.
    double bend;  // The variance that the slope gains in a step.
};

struct Track {
    double level = 0;
    double slope = 0;
    double level_variance = 0;
    double covariance = 0;
    double slope_variance = 0;

    static Track starting_at(double value, const Motion& motion) {
        return {.level = value,
                .level_variance = motion.noise,
                .slope_variance = motion.bend > 0 ? motion.noise + motion.walk + motion.bend : 0};
    }

    [[nodiscard]] Track after(double steps, const Motion& motion) const {
        const double bent = motion.bend * steps;
        return {level + (slope * steps), slope,
                level_variance + (steps * ((2 * covariance) + (steps * (slope_variance + (bent / 3))) + motion.walk)),
                covariance + (steps * (slope_variance + (bent / 2))), slope_variance + bent};
    }

    // The variance of the next reading about `level`.
    [[nodiscard]] double spread(const Motion& motion) const { return level_variance + motion.noise; }

    void correct(double value, const Motion& motion) {
        const double weight = 1 / spread(motion);
        const double surprise = (value - level) * weight;
        level += level_variance * surprise;
        slope += covariance * surprise;
        slope_variance = std::max(0.0, slope_variance - (covariance * covariance * weight));
        covariance *= motion.noise * weight;
        level_variance *= motion.noise * weight;
    }

    // The level has stepped, which says nothing of the slope.
    void jump_to(double value, const Motion& motion) {
        level = value;
        level_variance = motion.noise;
        covariance = 0;
    }
    void persist(Archive& archive) { archive(1, level, 2, slope, 3, level_variance, 4, covariance, 5, slope_variance); }
};

}  // namespace decant
