// Learns how much of a mean square is signal and not noise. One window says too little, so recent ones are pooled.
#pragma once

#include <algorithm>
#include <cmath>

#include "engine/data/quality.h"

namespace decant {

// A mean square, what noise alone would make it, and its degrees of freedom.
struct MeanSquare {
    double seen = 0;
    double noise = 0;
    double freedom = 0;

    // What noise would explain less than once in a hundred times.
    [[nodiscard]] double clear_excess() const {
        if (freedom <= 0 || !std::isfinite(noise)) return 0;
        return std::max(0.0, seen - (noise * (1 + (3.3 / std::sqrt(freedom)) + (3 / freedom))));
    }
    // What noise would hardly ever explain, even if it is a little louder than is thought. For uses that keep it long.
    [[nodiscard]] double sure_excess() const {
        const double beyond = (seen - (1.15 * noise)) * freedom;
        return beyond > noise * ((5 * std::sqrt(freedom)) + 8) && std::isfinite(seen) ? seen - noise : 0;
    }
};

class ExcessVariance {
public:
    void learn(const MeanSquare& sample) {
        if (sample.freedom <= 0 || !std::isfinite(sample.seen)) return;
        const double noise = std::isfinite(sample.noise) ? sample.noise : 0;
        double excess = sample.seen - noise;
        // A rare step widens the bar where it is, and must not widen all that follow.
        if (const double usual = noise + pooled(); freedom_ > settled_freedom && usual > 0)
            excess = std::min(excess, largest_ratio * usual);
        freedom_ = std::min(freedom_, memory_in_freedom) + sample.freedom;
        const double share = sample.freedom / freedom_;
        mean_ += (excess - mean_) * share;
        noise_ += (noise - noise_) * share;
    }

    [[nodiscard]] bool is_known() const { return freedom_ > 0; }
    [[nodiscard]] double pooled() const { return std::max(0.0, mean_); }
    // The pooled excess, less what chance may have put there. For uses that multiply it by much.
    [[nodiscard]] double assured() const {
        return is_known() ? std::max(0.0, mean_ - (3 * noise_ / std::sqrt(freedom_))) : 0;
    }
    void persist(Archive& archive) { archive(1, mean_, 2, noise_, 3, freedom_); }

private:
    static constexpr double memory_in_freedom = 100;
    static constexpr double settled_freedom = 10;
    static constexpr double largest_ratio = 16;

    double mean_ = 0;
    double noise_ = 0;
    double freedom_ = 0;
};

}  // namespace decant
