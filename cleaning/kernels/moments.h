// Sums for the mean, the spread and the trend of values over time, and for the gaps between them. They are kept
// relative to the first point, so that large offsets cost no precision, and adding a point takes no division.
#pragma once

#include <algorithm>

#include "engine/data/time.h"
#include "engine/quality/blocks.h"

namespace decant {

class Moments {
public:
    [[gnu::always_inline]] void add(Time time, double value, double weight = 1) {
        if (count_ == 0) {
            origin_time_ = time;
            origin_value_ = value;
        }
        const double t = static_cast<double>(time - origin_time_) * seconds_per_nanosecond;
        const double x = value - origin_value_;
        spacing_.step_to(t);
        count_ += weight;
        t_ += weight * t;
        x_ += weight * x;
        tt_ += weight * t * t;
        tx_ += weight * t * x;
        xx_ += weight * x * x;
    }

    void merge(const Moments& other) {
        if (other.count_ == 0) return;
        if (count_ == 0) {
            *this = other;
            return;
        }
        const double dt = to_seconds(other.origin_time_ - origin_time_);
        const double dx = other.origin_value_ - origin_value_;
        spacing_.merge(other.spacing_, dt);
        tt_ += other.tt_ + (dt * ((2 * other.t_) + (other.count_ * dt)));
        xx_ += other.xx_ + (dx * ((2 * other.x_) + (other.count_ * dx)));
        tx_ += other.tx_ + (dt * other.x_) + (dx * other.t_) + (other.count_ * dt * dx);
        t_ += other.t_ + (other.count_ * dt);
        x_ += other.x_ + (other.count_ * dx);
        count_ += other.count_;
    }

    // Adds the same to every value.
    void raise(double offset) { origin_value_ += offset; }

    [[nodiscard]] double mean() const { return origin_value_ + (x_ / count_); }
    [[nodiscard]] double mean_time_s(Time since) const { return to_seconds(origin_time_ - since) + (t_ / count_); }
    // Sums of squares about the means.
    [[nodiscard]] double value_squares() const { return std::max(0.0, xx_ - (x_ * x_ / count_)); }
    [[nodiscard]] double variance() const { return value_squares() / count_; }
    [[nodiscard]] double time_squares() const { return std::max(0.0, tt_ - (t_ * t_ / count_)); }
    // About the mean time of other points.
    [[nodiscard]] double time_squares_about(const Moments& other) const {
        const double offset_s = count_ > 0 ? mean_time_s(origin_time_) - other.mean_time_s(origin_time_) : 0;
        return count_ > 0 ? time_squares() + (count_ * offset_s * offset_s) : 0;
    }
    // The slope per second. Needs `time_squares() > 0`.
    [[nodiscard]] double slope() const { return (tx_ - (t_ * x_ / count_)) / time_squares(); }
    [[nodiscard]] double first_time_s(Time since) const { return to_seconds(origin_time_ - since); }
    [[nodiscard]] const Spacing& spacing() const { return spacing_; }
    void persist(Archive& archive) {
        archive(1, origin_time_, 2, origin_value_, 3, count_, 4, t_, 5, x_, 6, tt_, 7, tx_, 8, xx_, 9, spacing_);
    }

private:
    static constexpr double seconds_per_nanosecond = 1e-9;

    Time origin_time_ = 0;
    double origin_value_ = 0;
    double count_ = 0;
    double t_ = 0;
    double x_ = 0;
    double tt_ = 0;
    double tx_ = 0;
    double xx_ = 0;
    Spacing spacing_;
};

}  // namespace decant
