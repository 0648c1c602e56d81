// Finds what one series lacks: the rows that were expected and never came, and the gaps between its readings.
#pragma once

#include <array>
#include <optional>

#include "daemon/cli/report/point.h"

namespace decant {

// It lies between two readings, or between a reading and an end of the series.
struct EmptyStretch {
    Time from;
    Time to;
    double readings;
};

// What is known of the time before a point.
struct Lack {
    std::optional<EmptyStretch> rows{};  // There was not even a null.
    std::optional<EmptyStretch> gap{};
    bool is_long = false;  // Ten periods or more.
};

class GapFinder {
public:
    // A step of more than `tolerance` periods lacks a row.
    explicit GapFinder(double tolerance) : tolerance_(tolerance) {}

    // Calls `action(point, lack)` for the point before this one: with no period, only the next step tells a gap from
    // a slower pace.
    void add(const CleanPoint& point, const auto& action) {
        if (waiting_) action(*waiting_, pass(*waiting_, point.time - waiting_->time));
        waiting_ = point;
    }
    // Passes the last point, and gives what is lacking from there to `end`, the time of the last row of any sensor.
    Lack finish(Time end, const auto& action) {
        if (waiting_) action(*waiting_, pass(*waiting_, 0));
        waiting_.reset();
        return lack_until(end);
    }

private:
    struct Pace {
        double period = 0;   // 0 if it is not known.
        double longest = 0;  // The longest step that lacks nothing.
    };

    Lack pass(const CleanPoint& point, Duration next_step);
    [[nodiscard]] Pace observed_pace(double next_step) const;
    [[nodiscard]] Lack lack_until(Time end) const;

    double tolerance_;
    std::optional<CleanPoint> waiting_;
    Time last_row_ = min_time;
    Time last_reading_ = min_time;  // Until there is one, the time of the first row.
    bool has_reading_ = false;
    float planned_ns_ = 0;
    std::array<float, 6> steps_{};  // The newest first, and 0 where there was none yet.
    Pace pace_;
};

}  // namespace decant
