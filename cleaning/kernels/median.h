// The median, and the spread around it.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

namespace decant {

// Both functions reorder or overwrite the values, of which there must be some.
inline double median_of(std::span<double> values) {
    const auto middle = values.begin() + static_cast<ptrdiff_t>(values.size() / 2);
    std::ranges::nth_element(values, middle);
    return values.size() % 2 == 1 ? *middle : std::midpoint(*middle, *std::max_element(values.begin(), middle));
}

struct Centre {
    double median;
    double sigma;  // What the median distance from it stands for, if the values are normal.
};

constexpr double sigmas_per_median_distance = 1.4826;

inline Centre centre_of(std::span<double> values) {
    const double median = median_of(values);
    for (double& value : values) value = std::abs(value - median);
    return {median, sigmas_per_median_distance * median_of(values)};
}

}  // namespace decant
