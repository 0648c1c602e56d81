// Learns the variance of one sensor's random error from its readings.
//
// Each reading is compared with the straight line through the two before it, so level and trend do not count. Spikes
// and steps are left out, and a change in the noise itself starts the estimate afresh. The noise is assumed white.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "engine/data/time.h"
#include "engine/quality/level.h"
#include "engine/quality/quality.h"

namespace decant {

class NoiseEstimate {
public:
    static constexpr uint32_t memory = 1'000;

    // By number of residuals seen: the factor that allows for the estimate's own error.
    using Factors = std::vector<double>;
    static Factors factors_for(const Level& level);

    void learn(Time time, double value);
    // `unknown` until three readings have been seen, and for as long as they never differ.
    [[nodiscard]] double variance(const Factors& factors) const;
    // Noise that is smaller than the resolution does not even out the rounding.
    [[nodiscard]] double squared_rounding_bias() const;
    [[nodiscard]] bool is_young() const { return weight_ < grown_up; }

private:
    static constexpr uint32_t recent_size = 16;
    static constexpr uint32_t grown_up = 64;

    [[nodiscard]] double squared_residual(Time time, double value) const;
    [[nodiscard]] double squared_resolution() const;
    void absorb(double square);
    void watch_for_change(double ratio);
    void allow_for_tails(double kurtosis);
    void restart();

    std::array<Time, 2> times_{};
    std::array<double, 2> values_{};
    double mean_square_ = 0;
    double smallest_step_ = unknown;
    double block_sum_ = 0;
    double block_fourths_ = 0;
    double last_block_ = 1;
    double kurtosis_ = 3;
    double tail_factor_ = 1;
    std::array<double, recent_size> recent_{};
    uint64_t readings_ = 0;
    uint32_t weight_ = 0;
    uint32_t steps_ = 0;
    uint32_t block_size_ = 0;
    uint32_t outliers_running_ = 0;
};

}  // namespace decant
