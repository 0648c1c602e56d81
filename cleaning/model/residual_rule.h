// Gill and Lee's rule for one sensor: a reading too far from its prediction is replaced.
//
// The standard deviation is of clipped residuals, so outliers hardly raise it, and a run of them on one side is a real
// shift. Either way nothing is locked out.
#pragma once

#include <array>
#include <utility>

#include "cleaning/kernels/median.h"
#include "cleaning/kernels/resolution.h"

namespace decant {

class ResidualRule {
public:
    enum class Verdict : uint8_t { good, outlier, shift };

    struct Options {
        double sigmas;
        double memory;
    };

    // `error` is that of the fit, and `leverage` that of this prediction.
    Verdict judge(double reading, double prediction, double error, double leverage, const Options& options) {
        if (!is_null(last_)) resolution_.observe(last_, reading);
        if (error != error_) meet_new_fit(reading - prediction, error);
        const double least = std::pow(resolution_.near(prediction) / 2, 2);
        const double variance = std::max(variance_, least) + (error * error * leverage);
        const double limit = options.sigmas * std::sqrt(variance);
        // The shift is over, or a new fit has taken it in.
        if (std::abs(reading - prediction) <= limit && std::abs(reading - prediction - offset_) > limit) offset_ = 0;
        const double residual = reading - prediction - offset_;
        // A reading that stands still while the prediction moves is stuck, and says nothing of either.
        const bool is_stuck = std::exchange(before_, reading) == reading && prediction != predicted_;
        predicted_ = prediction;
        if (is_stuck && run_ > 0 && std::abs(residual) > limit) return Verdict::outlier;
        constexpr double clip = 3;
        variance_ += (std::min(residual * residual, clip * clip * variance) - variance_) / options.memory;
        if (std::abs(residual) <= limit) {
            last_ = reading;
            run_ = 0;
            ++since_shift_;
            if (offset_ != 0) offset_ += residual / options.memory;
            return Verdict::good;
        }
        if (run_ > 0 && (residual > 0) != (residuals_[0] > 0)) run_ = 0;
        residuals_.at(run_++) = residual;
        if (run_ < residuals_.size()) return Verdict::outlier;
        run_ = 0;
        offset_ += median_of(residuals_);
        since_shift_ = 0;
        return Verdict::shift;
    }

    [[nodiscard]] double offset() const { return offset_; }
    // The part of it that may yet turn out to be a fault.
    [[nodiscard]] double doubtful_offset() const { return since_shift_ < 2 * residuals_.size() ? offset_ : 0; }
    // The variance of the residuals. Null before the first reading.
    [[nodiscard]] double variance() const { return variance_; }
    void persist(Archive& archive) {
        archive(1, error_, 2, before_, 3, predicted_, 4, since_shift_, 5, variance_, 6, offset_, 7, last_, 8,
                resolution_, 9, residuals_, 10, run_);
    }

private:
    // A new fit may have absorbed part of a shift, and then misses on both sides of it.
    void meet_new_fit(double residual, double error) {
        if (is_null(variance_) || offset_ != 0) variance_ = std::fmax(variance_, error * error);
        offset_ = std::clamp(residual, std::min(offset_, 0.0), std::max(offset_, 0.0));
        error_ = error;
    }

    double error_ = null_real;
    double before_ = null_real;
    double predicted_ = null_real;
    size_t since_shift_ = 0;
    double variance_ = null_real;
    double offset_ = 0;
    double last_ = null_real;
    Resolution resolution_;
    std::array<double, 5> residuals_{};
    size_t run_ = 0;
};

}  // namespace decant
