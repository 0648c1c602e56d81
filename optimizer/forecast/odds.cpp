#include "optimizer/forecast/odds.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace decant {
namespace {

// A replay that went wholly wrong says little about the next one.
constexpr double widest_miss = 0.3;

}  // namespace

void Odds::add(double miss) {
    constexpr double memory = 20;
    count_ = std::min(count_ + 1, memory);
    const double deviation = std::clamp(miss - mean_, -widest_miss, widest_miss);
    mean_ += deviation / count_;
    variance_ += ((deviation * deviation) - variance_) / count_;
}

void Odds::rebase(double miss) {
    // Children share most of their plan with the parent, and so inherit the rest of its luck.
    constexpr double not_inherited = 0.7;
    mean_ -= not_inherited * std::clamp(miss, -widest_miss, widest_miss);
}

double Odds::surprise(double strain) const {
    constexpr double least_variance = 1e-6;
    const double sigmas = (strain + mean_) / std::sqrt(variance_ + least_variance);
    // Far out the chance rounds to 0, and a search still needs a slope.
    constexpr double far = 6;
    if (sigmas > far) return (sigmas * sigmas / 2) + std::log(sigmas * std::sqrt(2 * std::numbers::pi));
    return -std::log(std::erfc(sigmas / std::numbers::sqrt2) / 2);
}

}  // namespace decant
