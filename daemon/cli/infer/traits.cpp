#include "daemon/cli/infer/traits.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace decant {

Traits::Traits(SampledReadings readings) {
    for (auto& [key, own] : readings) {
        std::ranges::stable_sort(own, {}, &std::pair<Time, double>::first);
        std::vector<double>& values = series.emplace_back();
        for (const auto& [time, value] : own) values.push_back(value);
        add_steps(values);
        sorted.insert(sorted.end(), values.begin(), values.end());
    }
    std::ranges::sort(sorted);
    zeros = static_cast<size_t>(std::ranges::count(sorted, 0.0));
    is_whole = std::ranges::all_of(sorted, [](double value) { return value == std::trunc(value); });
}

void Traits::add_steps(const std::vector<double>& values) {
    constexpr double near_zero = 0.1;  // Of the value before.
    double before = values.empty() ? 0 : values.front();
    double last_rise = 0;
    for (size_t i = 1; i < values.size(); ++i) {
        const double value = values[i];
        if (value < before && i + 1 < values.size() && values[i + 1] >= before) {
            ++dips;
            continue;
        }
        if (value > before) {
            ++rises;
            even_rises += std::exchange(last_rise, value - before) == value - before ? 1U : 0U;
            largest_rise = std::max(largest_rise, value - before);
        } else if (value == before) {
            ++repeats;
            holds += value != 0 ? 1U : 0U;
        } else if (value <= near_zero * before) {
            restarts.emplace_back(before, value);
        } else {
            ++declines;
        }
        before = value;
    }
}

}  // namespace decant
