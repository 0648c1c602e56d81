#include "engine/data/stream_spec.h"

#include "engine/data/batch.h"

namespace decant {

std::optional<std::vector<std::string_view>> NamePath::match(std::string_view name) const {
    const auto fits = [&](const NamePattern& pattern) { return pattern.match(name).has_value(); };
    return std::ranges::any_of(exceptions, fits) ? std::nullopt : whole.match(name);
}

void StreamSpec::set_periods(Batch& readings) const {
    const auto usual = static_cast<double>(timing.every);
    readings.period_ns.fill(usual);
    if (!period) [[likely]]
        return;
    const std::vector<double> seconds = period->seconds_for(readings);
    for (size_t row = 0; row < seconds.size(); ++row) {
        const double own = std::round(seconds[row] * second);
        readings.period_ns.push(row, own >= 1 && own <= static_cast<double>(longest_duration) ? own : usual);
    }
}

}  // namespace decant
