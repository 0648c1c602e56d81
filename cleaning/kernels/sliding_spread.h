// How much the values of a sliding window of time vary. Nothing is ever subtracted, so no rounding builds up.
#pragma once

#include <algorithm>
#include <cmath>
#include <ranges>
#include <vector>

#include "engine/base/limits.h"
#include "engine/data/time.h"
#include "engine/data/value.h"

namespace decant {

class SlidingSpread {
public:
    struct Summary {
        double count = 0;
        double mean = 0;
        double squares = 0;  // Of the distances from the mean.
        double lowest = std::numeric_limits<double>::infinity();
        double highest = -std::numeric_limits<double>::infinity();

        static Summary of(double value) { return {1, value, 0, value, value}; }
        [[nodiscard]] Summary with(const Summary& other) const {
            if (count == 0 || other.count == 0) return count == 0 ? other : *this;
            const double all = count + other.count;
            const double apart = other.mean - mean;
            return {all, mean + (apart * other.count / all),
                    squares + other.squares + (apart * apart * count * other.count / all),
                    std::min(lowest, other.lowest), std::max(highest, other.highest)};
        }
        [[nodiscard]] double deviation() const { return std::sqrt(squares / (count - 1)); }
        void persist(Archive& archive) { archive(1, count, 2, mean, 3, squares, 4, lowest, 5, highest); }
    };

    // The window then ends with this value, and leaves out its own start.
    void add(Time time, double value, Duration length) {
        newer_.push_back({time, Summary::of(value)});
        of_newer_ = of_newer_.with(Summary::of(value));
        last_ = value;
        while (first_time() <= time - length || older_.size() + newer_.size() > limits::window_rows) drop_first();
    }

    [[nodiscard]] Summary summary() const { return older_.empty() ? of_newer_ : older_.back().summary.with(of_newer_); }
    [[nodiscard]] Time first_time() const { return older_.empty() ? newer_.front().time : older_.back().time; }
    // Null at first.
    [[nodiscard]] double last() const { return last_; }
    void persist(Archive& archive) { archive(1, older_, 2, newer_, 3, of_newer_, 4, last_); }

private:
    struct Entry {
        Time time = min_time;
        Summary summary;

        void persist(Archive& archive) { archive(1, time, 2, summary); }
    };

    void drop_first() {
        if (older_.empty()) {
            Summary later;
            for (const Entry& entry : std::views::reverse(newer_))
                older_.push_back({entry.time, later = entry.summary.with(later)});
            newer_.clear();
            of_newer_ = {};
        }
        older_.pop_back();
    }

    std::vector<Entry> older_;  // The oldest comes last. Each sums up itself and those here that are newer.
    std::vector<Entry> newer_;
    Summary of_newer_;
    double last_ = null_real;
};

}  // namespace decant
