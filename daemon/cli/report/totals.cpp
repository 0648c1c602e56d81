#include "daemon/cli/report/totals.h"

#include <algorithm>

namespace decant {

void SeriesTotals::add(const CleanPoint& point) {
    first = std::min(first, point.time);
    last = std::max(last, point.time);
    is_planned = is_planned && point.period_ns > 0;
    ++fates.at(static_cast<size_t>(point.fate));
    ++alarms.at(static_cast<size_t>(point.alarm));
    if (point.cause != Cause::none) ++causes.counts.at(static_cast<size_t>(point.cause));
    if (point.cause != Cause::none || point.alarm != Alarm::none || point.fate == ValueFate::rejected) ++marked;
    measured += point.completeness;
    expected += 1;
    gap_finder.add(point, [this](const CleanPoint& /*passed*/, const Lack& lack) { add(lack); });
}

void SeriesTotals::add(const Lack& lack) {
    if (lack.rows) expected += lack.rows->readings;
    if (!lack.gap) return;
    ++gaps;
    gap_s += to_seconds(lack.gap->to - lack.gap->from);
}

void SeriesTotals::finish(Time end) {
    const Lack rest = gap_finder.finish(end, [this](const CleanPoint& /*passed*/, const Lack& lack) { add(lack); });
    add(rest);
    is_silent = rest.is_long;
}

double SeriesTotals::trouble() const {
    return std::max(1 - completeness(), static_cast<double>(marked) / static_cast<double>(points()));
}

bool SeriesTotals::is_in_trouble() const {
    constexpr double most_tolerated = 0.05;
    return is_silent || trouble() > most_tolerated + 1e-9;
}

}  // namespace decant
