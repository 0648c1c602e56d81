#include "daemon/cli/report/days.h"

#include <algorithm>
#include <cmath>

namespace decant {

int64_t DayNumbers::day_of(Time time) {
    if (time < start_ || time >= end_) {
        number_ = floor_to(zone_.to_local(time - shift_), day) / day;
        start_ = start_of(number_);
        end_ = start_of(number_ + 1);
    }
    return number_;
}

DailyCompleteness::DailyCompleteness(DayNumbers numbers, int64_t first, int64_t last, bool is_planned)
    : numbers_(std::move(numbers)),
      first_(first),
      is_planned_(is_planned),
      days_(static_cast<size_t>(last - first + 1)) {}

void DailyCompleteness::add(int64_t number, double measured, double expected) {
    if (number < first_ || number - first_ >= std::ssize(days_)) return;
    Cover& cover = days_[static_cast<size_t>(number - first_)];
    cover.measured += measured;
    cover.expected += expected;
}

void DailyCompleteness::add(const CleanPoint& point) {
    const int64_t own = numbers_.day_of(point.time);
    const double weight = is_planned_ ? point.period_ns : 1;
    if (weight < static_cast<double>(22 * hour)) return add(own, weight * point.completeness, weight);
    // A row for a day or more stands for whole days, however long the clocks make them.
    for (int64_t number = own; number < own + std::llround(weight / static_cast<double>(day)); ++number) {
        const auto length = static_cast<double>(numbers_.start_of(number + 1) - numbers_.start_of(number));
        add(number, length * point.completeness, length);
    }
}

void DailyCompleteness::add(const EmptyStretch& lacking_rows) {
    if (is_planned_) return;
    const Time from = lacking_rows.from;
    const Time to = lacking_rows.to;
    // The rows are spread evenly. This counts those before a time.
    const auto rows_before = [&](Time time) {
        const double share = static_cast<double>(time - from) / static_cast<double>(to - from);
        return std::clamp(std::ceil((share * (lacking_rows.readings + 1)) - 1e-6) - 1, 0.0, lacking_rows.readings);
    };
    const int64_t last = numbers_.day_of(to);
    for (int64_t number = std::max(first_, numbers_.day_of(from)); number <= last && to > from; ++number)
        add(number, 0, rows_before(numbers_.start_of(number + 1)) - rows_before(numbers_.start_of(number)));
}

Json DailyCompleteness::to_json() const {
    Json shares = Json::array();
    int64_t number = first_;
    for (const Cover& cover : days_) {
        const auto length = static_cast<double>(numbers_.start_of(number + 1) - numbers_.start_of(number));
        const double expected = std::max(cover.expected, is_planned_ ? length : 0);
        shares.push_back(expected > 0 ? Json(std::round(1e5 * cover.measured / expected) / 1e5) : Json());
        ++number;
    }
    return {{"first", first_}, {"completeness", shares}};
}

}  // namespace decant
