// Learns the variance of one sensor's random error from its readings.
//
// Each reading is compared with the straight line through the two before it, so level and trend do not count. Spikes
// and steps are left out, and a change in the noise itself starts the estimate afresh. How much more noise there is at
// longer time scales, its colour, is learned from a ladder of means.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <vector>

#include "engine/data/quality.h"
#include "engine/data/time.h"
#include "engine/quality/colour_fit.h"
#include "engine/quality/level.h"

namespace decant {

class NoiseEstimate {
public:
    static constexpr uint32_t memory = 1'000;

    // By number of residuals seen: the factor that allows for the estimate's own error.
    using Factors = std::vector<double>;
    static Factors factors_for(const Level& level);

    void learn(Time time, double value);
    // `watch(rung, square)` sees what the reading adds to the ladder.
    void learn(Time time, double value, const std::function<void(size_t, double)>& watch);
    // `unknown` until three readings have been seen, and for as long as they never differ.
    [[nodiscard]] double variance(const Factors& factors) const {
        if (weight_ == 0 || steps_ == 0) return unknown;
        const double fast = fast_variance() * factors[weight_] * tail_factor_;
        if (fit_.colour.is_white()) return fast;
        // Slow errors do not come and go with a calm or a rough hour, so they follow it only in part.
        return std::max(fast,
                        fit_.ratio * tail_factor_ * usual_ * std::max<double>(usual_, std::sqrt(fast_variance())));
    }
    [[nodiscard]] double rounding_variance() const { return squared_resolution() * (1.0 / 12); }
    [[nodiscard]] const Colour& colour() const { return fit_.colour; }
    // Noise that is smaller than the resolution does not even out the rounding. Where readings flip between two levels
    // with a share p of the upper one, their mean is within |p - 1/2| steps of the truth.
    [[nodiscard]] double squared_rounding_bias() const {
        return is_young() ? 0 : std::max(0.0, (squared_resolution() / 4) - mean_square_);
    }
    [[nodiscard]] bool is_young() const { return weight_ < settled_readings; }
    [[nodiscard]] Basis basis() const {
        if (is_young()) return Basis::young;
        return tail_factor_ > long_tail_factor ? Basis::long_tailed : Basis::settled;
    }
    [[nodiscard]] uint32_t steps() const { return ladder_.steps(); }
    [[nodiscard]] size_t quiet_rungs() const { return fit_.quiet_rungs; }
    void persist(Archive& archive) {
        archive(1, times_, 2, values_, 3, mean_square_, 4, smallest_step_, 5, tail_factor_, 6, block_sum_, 7,
                block_fourths_, 8, last_block_, 9, kurtosis_, 10, weight_, 11, steps_, 12, readings_, 13, block_size_,
                14, outliers_running_, 15, recent_, 16, ladder_, 17, fit_, 18, usual_);
    }

private:
    static constexpr uint32_t recent_size = 16;
    static constexpr uint32_t settled_readings = 64;
    static constexpr uint8_t steps_to_trust_resolution = 6;
    static constexpr double long_tail_factor = 1.05;

    void learn_from(Time time, double value, const auto& watch);
    void refit();
    // That which shows from one reading to the next. Rounding is an error too, even while the readings stand still.
    [[nodiscard]] double fast_variance() const { return std::max(mean_square_, rounding_variance()); }
    [[nodiscard]] double squared_resolution() const {
        if (steps_ == 0) return 0;
        // The first few changes may be spikes or real steps.
        return squared(steps_ < steps_to_trust_resolution ? std::min(smallest_step_, 1.0) : smallest_step_);
    }
    void absorb(double square, double per_unit);
    void watch_for_change(double ratio);
    void allow_for_tails(double kurtosis);
    void restart();

    std::array<Time, 2> times_{};
    std::array<double, 2> values_{};
    double mean_square_ = 0;
    double smallest_step_ = unknown;
    double tail_factor_ = 1;
    // Every sensor has one of these, so what needs few digits has few.
    float block_sum_ = 0;
    float block_fourths_ = 0;
    float last_block_ = 1;
    float kurtosis_ = 3;
    [[no_unique_address]] ColourFit fit_;  // The next three lie in its padding.
    uint8_t steps_ = 0;
    uint8_t readings_ = 0;  // A count of readings that wraps round once there are enough.
    uint8_t block_size_ = 0;
    uint16_t weight_ = 0;
    uint16_t outliers_running_ = 0;
    float usual_ = 0;  // The geometric mean of the fast standard deviation.
    Ladder ladder_;
    std::array<uint32_t, recent_size> recent_{};  // The upper halves of doubles, which keep their whole range.
};

}  // namespace decant
