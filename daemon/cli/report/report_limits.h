// What bounds the size of a report, and the memory to make it. The sections share each limit equally.
#pragma once

#include <cstddef>

namespace decant::report_limits {

constexpr size_t counted_series = 1'000'000;
constexpr size_t listed_series = 10'000;
constexpr size_t plotted_series = 1'000;
constexpr size_t slices = 200'000;  // Over all plots.
constexpr size_t slices_of_a_plot = 20'000;
constexpr size_t days = 1'000'000;  // Over all plots.
constexpr size_t gaps_of_a_series = 50;
constexpr size_t listed_files = 10'000;
constexpr size_t name_bytes = 300;
constexpr size_t command_bytes = 20'000;

}  // namespace decant::report_limits
