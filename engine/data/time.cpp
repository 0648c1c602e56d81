#include "engine/data/time.h"

#include <array>
#include <charconv>
#include <chrono>
#include <cmath>
#include <fmt/compile.h>

#include "engine/base/text.h"

namespace decant {
namespace {

struct Unit {
    std::string_view name;
    Duration length;
};
constexpr std::array<Unit, 7> units{
    {{"d", day}, {"h", hour}, {"m", minute}, {"s", second}, {"ms", millisecond}, {"us", microsecond}, {"ns", 1}}};

}  // namespace

void append_time(std::string& out, Time time) {
    const Time midnight = floor_to(time, day);
    const std::chrono::year_month_day date{std::chrono::sys_days{std::chrono::days{midnight / day}}};
    const Duration clock = time - midnight;
    std::array<char, 40> text{};
    char* end = fmt::format_to(text.data(), FMT_COMPILE("{}-{:02}-{:02}T{:02}:{:02}:{:02}"), int{date.year()},
                               unsigned{date.month()}, unsigned{date.day()}, clock / hour, clock % hour / minute,
                               clock % minute / second);
    if (clock % second != 0) {
        end = fmt::format_to(end, FMT_COMPILE(".{:09}"), clock % second);
        while (end[-1] == '0') --end;
    }
    out.append(text.data(), end).push_back('Z');
}

std::string time_text(Time time) {
    std::string text;
    append_time(text, time);
    return text;
}

std::optional<Duration> parse_duration(std::string_view text) {
    if (text.empty()) return std::nullopt;
    Duration total = 0;
    while (!text.empty()) {
        double count = 0;
        const auto number = std::from_chars(text.begin(), text.end(), count, std::chars_format::fixed);
        if (!is_digit(text.front()) || number.ec != std::errc{}) return std::nullopt;
        const std::string_view name(number.ptr, std::find_if(number.ptr, text.end(), is_digit));
        const auto* unit = std::ranges::find_if(units, [&](const Unit& known) { return same_name(known.name, name); });
        if (unit == units.end()) return std::nullopt;
        const double length = count * static_cast<double>(unit->length);
        if (length > static_cast<double>(longest_duration - total)) return std::nullopt;
        total += std::llround(length);
        text = {name.end(), text.end()};
    }
    return total;
}

std::string duration_text(Duration duration) {
    if (duration == 0) return "0s";
    const auto* unit = std::ranges::find_if(units, [&](const Unit& known) { return duration % known.length == 0; });
    return std::to_string(duration / unit->length).append(unit->name);
}

}  // namespace decant
