// How rough a sensor's readings are at each time scale: the Hadamard variances of means of 1, 2, 4, ... readings.
//
// On each rung a mean is compared with the straight line through the two before it, so level and trend do not count.
// White noise gives the same mean square on every rung. Correlated noise gives more on the higher ones, and a signal
// that bends gives far more.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <utility>

#include "engine/state/archive.h"

namespace decant {

// The combination of three values that is zero on any straight line, squared, and scaled to the variance of one value.
inline double squared_bend(double first_gap, double first_change, double second_gap, double second_change) {
    if (first_gap == second_gap) return (second_change - first_change) * (second_change - first_change) * (1.0 / 6);
    const double both = first_gap + second_gap;
    const double bend = (first_gap * second_change) - (second_gap * first_change);
    return bend * bend / ((first_gap * first_gap) + (second_gap * second_gap) + (both * both));
}

class Ladder {
public:
    static constexpr size_t rungs = 9;

    // Takes the step from one reading to the next, and its `squared_bend`. Squares are learned as multiples of a unit,
    // the present variance from reading to reading, so that noise which grows louder keeps its shape.
    void climb(double gap, double change, double square, double per_unit, const auto& watch) {
        Step step{static_cast<float>(gap), static_cast<float>(change)};
        // What the signal did in an outage is no noise.
        const float usual_block = above_.front().last.gap;
        if (step.gap > (outage / block) * usual_block && usual_block > 0) [[unlikely]]
            step.change = spoilt;
        const uint32_t place = steps_++ % block;
        if (place % 2 == 1) watch(0, square);
        double ratio = square * per_unit;
        if (!(ratio <= jump)) [[unlikely]] {
            if (!(ratio < largest_ratio)) ratio = spoilt;
            // A jump shows in two squares running, so to look at every second halves the false alarms.
            if (place % 2 == 1 && (is_settled(0) || std::isnan(ratio))) step.change = spoilt;
        }
        lowest_ += static_cast<float>(std::min(ratio, is_settled(0) ? clip : largest_ratio));
        // Sensors are out of step with each other, so a branch on the place would mostly be mispredicted.
        pairs_[place / 2] += step.half();
        if (place + 1 < block) [[likely]]
            pairs_[(place + 1) / 2] += step.half();
        else
            finish_block(step.half(), per_unit, watch);
    }

    [[nodiscard]] uint32_t steps() const { return steps_; }
    [[nodiscard]] double mean_square(size_t rung) const { return mean_squares_.at(rung); }
    // The squares behind that mean.
    [[nodiscard]] double weight(size_t rung) const { return weights_.at(rung); }

    void persist(Archive& archive) {
        archive(1, above_, 2, mean_squares_, 3, weights_, 4, steps_, 5, pairs_, 6, quad_, 7, lowest_);
    }

private:
    // It spoils every mean above that it is part of, and those are left out.
    static constexpr float spoilt = std::numeric_limits<float>::quiet_NaN();
    // The lowest three rungs learn once in so many readings.
    static constexpr uint32_t block = 8;
    static constexpr size_t rungs_in_block = 3;
    static constexpr uint32_t memory_in_readings = 8192;
    static constexpr uint32_t least_memory = 64;
    static constexpr uint32_t settled_weight = 6;
    static constexpr float outage = 6;  // In usual gaps.
    // Ratios of variances.
    static constexpr double clip = 5;
    static constexpr double jump = 14;
    static constexpr double largest_ratio = 1e30;  // Readings that have never differed have no unit, and say nothing.

    // From one mean to the next. Differences keep their digits in a float, where the means would not.
    struct Step {
        float gap = 0;
        float change = spoilt;

        [[nodiscard]] Step half() const { return {gap / 2, change / 2}; }
        Step operator+(Step other) const { return {gap + other.gap, change + other.change}; }
        void operator+=(Step other) { *this = *this + other; }
        void persist(Archive& archive) { archive(1, gap, 2, change); }
    };
    struct Rung {
        Step last;
        Step coming;  // So much of its next step is known.

        void persist(Archive& archive) { archive(1, last, 2, coming); }
    };

    // Two steps make one of the rung above: the first, and half of those on both sides of it. Neighbouring squares say
    // much the same, so only every second step is tested.
    void finish_block(Step carried, double per_unit, const auto& watch) {
        if (!std::isnan(lowest_)) learn(0, lowest_ / block, block / 2);
        lowest_ = 0;
        test(1, pairs_[0], pairs_[1], per_unit, watch);
        test(1, pairs_[2], pairs_[3], per_unit, watch);
        const Step first = quad_ + pairs_[0] + pairs_[1].half();
        Step step = pairs_[1].half() + pairs_[2] + pairs_[3].half();
        quad_ = pairs_[3].half();
        pairs_ = {carried, {0, 0}, {0, 0}, {0, 0}};
        test(2, first, step, per_unit, watch);
        above_.front().coming += first;
        uint32_t count = steps_ / block;
        for (size_t rung = rungs_in_block; rung < rungs; ++rung, count /= 2) {
            Rung& own = above_[rung - rungs_in_block];
            step = std::exchange(own.coming, step.half()) + step.half();
            if (count % 2 == 1) {
                own.last = step;
                if (rung + 1 < rungs) above_[rung + 1 - rungs_in_block].coming += step;
                return;
            }
            test(rung, own.last, step, per_unit, watch);
        }
    }

    // A spike or a step is no noise at this scale or any longer one, and spoils `step`.
    void test(size_t rung, Step before, Step& step, double per_unit, const auto& watch) {
        const double square = (1U << rung) * squared_bend(before.gap, before.change, step.gap, step.change);
        if (std::isnan(square)) return;
        watch(rung, square);
        const double ratio = square * per_unit;
        // A rung is at least as rough as the unit, whatever few squares have said.
        const double usual = is_settled(rung) ? std::max(1.0F, mean_squares_[rung]) : largest_ratio;
        if (!(ratio <= jump * usual)) step.change = spoilt;
        if (ratio < largest_ratio) learn(rung, std::min(ratio, clip * usual), 1);
    }

    [[nodiscard]] bool is_settled(size_t rung) const { return weights_[rung] >= settled_weight; }

    void learn(size_t rung, double ratio, uint32_t squares) {
        const uint32_t weight =
            std::min(weights_[rung] + squares, std::max(memory_in_readings >> (rung + 1), least_memory));
        weights_[rung] = static_cast<uint16_t>(weight);
        mean_squares_[rung] += (static_cast<float>(ratio) - mean_squares_[rung]) *
                               (static_cast<float>(squares) / static_cast<float>(weight));
    }

    uint32_t steps_ = 0;
    float lowest_ = 0;                                                 // The sum of this block's ratios on rung 0.
    std::array<Step, block / 2> pairs_{{{}, {0, 0}, {0, 0}, {0, 0}}};  // Its steps on rung 1.
    Step quad_;                                                        // What the last block adds to rung 2.
    std::array<uint16_t, rungs> weights_{};
    std::array<float, rungs> mean_squares_{};
    std::array<Rung, rungs - rungs_in_block> above_{};
};

}  // namespace decant
