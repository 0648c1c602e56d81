// A normal distribution of the forecast's residuals on one limit, which says how likely a setting is to keep it.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

namespace decant {

class ResidualModel {
public:
    // `residual` is a replay's excess over the limit, less the excess that was forecast.
    void add(double residual) {
        constexpr double memory = 20;  // Replays.
        count_ = std::min(count_ + 1, memory);
        const double deviation = std::clamp(residual - mean_, -largest_residual, largest_residual);
        mean_ += deviation / count_;
        variance_ += ((deviation * deviation) - variance_) / count_;
    }

    // The forecast is now anchored at the replay that had this residual.
    void rebase(double residual) {
        // Children share most of their plan with the parent, and so inherit the rest of its luck.
        constexpr double not_inherited = 0.7;
        mean_ -= not_inherited * std::clamp(residual, -largest_residual, largest_residual);
    }

    // Minus the logarithm of the probability that the limit is kept, where the forecast gives this excess.
    [[nodiscard]] double negative_log_probability(double excess) const {
        constexpr double least_variance = 1e-6;
        const double sigmas = (excess + mean_) / std::sqrt(variance_ + least_variance);
        // Beyond six sigmas the probability rounds to 0, so its asymptote gives the search a slope.
        constexpr double far = 6;
        if (sigmas > far) return (sigmas * sigmas / 2) + std::log(sigmas * std::sqrt(2 * std::numbers::pi));
        return -std::log(std::erfc(sigmas / std::numbers::sqrt2) / 2);
    }

private:
    // A replay that went wholly wrong says little about the next one.
    static constexpr double largest_residual = 0.3;

    double mean_ = 0;
    double variance_ = 1e-4;  // The prior is a standard deviation of 1%, and weighs as one replay.
    double count_ = 1;
};

}  // namespace decant
