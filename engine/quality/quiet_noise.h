// Learns the noise of a signal whose changes are real: that of a counter, of pulses or of steps.
#pragma once

#include <algorithm>
#include <vector>

#include "engine/data/quality.h"
#include "engine/data/signal_kind.h"
#include "engine/quality/noise.h"

namespace decant {

class QuietNoise {
public:
    void learn(double value) {
        const double change = std::abs(value - std::exchange(last_, value));
        if (is_null(change)) return;
        if (change > 0) resolution_ = std::min(resolution_, change);
        if (changes_.size() >= memory) changes_.erase(changes_.begin());
        changes_.push_back(change);
    }

    // A counter has only the error of its last digit.
    [[nodiscard]] double rounding_variance() const {
        return resolution_ == unknown ? unknown : squared(std::min(resolution_, 1.0)) / 12;
    }

    // That of the calm readings. `unknown` until there are a few.
    [[nodiscard]] double variance(const NoiseEstimate::Factors& factors) const {
        // A quarter of normal changes are below 0.32 of their standard deviation, so this is about five of those.
        constexpr double reach_in_quartiles = 16;
        if (changes_.size() < fewest) return unknown;
        std::vector<double> sorted = changes_;
        std::ranges::sort(sorted);
        const double reach = reach_in_quartiles * sorted[sorted.size() / 4];
        double squares = 0;
        size_t calm = 0;
        for (; calm < sorted.size() && sorted[calm] <= reach; ++calm) squares += squared(sorted[calm]);
        return factors[calm] * squares / static_cast<double>(2 * calm);
    }
    [[nodiscard]] bool is_young() const { return changes_.size() < memory / 4; }

    void persist(Archive& archive) { archive(1, last_, 2, resolution_, 3, changes_); }

private:
    static constexpr size_t memory = 64;
    static constexpr size_t fewest = 2;

    double last_ = null_real;
    double resolution_ = unknown;
    std::vector<double> changes_;
};

}  // namespace decant
