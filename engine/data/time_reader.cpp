#include "engine/data/time_reader.h"

#include <array>
#include <chrono>
#include <fmt/format.h>

#include "engine/base/text.h"

namespace decant {
namespace {

__extension__ using Wide = __int128;

Error bad_time(std::string_view text, const std::string& why, std::string hint = {}) {
    return {"bad_time", "the time " + quote(text) + " " + why, std::move(hint)};
}

Error out_of_range(std::string_view text) {
    return bad_time(text, "is not between the years 1900 and 2150");
}

constexpr bool in_range(Wide time) {
    return time >= earliest_time && time < latest_time;
}

Result<Zone::Instants> instant(Wide time, std::string_view text) {
    if (!in_range(time)) return out_of_range(text);
    return Zone::Instants{static_cast<Time>(time), static_cast<Time>(time), false};
}

struct Cursor {
    std::string_view rest;

    bool take_any(std::string_view choices) {
        if (rest.empty() || choices.find(rest.front()) == std::string_view::npos) return false;
        rest.remove_prefix(1);
        return true;
    }
    std::string_view take_digits(size_t most = std::string_view::npos) {
        const std::string_view front = rest.substr(0, most);
        const std::string_view digits(front.begin(), std::ranges::find_if_not(front, is_digit));
        rest.remove_prefix(digits.size());
        return digits;
    }
    // -1 if there are too few digits.
    int take_number(size_t fewest, size_t most) {
        const std::string_view digits = take_digits(most);
        int number = 0;
        for (const char digit : digits) number = (number * 10) + (digit - '0');
        return digits.size() < fewest ? -1 : number;
    }
    Duration take_fraction() {
        Duration fraction = 0;
        Duration place = second;
        for (const char digit : take_digits()) fraction += (digit - '0') * (place /= 10);
        return fraction;
    }
};

// A decimal number, perhaps with an exponent, times its unit.
std::optional<Wide> read_number(std::string_view text, Duration unit) {
    constexpr size_t most_whole_digits = 20;
    constexpr size_t fraction_digits = 9;
    Cursor cursor{text};
    const bool negative = text.starts_with('-');
    cursor.take_any("+-");
    std::string digits(cursor.take_digits());
    auto point = std::ssize(digits);
    if (cursor.take_any(".,")) digits += cursor.take_digits();
    if (cursor.take_any("eE")) {
        const int sign = cursor.rest.starts_with('-') ? -1 : 1;
        cursor.take_any("+-");
        const int exponent = cursor.take_number(1, 2);
        if (exponent < 0) return std::nullopt;
        point += ptrdiff_t{sign} * exponent;
    }
    if (digits.empty() || !cursor.rest.empty() || point < 0) return std::nullopt;
    if (std::cmp_greater(point, most_whole_digits)) return latest_time;

    digits.resize(static_cast<size_t>(point) + fraction_digits, '0');
    Wide billionths = 0;
    for (const char digit : digits) billionths = (billionths * 10) + (digit - '0');
    const Wide size = std::max(billionths, -billionths) / second;
    const Wide time = billionths * (unit > 0 ? unit : unit_by_size(size)) / second;
    return negative ? -time : time;
}

// How much the last digit of a day number is worth.
Duration last_place_of_days(std::string_view text) {
    const size_t point = text.find_first_of(".,");
    if (point == std::string_view::npos || text.find_first_of("eE") != std::string_view::npos) return 0;
    Duration place = day;
    for (size_t digit = point + 1; digit < text.size() && place > 0; ++digit) place /= 10;
    return place;
}

// The whole minute or second that a fraction of a day was rounded from, or else the nearest millisecond.
Time roundest_near(Time time, Duration last_place) {
    const auto rounded = [&](Duration step) { return floor_to(time + (step / 2), step); };
    if (time % second == 0) return time;
    for (const Duration step : {minute, second})
        if (2 * std::abs(rounded(step) - time) <= last_place) return rounded(step);
    return rounded(millisecond);
}

// The month, from 1; or -1 if no month's name stands here.
int take_month_name(Cursor& cursor) {
    constexpr std::array<std::string_view, 12> names{"january",   "february", "march",    "april",
                                                     "may",       "june",     "july",     "august",
                                                     "september", "october",  "november", "december"};
    const std::string_view word(cursor.rest.begin(), std::ranges::find_if_not(cursor.rest, [](char c) {
                                    return to_lower(c) >= 'a' && to_lower(c) <= 'z';
                                }));
    const auto* found = std::ranges::find_if(
        names, [&](std::string_view name) { return word.size() >= 3 && same_name(name.substr(0, word.size()), word); });
    if (found == names.end()) return -1;
    cursor.rest.remove_prefix(word.size());
    return static_cast<int>(found - names.begin()) + 1;
}

// Respells dates that can mean only one thing: 1 Mar 2024, Fri, March 1, 2024, 01.03.2024 and 20240301T120000.
std::string with_iso_date(std::string_view text) {
    Cursor cursor{text};
    const auto skip_marks = [&] {
        while (cursor.take_any(" ,-./")) continue;
    };
    if (const int date = cursor.take_number(8, 8); date >= 0 && cursor.take_any("T")) {
        const std::string_view time = cursor.take_digits(6);
        return fmt::format("{}-{}-{} {}:{}:{}{}", date / 10'000, date / 100 % 100, date % 100, time.substr(0, 2),
                           time.substr(std::min<size_t>(2, time.size()), 2), time.size() == 6 ? time.substr(4) : "00",
                           cursor.rest);
    }
    constexpr std::string_view weekdays = "Mon Tue Wed Thu Fri Sat Sun";
    const bool has_weekday = text.size() > 3 && !is_digit(text[0]) && weekdays.find(text.substr(0, 3)) % 4 == 0;
    cursor.rest = has_weekday ? text.substr(std::min(text.find_first_of(", "), text.size())) : text;
    skip_marks();
    int month = take_month_name(cursor);
    skip_marks();
    const int day_of_month = cursor.take_number(1, 2);
    const bool has_point = cursor.rest.starts_with('.');
    skip_marks();
    if (month < 0) month = take_month_name(cursor);
    if (month < 0 && has_point) month = cursor.take_number(1, 2);
    skip_marks();
    const int year = cursor.take_number(4, 4);
    if (day_of_month < 0 || month < 0 || year < 0) return std::string(text);
    cursor.take_any(",");
    return fmt::format("{}-{:02}-{:02}{}", year, month, day_of_month, cursor.rest);
}

// 12:00, 12:00:00.5 or 1:00:00 PM.
std::optional<Duration> take_time_of_day(Cursor& cursor) {
    int hours = cursor.take_number(1, 2);
    const int minutes = cursor.take_any(":") ? cursor.take_number(2, 2) : -1;
    const bool has_seconds = cursor.take_any(":");
    const int seconds = has_seconds ? cursor.take_number(2, 2) : 0;
    const Duration fraction = has_seconds && cursor.take_any(".,") ? cursor.take_fraction() : 0;
    cursor.rest = trim(cursor.rest);
    const std::string_view half = cursor.rest.substr(0, 2);
    const bool has_half = (same_name(half, "am") || same_name(half, "pm")) &&
                          (cursor.rest.size() == 2 || std::isalpha(static_cast<unsigned char>(cursor.rest[2])) == 0);
    if (has_half) {
        if (hours < 1 || hours > 12) return std::nullopt;
        hours = (hours % 12) + (same_name(half, "pm") ? 12 : 0);
        cursor.rest.remove_prefix(2);
    }
    // Loggers write 24:00 for the end of a day, and :60 is a leap second.
    const Duration time = (hours * hour) + (minutes * minute) + (seconds * second) + fraction;
    if (hours < 0 || minutes < 0 || minutes > 59 || seconds < 0 || seconds > 60 || time > day) return std::nullopt;
    return time;
}

}  // namespace

std::optional<Duration> parse_time_unit(std::string_view name) {
    const auto unit = parse_duration("1" + std::string(name));
    return unit && *unit <= second && std::ranges::none_of(name, is_digit) && !name.starts_with('.') ? unit
                                                                                                     : std::nullopt;
}

TimeReader::TimeReader(TimeSpelling spelling) : spelling_(std::move(spelling)), format_(spelling_.format) {}

Result<Zone::Instants> TimeReader::read(std::string_view text, Duration unit_if_undeclared) const {
    text = trim(text);
    if (text.empty()) return Error{"bad_time", "the time is empty"};
    if (!spelling_.format.empty()) return read_formatted(text);

    const Duration unit = spelling_.unit > 0 ? spelling_.unit : unit_if_undeclared;

    if (const auto number = read_number(text, unit))
        return unit == day ? read_day_number(text) : instant(*number, text);
    // rtl_433 writes the time into a recording like this.
    if (text.starts_with('@') && text.ends_with('s'))
        if (const auto number = read_number(text.substr(1, text.size() - 2), second)) return instant(*number, text);
    const bool starts_with_year =
        text.size() > 4 && std::ranges::all_of(text.substr(0, 4), is_digit) && !is_digit(text[4]);
    return starts_with_year ? read_date_and_time(text) : read_date_and_time(with_iso_date(text));
}

Result<Zone::Instants> TimeReader::read_stamp(std::string_view digits) const {
    std::string spelled = "0000-00-00 00:00:00.000";
    size_t place = 0;
    for (const char digit : digits) {
        if (!is_digit(spelled.at(place))) ++place;
        spelled.at(place++) = digit;
    }
    return read_date_and_time(spelled);
}

Result<Time> TimeReader::read_written(std::string_view text) const {
    text = trim(text);
    if (!spelling_.format.empty() && !format_.has_offset())
        if (const auto local = TimeReader({spelling_.format}).read(text); local && !TimeReader({}).read(text))
            return spelling_.zone.from_local(local->first).first;
    const auto read_with = [&](const TimeReader& reader) {
        const bool is_stamp = has_shape_of_stamp(text) && TimeReader({}).read_stamp(text);
        return is_stamp ? reader.read_stamp(text) : reader.read(text);
    };
    const auto instants = read_with(TimeReader({.zone = spelling_.zone}));
    if (instants) return instants->first;
    // What only the zone refuses is a local time that was skipped.
    if (const auto local = read_with(TimeReader({}))) return spelling_.zone.from_local(local->first).first;
    return instants.error();
}

// Spreadsheets count days from 30 December 1899, by the clock on the wall.
Result<Zone::Instants> TimeReader::read_day_number(std::string_view text) const {
    constexpr Time day_zero = -25'569 * day;
    const Wide local = read_number(text, day).value_or(0) + day_zero;
    if (!in_range(local)) return out_of_range(text);
    return from_local(roundest_near(static_cast<Time>(local), last_place_of_days(text)), text);
}

Result<Zone::Instants> TimeReader::read_formatted(std::string_view text) const {
    const auto parsed = format_.parse(text);
    if (!parsed) return bad_time(text, "does not fit FORMAT " + quote(spelling_.format));
    const Wide time = (Wide{parsed->seconds} * second) + parsed->fraction;
    return format_.has_offset() || !in_range(time) ? instant(time, text) : from_local(static_cast<Time>(time), text);
}

Result<Zone::Instants> TimeReader::read_date_and_time(std::string_view text) const {
    const auto unreadable = [&] {
        return bad_time(text, "is neither a number nor like 2024-03-01T12:00:00Z",
                        "give the column a FORMAT, such as FORMAT '%d/%m/%Y %H:%M:%S'");
    };
    Cursor cursor{text};
    const int year = cursor.take_number(4, 4);
    const int month = cursor.take_any("-/.") ? cursor.take_number(1, 2) : -1;
    const int day_of_month = cursor.take_any("-/.") ? cursor.take_number(1, 2) : -1;
    if (year < 0 || month < 0 || day_of_month < 0) return unreadable();
    const auto date = std::chrono::year{year} / month / day_of_month;
    if (!date.ok()) return bad_time(text, "has a date that does not exist");

    Wide local = Wide{std::chrono::sys_days{date}.time_since_epoch().count()} * day;
    if (cursor.take_any("Tt _")) {
        cursor.rest = trim(cursor.rest);
        const auto time_of_day = take_time_of_day(cursor);
        if (!time_of_day) return unreadable();
        local += *time_of_day;
    }
    if (!in_range(local)) return out_of_range(text);

    std::string_view zone = trim(cursor.rest);
    if (zone.empty()) return from_local(static_cast<Time>(local), text);
    if (same_name(zone, "Z") || same_name(zone, "UTC") || same_name(zone, "GMT")) return instant(local, text);
    if (zone.starts_with("UTC") || zone.starts_with("GMT")) zone.remove_prefix(3);
    // A name after the offset, as Go prints one, adds nothing to it.
    if (const auto offset = parse_utc_offset(zone.substr(0, zone.find(' ')))) return instant(local - *offset, text);
    if (std::ranges::any_of(zone, is_digit)) return unreadable();
    if (const auto offset = spelling_.zone.offset_called(zone, static_cast<Time>(local)))
        return instant(local - *offset, text);
    return bad_time(text, "has the zone " + quote(zone) + ", which is ambiguous",
                    "give the column the ZONE that uses it, such as ZONE 'America/Denver'");
}

Result<Zone::Instants> TimeReader::from_local(Time local, std::string_view text) const {
    const Zone::Instants instants = spelling_.zone.from_local(local);
    if (!instants.skipped) return instants;
    return bad_time(text, "does not exist in " + spelling_.zone.name(),
                    "if the logger ignores summer time, give a fixed offset, such as ZONE '+01:00'");
}

}  // namespace decant
