// What a report shows of a series that it plots.
#pragma once

#include "daemon/cli/report/days.h"
#include "daemon/cli/report/plot.h"

namespace decant {

class SeriesDetail {
public:
    SeriesDetail(const GapFinder& gap_finder, ThinnedPlot plot, DailyCompleteness days)
        : gap_finder_(gap_finder), plot_(std::move(plot)), days_(std::move(days)) {}

    void add_raw(Time time, double value) { plot_.add_raw(time, value); }
    void add(const CleanPoint& point);
    // `end` is the time of the last row of any sensor.
    Json finish(Time end);

private:
    void take(const CleanPoint& point, const Lack& lack);
    void take(const Lack& lack);

    GapFinder gap_finder_;
    ThinnedPlot plot_;
    DailyCompleteness days_;
    std::vector<EmptyStretch> longest_gaps_;  // The longest first.
};

}  // namespace decant
