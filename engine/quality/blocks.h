// The error of a window that lacks readings in blocks. What came says little of what did not, so the bar rests on how
// far this sensor's signal has spread in its past windows.
#pragma once

#include "engine/quality/excess.h"
#include "engine/quality/level.h"

namespace decant {

// The gaps between readings that come in order of time. A straggler fills none. Times are in seconds from any origin.
class Spacing {
public:
    // The first reading is at 0.
    void step_to(double time_s) {
        const auto gap = static_cast<float>(std::max(0.0, time_s - last_s_));
        last_s_ = std::max(last_s_, time_s);
        squares_ += gap * gap;
        longest_ = std::max(longest_, gap);
    }
    void merge(const Spacing& later, double its_first_s) {
        step_to(its_first_s);
        last_s_ = std::max(last_s_, its_first_s + later.last_s_);
        squares_ += later.squares_;
        longest_ = std::max(longest_, later.longest_);
    }
    void persist(Archive& archive) { archive(1, last_s_, 2, squares_, 3, longest_); }

private:
    friend class Blocks;

    double last_s_ = 0;
    float squares_ = 0;
    float longest_ = 0;
};

// The variance that a sensor's signal has in its livelier windows.
class Reach {
public:
    // Each row is in `overlap` windows.
    void learn(const MeanSquare& spread, double overlap);
    [[nodiscard]] bool is_known() const { return freedom_ > 0; }
    [[nodiscard]] double variance(double noise) const;
    void persist(Archive& archive) { archive(1, upper_, 2, usual_, 3, freedom_); }

private:
    float upper_ = 0;  // Follows the top tenth or so.
    float usual_ = 0;  // Pooled, so it shows a signal that is too weak for one window. Chance may make it negative.
    float freedom_ = 0;
};

class Blocks {
public:
    struct Window {
        double length_s;
        double first_s;  // From its start to its first reading.
        Spacing spacing;
        double rows;  // That came.
        double lost;  // As a share of all.
        MeanSquare spread;
        double overlap = 1;
        double in_band = 0;  // The share of all that is lost, but known to be near the rest.
    };

    // A window with no gaps in time.
    Blocks() = default;
    // Make one for every window, since `past` learns from each.
    Blocks(const Window& window, Reach& past, const Level& level);

    // The variances that the blocks add: to a mean,
    [[nodiscard]] double of_mean() const { return reach_ * blur_; }
    // and to a value that would have come from the longest block, from one at the start, or from one at the end.
    [[nodiscard]] double of_extreme() const { return of_change(longest_); }
    [[nodiscard]] double of_first() const { return of_change(before_); }
    [[nodiscard]] double of_last() const { return of_change(after_); }
    // The variance of the signal's change in this share of the window.
    [[nodiscard]] double of_change(double share) const;
    // The variance of the share of all values that lie below a level, if `share` of those that came do.
    [[nodiscard]] double of_rank(double share) const { return share * (1 - share) * blur_; }
    // Each is from 0 to 1. Is the longest block long enough to hide a part of the signal's range, and is it at an end?
    [[nodiscard]] double hiding() const { return std::min(1.0, longest_ / 0.4); }
    [[nodiscard]] double at_end() const { return longest_ > 0 ? std::max(before_, after_) / longest_ : 0; }

private:
    void measure(const Window& window);

    double squared_z_ = 1;
    double reach_ = 0;  // The variance that the signal may well have had in this window.
    double blur_ = 0;
    double shown_ =
        1;  // The share of the signal's course that the readings show. A few that are well spread show most.
    // Blocks, as shares of the window.
    double longest_ = 0;
    double before_ = 0;
    double after_ = 0;
};

}  // namespace decant
