#include "engine/data/line_segment.h"

#include <algorithm>
#include <cmath>
#include <fmt/format.h>
#include <ranges>

#include "engine/data/time.h"

namespace decant {
namespace {

double slots_in(double seconds, double rows, double period_ns) {
    return period_ns > 0 ? std::max(rows, std::round(seconds * second / period_ns)) : rows;
}

double seconds_outside_gaps(const LineSegment& line) {
    double seconds = line.seconds;
    for (const LineGap& gap : line.gaps) seconds -= gap.to - gap.from;
    return seconds;
}

}  // namespace

double LineSegment::slots(double period_ns) const {
    return slots_in(seconds, rows, period_ns);
}

double LineSegment::value_before(double last, double before_ns, SignalKind kind) const {
    const double share = seconds > 0 ? before_ns / (seconds * second) : 0;
    if (kind == SignalKind::angle) return normal_angle(last + (turn_between(last, from) * share));
    return std::lerp(last, from, share);
}

bool LineSegment::covers(double before_s) const {
    const double place = seconds - before_s;
    return place > 0 &&
           std::ranges::none_of(gaps, [&](const LineGap& gap) { return gap.from < place && place <= gap.to; });
}

std::string LineSegment::gaps_text() const {
    std::string text;
    for (const LineGap& gap : gaps) text += fmt::format("{}{}..{}", text.empty() ? "" : " ", gap.from, gap.to);
    return text;
}

LinePlaces::LinePlaces(const LineSegment& line, double period_ns)
    : line_(line),
      slots_(slots_in(seconds_outside_gaps(line), line.rows, period_ns)),
      step_ns_(seconds_outside_gaps(line) * second / slots_) {}

double LinePlaces::before_end(int64_t number) const {
    double before = (slots_ - std::ceil((static_cast<double>(number) * slots_ / line_.rows) - 1e-9)) * step_ns_;
    // A reading goes by the middle of its slot, so that jitter throws none across a gap.
    for (const LineGap& gap : std::views::reverse(line_.gaps))
        if (before + (step_ns_ / 2) > (line_.seconds - gap.to) * second) before += (gap.to - gap.from) * second;
    return before;
}

}  // namespace decant
