// How far a signal strays from the straight lines between readings that a sleeping device takes now and then.
//
// Each reading is held against the line between its neighbours. The miss is taken to grow with the root of the time
// between readings, as a random walk's does. docs/internals/optimizer.md says how well that holds.
#pragma once

#include <algorithm>
#include <cmath>

#include "engine/data/quality.h"
#include "engine/data/signal_kind.h"
#include "engine/data/time.h"

namespace decant {

class Roughness {
public:
    // `period` is the stream's.
    void observe(Time time, double value, Duration period, SignalKind kind) {
        constexpr double lively_memory = 4;
        constexpr double usual_memory = 32;
        constexpr double most_uneven = 10;
        const double change = kind == SignalKind::angle ? turn_between(value_, value) : value - value_;
        const double gap = time_ != min_time && time > time_ && std::isfinite(change * change)
                               ? static_cast<double>(time - time_) / static_cast<double>(period)
                               : 0;
        if (gap > 0 && change != 0) resolution_ = std::min(resolution_, std::abs(change));
        if (gap > 0 && gap_ > 0 && std::max(gap / gap_, gap_ / gap) < most_uneven) {
            const double share = gap_ / (gap_ + gap);
            const double miss = change_ - ((change_ + change) * share);
            const double spacing = std::max(1.0, 2 * share * gap);
            const double seen = miss * miss / (1 + (share * share) + ((1 - share) * (1 - share))) / spacing;
            tests_ = std::min(tests_ + 1, usual_memory);
            lively_ += (seen - lively_) / std::min(tests_, lively_memory);
            usual_ += (seen - usual_) / tests_;
        }
        time_ = time;
        value_ = value;
        gap_ = gap;
        change_ = change;
    }

    [[nodiscard]] bool is_known() const { return tests_ >= 8; }
    // A signal that has never changed may be stuck, and says nothing of its noise.
    [[nodiscard]] bool has_changed() const { return resolution_ != unknown; }
    // What each period between two readings adds to the variance of the line.
    [[nodiscard]] double per_period() const { return std::max(lively_, usual_); }
    // The variance of the line's error, with the readings' own noise, if they are so many periods apart.
    [[nodiscard]] double variance(double periods) const {
        if (tests_ == 0) return unknown;
        if (!has_changed()) return 0;
        const double for_few_tests = is_known() ? 1 : 8 / tests_;
        return std::max(for_few_tests * per_period() * periods, resolution_ * resolution_ / 12);
    }
    [[nodiscard]] Time time() const { return time_; }
    [[nodiscard]] double value() const { return value_; }

    void persist(Archive& archive) {
        archive(1, time_, 2, value_, 3, gap_, 4, change_, 5, tests_, 6, lively_, 7, usual_, 8, resolution_);
    }

private:
    Time time_ = min_time;
    double value_ = 0;
    double gap_ = 0;  // In periods, between the last two readings.
    double change_ = 0;
    double tests_ = 0;
    double lively_ = 0;
    double usual_ = 0;
    double resolution_ = unknown;
};

}  // namespace decant
