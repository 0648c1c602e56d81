// How rough a sensor's readings are at each time scale: the Hadamard variances of means of 1, 2, 4, ... readings.
//
// On each rung a mean is compared with the straight line through the two before it, so level and trend do not count.
// White noise gives the same mean square on every rung. Correlated noise gives more on the higher ones, and a signal
// that bends gives far more.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

#include "engine/state/archive.h"

namespace decant {

// The combination of three values that is zero on any straight line, squared, and scaled to the variance of one value.
inline double squared_bend(double first_gap, double first_change, double second_gap, double second_change) {
    if (first_gap == 0 && second_gap == 0) first_gap = second_gap = 1;
    const double both = first_gap + second_gap;
    const double bend = (first_gap * second_change) - (second_gap * first_change);
    return bend * bend / ((first_gap * first_gap) + (second_gap * second_gap) + (both * both));
}

class Ladder {
public:
    static constexpr size_t rungs = 9;

    // Takes the step from one reading to the next, and its `squared_bend`. Squares are learned as multiples of `unit`,
    // the present variance from reading to reading, so that noise which grows louder keeps its shape.
    void climb(double gap, double change, double square, double unit, const auto& watch) {
        Step step{static_cast<float>(gap), static_cast<float>(change)};
        // What the signal did in an outage is no noise.
        const float eight_gaps = above_[2].last.gap;
        if (step.gap > (outage / 8) * eight_gaps && eight_gaps > 0) [[unlikely]]
            step.change = spoilt;
        uint32_t count = ++steps_;
        // Two steps make one of the rung above. Neighbouring squares say much the same, so every second is left out.
        for (size_t rung = 0; (count & 1U) == 0; count >>= 1U) {
            if (square >= 0) [[likely]] {
                watch(rung, square);
                if (!learn(rung, square / unit)) step.change = spoilt;
            }
            if (++rung == rungs) return;
            Rung& above = above_[rung - 1];
            const Step half{step.gap / 2, step.change / 2};
            step = {above.coming.gap + half.gap, above.coming.change + half.change};
            if ((count & 2U) == 0)
                square = (1U << rung) * squared_bend(above.last.gap, above.last.change, step.gap, step.change);
            above = {step, half};
        }
        if (const auto rung = static_cast<size_t>(std::countr_zero(steps_)); rung < above_.size())
            above_[rung].coming = {above_[rung].coming.gap + step.gap, above_[rung].coming.change + step.change};
    }

    [[nodiscard]] uint32_t steps() const { return steps_; }
    [[nodiscard]] double mean_square(size_t rung) const { return mean_squares_.at(rung); }
    // The squares behind that mean.
    [[nodiscard]] double weight(size_t rung) const { return weights_.at(rung); }

    void persist(Archive& archive) { archive(1, above_, 2, mean_squares_, 3, weights_, 4, steps_); }

private:
    // It spoils every mean above that it is part of, and those are left out.
    static constexpr float spoilt = std::numeric_limits<float>::quiet_NaN();
    static constexpr uint32_t memory_in_readings = 8192;
    static constexpr uint32_t least_memory = 64;
    static constexpr uint32_t settled_weight = 6;
    static constexpr float outage = 6;  // In usual gaps.
    // Ratios of variances.
    static constexpr double clip = 5;
    static constexpr double jump = 14;

    // From one mean to the next. Differences keep their digits in a float, where the means would not.
    struct Step {
        float gap = 0;
        float change = spoilt;

        void persist(Archive& archive) { archive(1, gap, 2, change); }
    };
    struct Rung {
        Step last;
        Step coming;  // So much of its next step is known.

        void persist(Archive& archive) { archive(1, last, 2, coming); }
    };

    // False for a spike or a step, which is no noise at this scale or any longer one.
    bool learn(size_t number, double ratio) {
        constexpr double largest = 1e30;
        // Readings that have never differed have no unit, and say nothing.
        if (!(ratio < largest)) return false;
        float& mean = mean_squares_[number];
        uint16_t& weight = weights_[number];
        // A rung is at least as rough as the unit, whatever few squares have said.
        const double usual = std::max(1.0F, mean);
        const bool is_settled = weight >= settled_weight;
        if (weight < std::max(memory_in_readings >> (number + 1), least_memory)) ++weight;
        mean += (static_cast<float>(is_settled ? std::min(ratio, clip * usual) : ratio) - mean) / weight;
        return !is_settled || ratio <= jump * usual;
    }

    uint32_t steps_ = 0;
    std::array<uint16_t, rungs> weights_{};
    std::array<float, rungs> mean_squares_{};
    std::array<Rung, rungs - 1> above_{};  // The rungs above the lowest.
};

}  // namespace decant
