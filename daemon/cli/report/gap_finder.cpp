#include "daemon/cli/report/gap_finder.h"

#include <algorithm>
#include <cmath>
#include <span>

namespace decant {
namespace {

constexpr double periods_of_silence = 10;

bool steps_are_alike(double one, double other) {
    return std::abs(one - other) <= 0.1 * std::max(one, other);
}

}  // namespace

// Steps that are mostly alike show a period. Among uneven ones, only a far longer step is a gap.
GapFinder::Pace GapFinder::observed_pace(double next_step) const {
    std::array<float, 7> all{static_cast<float>(next_step)};
    std::ranges::copy(steps_, all.begin() + 1);
    std::ranges::sort(all, std::greater{});
    const auto known = std::span(all.begin(), std::ranges::find(all, 0.0F));
    if (known.empty()) return {};
    const double middle = known[known.size() / 2];
    const auto alike = std::ranges::count_if(known, [&](double step) { return steps_are_alike(step, middle); });
    const bool is_even = alike >= 2 && 3 * alike >= 2 * std::ssize(known);
    return {middle, is_even ? tolerance_ * middle : periods_of_silence * known[known.size() / 4]};
}

Lack GapFinder::pass(const CleanPoint& point, Duration next_step) {
    if (last_row_ == min_time) last_row_ = last_reading_ = point.time;
    if (point.time < last_row_) return {};
    const auto step = static_cast<double>(point.time - last_row_);
    const auto next = static_cast<double>(std::max<Duration>(next_step, 0));
    const double planned = std::max(std::exchange(planned_ns_, point.period_ns), point.period_ns);
    if (planned > 0)
        pace_ = {planned, tolerance_ * planned};
    else if (step > 0 && (steps_are_alike(step, next) || steps_are_alike(step, steps_[0])))
        pace_ = {step, tolerance_ * step};
    else
        pace_ = observed_pace(next);
    if (step > 0) {
        std::ranges::rotate(steps_, steps_.end() - 1);
        steps_[0] = static_cast<float>(step);
    }

    const auto stretch_since = [&](Time start, double rows_at_start) -> std::optional<EmptyStretch> {
        const double length = static_cast<double>(point.time - start) + (rows_at_start * pace_.period);
        if (pace_.period == 0 || length <= pace_.longest) return std::nullopt;
        return EmptyStretch{start, point.time, std::round(length / pace_.period) - 1};
    };
    Lack lack{.rows = stretch_since(std::exchange(last_row_, point.time), 0)};
    if (point.has_come())
        lack.gap = stretch_since(std::exchange(last_reading_, point.time), std::exchange(has_reading_, true) ? 0 : 1);
    return lack;
}

Lack GapFinder::lack_until(Time end) const {
    // With no plan, the pace that judged the last step may have been that of a gap.
    const Pace pace = planned_ns_ > 0 ? Pace{planned_ns_, tolerance_ * planned_ns_} : observed_pace(0);
    if (pace.period == 0) return {};
    const auto stretch_since = [&](Time start, double rows_at_start) -> std::optional<EmptyStretch> {
        const double periods = (static_cast<double>(end - start) / pace.period) + rows_at_start;
        const double readings = std::floor(periods + 0.01);
        if (readings * pace.period <= pace.longest - pace.period) return std::nullopt;
        return EmptyStretch{start, end, readings};
    };
    Lack lack{stretch_since(last_row_, 0), stretch_since(last_reading_, has_reading_ ? 0 : 1)};
    lack.is_long = lack.gap && static_cast<double>(end - lack.gap->from) >=
                                   std::max(periods_of_silence * pace.period, pace.longest);
    return lack;
}

}  // namespace decant
