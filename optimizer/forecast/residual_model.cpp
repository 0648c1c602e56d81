#include "optimizer/forecast/residual_model.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace decant {
namespace {

// A replay that went wholly wrong says little about the next one.
constexpr double largest_residual = 0.3;

}  // namespace

void ResidualModel::add(double residual) {
    constexpr double memory = 20;  // Replays.
    count_ = std::min(count_ + 1, memory);
    const double deviation = std::clamp(residual - mean_, -largest_residual, largest_residual);
    mean_ += deviation / count_;
    variance_ += ((deviation * deviation) - variance_) / count_;
}

void ResidualModel::rebase(double residual) {
    // Children share most of their plan with the parent, and so inherit the rest of its luck.
    constexpr double not_inherited = 0.7;
    mean_ -= not_inherited * std::clamp(residual, -largest_residual, largest_residual);
}

double ResidualModel::negative_log_probability(double excess) const {
    constexpr double least_variance = 1e-6;
    const double sigmas = (excess + mean_) / std::sqrt(variance_ + least_variance);
    // Beyond six sigmas the probability rounds to 0, so its asymptote gives the search a slope.
    constexpr double far = 6;
    if (sigmas > far) return (sigmas * sigmas / 2) + std::log(sigmas * std::sqrt(2 * std::numbers::pi));
    return -std::log(std::erfc(sigmas / std::numbers::sqrt2) / 2);
}

}  // namespace decant
