// How one sensor's values follow from another's: a straight line, and the scatter about it.
#pragma once

#include "cleaning/merge/constants.h"
#include "cleaning/repair/tracker.h"

namespace decant {

class Relation {
public:
    [[nodiscard]] double windows() const { return windows_; }

    [[nodiscard]] double own_variance() const { return own_variance_; }
    // The variance that the other sensor does not explain.
    [[nodiscard]] double scatter() const {
        return own_variance_ - (other_variance_ > 0 ? covariance_ * covariance_ / other_variance_ : 0);
    }

    void learn(double own, double other, double weight) {
        windows_ = std::min(windows_ + weight, voting.relation_memory);
        const double share = weight / windows_;
        const double own_offset = own - own_mean_;
        const double other_offset = other - other_mean_;
        own_mean_ += share * own_offset;
        other_mean_ += share * other_offset;
        own_variance_ = (1 - share) * (own_variance_ + (share * own_offset * own_offset));
        other_variance_ = (1 - share) * (other_variance_ + (share * other_offset * other_offset));
        covariance_ = (1 - share) * (covariance_ + (share * own_offset * other_offset));
        if (!std::isfinite(own_variance_ + other_variance_)) *this = {};
    }

    // Until the two have moved by more than their scatter, the slope stays near 1.
    [[nodiscard]] Guess predict(double other, double least_variance) const {
        const double pull = voting.stiffness * std::max(scatter(), least_variance);
        const double slope = (covariance_ + pull) / (other_variance_ + pull);
        const double about_line = own_variance_ - (2 * slope * covariance_) + (slope * slope * other_variance_);
        const double offset = other - other_mean_;
        // Scatter is much the same from one window to the next, so the slope is far less sure than their count says.
        const double leverage = offset * offset / (other_variance_ + pull) / voting.stiffness;
        // Beyond what has been seen, the slope may be another.
        const double beyond = std::max(0.0, std::abs(offset) - (voting.range_sigmas * std::sqrt(other_variance_))) *
                              (voting.slope_doubt + std::min(1.0, std::abs(1 - slope)));
        return {own_mean_ + (slope * offset),
                (std::max(about_line, least_variance) * (1 + leverage) * (1 + (voting.prior_windows / windows_))) +
                    (beyond * beyond)};
    }
    void persist(Archive& archive) {
        archive(1, windows_, 2, own_mean_, 3, other_mean_, 4, own_variance_, 5, other_variance_, 6, covariance_);
    }

private:
    double windows_ = 0;
    double own_mean_ = 0;
    double other_mean_ = 0;
    double own_variance_ = 0;
    double other_variance_ = 0;
    double covariance_ = 0;
};

}  // namespace decant
