// The figures of one series over the whole run.
#pragma once

#include "daemon/cli/report/gap_finder.h"
#include "daemon/runtime/cause_counts.h"

namespace decant {

struct SeriesTotals {
    SensorId sensor;
    uint32_t field;
    GapFinder gap_finder;
    Time first = max_time;
    Time last = min_time;
    bool is_planned = true;  // Every row has a period.
    bool is_silent = false;  // At the end.
    std::array<uint64_t, 6> fates{};
    std::array<uint64_t, 3> alarms{};
    CauseTally causes{};
    uint64_t marked = 0;  // The values with a cause or an alarm, and those that were rejected.
    uint64_t gaps = 0;
    double gap_s = 0;
    double measured = 0;
    double expected = 0;

    void add(const CleanPoint& point);
    // `end` is the time of the last row of any sensor.
    void finish(Time end);

    [[nodiscard]] uint64_t count(ValueFate fate) const { return fates.at(static_cast<size_t>(fate)); }
    [[nodiscard]] uint64_t count(Alarm alarm) const { return alarms.at(static_cast<size_t>(alarm)); }
    [[nodiscard]] uint64_t points() const { return std::accumulate(fates.begin(), fates.end(), uint64_t{0}); }
    [[nodiscard]] double completeness() const { return measured / expected; }
    // From 0 to 1: the share of its readings that are lacking, or that are marked.
    [[nodiscard]] double trouble() const;
    [[nodiscard]] bool is_in_trouble() const;

private:
    void add(const Lack& lack);
};

}  // namespace decant
