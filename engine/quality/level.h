// The probability with which a confidence interval holds the truth.
#pragma once

#include <cmath>

namespace decant {

// Tails are learned for the default level, whatever that of a query is.
constexpr double squared_z_of_99 = 6.635;

double normal_quantile(double probability);
double normal_probability(double below);

class Level {
public:
    explicit Level(double probability = 0.99);

    [[nodiscard]] double probability() const { return probability_; }
    [[nodiscard]] double z() const { return z_; }
    [[nodiscard]] double confidence(double variance) const { return z_ * std::sqrt(variance); }
    [[nodiscard]] double variance(double confidence) const { return confidence * confidence / (z_ * z_); }

    // The variance whose interval also has room for an error of known size.
    [[nodiscard]] double shifted(double random, double shift) const {
        return shift == 0 ? random : variance(confidence(random) + std::abs(shift));
    }
    // The part of `shifted` that must be kept from averaging out, if the shift is the same every time.
    [[nodiscard]] double lasting(double random, double shift) const {
        return shift == 0 ? 0 : std::abs(shift) * (std::abs(shift) + confidence(random)) / (z_ * z_);
    }

    // The factor on an estimated variance that turns its normal interval into Student's.
    [[nodiscard]] double estimation_factor(double degrees_of_freedom) const;
    // The factor on a variance that makes one interval hold for `count` errors at once.
    [[nodiscard]] double simultaneous_factor(double count) const;

private:
    double probability_;
    double z_;
};

}  // namespace decant
