#include "engine/data/zone.h"

#include <fmt/format.h>

#include "engine/base/text.h"

namespace decant {

std::optional<Duration> parse_utc_offset(std::string_view text) {
    if (text.size() < 3 || (text[0] != '+' && text[0] != '-')) return std::nullopt;
    std::string digits(text.substr(1));
    if (digits.size() == 5 && digits[2] == ':') digits.erase(2, 1);
    if (digits.size() == 2) digits += "00";
    if (digits.size() != 4 || !std::ranges::all_of(digits, is_digit)) return std::nullopt;
    const int number = std::stoi(digits);
    if (number / 100 > 23 || number % 100 > 59) return std::nullopt;
    const Duration offset = (number / 100 * hour) + (number % 100 * minute);
    return text[0] == '-' ? -offset : offset;
}

Result<Zone> Zone::load(const std::string& name) {
    Zone zone;
    if (same_name(name, "UTC")) return zone;
    zone.name_ = name;
    zone.is_utc_ = false;
    if (const auto offset = parse_utc_offset(name)) {
        zone.rules_ = cctz::fixed_time_zone(cctz::seconds(*offset / second));
        return zone;
    }
    // cctz would open any path, and "localtime" would make a script's results depend on the machine.
    const bool is_name = !name.empty() && name[0] != '/' && name.find_first_of(".:") == std::string::npos;
    if (is_name && name != "localtime" && cctz::load_time_zone(name, &zone.rules_)) return zone;
    return Error{"unknown_zone", "no time zone " + quote(name), "write one like 'Europe/Rome' or '-05:00'"};
}

Time Zone::to_local(Time instant) const {
    if (is_utc_) return instant;
    const cctz::time_point<cctz::seconds> point{cctz::seconds{floor_to(instant, second) / second}};
    return instant + (rules_.lookup(point).offset * second);
}

void Zone::append_time(std::string& out, Time instant) const {
    if (is_utc_) return decant::append_time(out, instant);
    // RFC 3339 has no seconds in an offset, as the mean times of the early 1900s had.
    const Duration minutes = (to_local(instant) - instant) / minute;
    decant::append_time(out, instant + (minutes * minute));
    out.back() = minutes < 0 ? '-' : '+';
    out += fmt::format("{:02}:{:02}", std::abs(minutes) / 60, std::abs(minutes) % 60);
}

std::string Zone::time_text(Time instant) const {
    std::string text;
    append_time(text, instant);
    return text;
}

std::string Zone::format(Time instant, const std::string& pattern) const {
    return cctz::format(pattern, cctz::time_point<std::chrono::nanoseconds>(std::chrono::nanoseconds(instant)), rules_);
}

std::optional<Duration> Zone::offset_called(std::string_view abbreviation, Time around) const {
    constexpr Duration season = 91 * day;
    for (const Duration shift : {Duration{0}, -season, season, 2 * season}) {
        const auto found = rules_.lookup(cctz::time_point<cctz::seconds>{cctz::seconds{(around + shift) / second}});
        if (same_name(found.abbr, abbreviation)) return found.offset * second;
    }
    return std::nullopt;
}

Zone::Instants Zone::from_local(Time local) const {
    if (is_utc_) return {local, local, false};
    const Time whole = floor_to(local, second);
    const auto found = rules_.lookup(cctz::civil_second(1970) + (whole / second));
    const auto instant = [&](auto point) { return (point.time_since_epoch().count() * second) + (local - whole); };
    if (found.kind == cctz::time_zone::civil_lookup::SKIPPED) return {instant(found.trans), instant(found.trans), true};
    return {instant(found.pre), instant(found.post), false};
}

}  // namespace decant
