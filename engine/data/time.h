// Event time: nanoseconds since the Unix epoch, in UTC.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

namespace decant {

using Time = int64_t;
using Duration = int64_t;

constexpr Duration microsecond = 1'000;
constexpr Duration millisecond = 1'000 * microsecond;
constexpr Duration second = 1'000 * millisecond;
constexpr Duration minute = 60 * second;
constexpr Duration hour = 60 * minute;
constexpr Duration day = 24 * hour;

// These bounds keep the difference of two times, give or take a few durations, inside 64 bits.
constexpr Time earliest_time = -2'208'988'800 * second;  // 1900
constexpr Time latest_time = 5'680'281'600 * second;     // 2150
constexpr Duration longest_duration = 3'660 * day;

// Before every reading, and after every reading. No arithmetic is done on these.
constexpr Time min_time = std::numeric_limits<Time>::min();
constexpr Time max_time = std::numeric_limits<Time>::max();

constexpr Time floor_to(Time time, Duration step) {
    const Duration rest = time % step;
    return time - (rest < 0 ? rest + step : rest);
}

// Ten periods or windows is the usual measure of a long time.
constexpr Duration ten_times(Duration duration) {
    return duration < longest_duration / 10 ? 10 * duration : longest_duration;
}

constexpr double to_seconds(Duration duration) {
    return static_cast<double>(duration) / second;
}

// RFC 3339 in UTC, with no needless zeros.
void append_time(std::string& out, Time time);
std::string time_text(Time time);

// "250ms", "1.5h", "1h30m".
std::optional<Duration> parse_duration(std::string_view text);
std::string duration_text(Duration duration);

}  // namespace decant
