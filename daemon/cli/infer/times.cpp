#include "daemon/cli/infer/times.h"

#include <fmt/format.h>

#include "engine/data/time_column.h"

namespace decant {
namespace {

using Strings = std::vector<std::string>;

bool is_named_like_time(const std::string& path) {
    const std::string name = lower(path.substr(path.rfind('.') + 1));
    const auto has = [&](std::string_view word) { return name.find(word) != std::string::npos; };
    return name == "t" || name == "ts" || name.ends_with("_at") || name.ends_with("_time") || name.ends_with("_date") ||
           name.starts_with("time") || name.starts_with("date") || has("timestamp") || has("datetime") ||
           has("datum") || has("epoch") || has("unix") || has("last_seen");
}

struct FormatFit {
    std::string format;
    size_t faults = 0;
    double travel = 0;  // How far the times move in all.
};

// Nothing, unless nearly all the texts can be read.
std::optional<FormatFit> fit_of(const Strings& texts, const std::string& format) {
    const size_t most_faults = std::max<size_t>(texts.size() / 20, texts.size() > 3 ? 1 : 0);
    const TimeReader reader({format});
    FormatFit fit{format};
    Time last = min_time;
    for (const std::string& text : texts) {
        const auto instants = reader.read(text);
        if (!instants && ++fit.faults > most_faults) return std::nullopt;
        if (!instants) continue;
        if (last != min_time) fit.travel += std::abs(to_seconds(instants->first) - to_seconds(last));
        last = instants->first;
    }
    return last != min_time ? std::optional(fit) : std::nullopt;
}

// For a time of day that is one number at the end. It may have lost its leading zeros, so the longest decides.
std::string clock_format(const Strings& texts) {
    size_t digits = 0;
    for (const std::string& text : texts)
        if (is_digit(text.back())) digits = std::max(digits, text.size() - 1 - text.rfind(' '));
    if (digits <= 2) return " %H";
    return digits <= 4 ? " %H%M" : " %H%M%S";
}

std::vector<std::string> formats_like(const std::string& example, const std::string& clock) {
    const size_t first_mark = example.find_first_not_of("0123456789");
    const std::string mark = first_mark == std::string::npos ? "" : example.substr(first_mark, 1);
    const size_t last = example.find_first_of(" T,", first_mark + 1);
    const bool has_century = first_mark == 4 || std::min(last, example.size()) - example.rfind(mark, last - 1) == 5;
    std::vector<std::string> dates{"%Y%m%d"};
    if (has_century)
        dates = {fmt::format("%Y{0}%m{0}%d", mark), fmt::format("%d{0}%m{0}%Y", mark),
                 fmt::format("%m{0}%d{0}%Y", mark)};
    if (mark == " ") dates = {"%Y %m %d"};
    if (!has_century && mark != " " && !mark.empty())
        dates = {fmt::format("%d{0}%m{0}%y", mark), fmt::format("%m{0}%d{0}%y", mark),
                 fmt::format("%y{0}%m{0}%d", mark), fmt::format("%d{0}%b{0}%y", mark)};
    if (first_mark == 4) dates.resize(1);
    if (first_mark < 4 && has_century) dates.erase(dates.begin());
    if (first_mark == 8) dates = {"%Y%m%d"};
    std::vector<std::string> formats;
    for (const std::string& date : dates)
        for (const char* time : {"", " %H:%M:%S", " %H:%M", " %I:%M:%S %p", " %I:%M %p", " %H.%M.%S", "T%H:%M:%S",
                                 ", %H:%M:%S", ", %I:%M:%S %p", " %H:%M:%S %z", clock.c_str(), " %H %M", " %H %M %S"})
            formats.push_back(date + time);
    return formats;
}

// Of several formats that fit equally, one wins if its times move far less: with day and month swapped, each day is a
// jump. But daily rows look just like monthly ones.
Strings best_formats(const Strings& texts, const Strings& candidates) {
    constexpr double clearly = 5;
    std::vector<FormatFit> fits;
    const auto spaces = std::ranges::count(texts[texts.size() / 2], ' ');
    for (const std::string& format : candidates) {
        // A space in a format may match nothing, so this one would fit 2300 too.
        if (format.find("%H %M") != std::string::npos && std::ranges::count(format, ' ') > spaces) continue;
        if (const auto fit = fit_of(texts, format)) fits.push_back(*fit);
    }
    std::ranges::stable_sort(fits, {}, [](const FormatFit& fit) { return std::pair(fit.faults, fit.travel); });
    Strings formats;
    for (const FormatFit& fit : fits) {
        const FormatFit& best = fits.front();
        const bool is_daily = best.travel >= to_seconds(day) * static_cast<double>(texts.size() - 1);
        if (fit.faults == best.faults && (fit.travel <= clearly * best.travel || is_daily))
            formats.push_back(fit.format);
    }
    return formats;
}

Strings formats_for(const Strings& texts, bool takes_numbers) {
    const std::string& example = texts[texts.size() / 2];
    if (has_shape_of_stamp(example) && example.size() <= 14) {
        const auto fit = fit_of(texts, std::string("%Y%m%d%H%M%S").substr(0, example.size() - 2));
        // A serial number may look like a date, but it does not move.
        if (fit && (takes_numbers || fit->travel > 0)) return {fit->format};
    }
    if (takes_numbers && std::ranges::all_of(texts, spells_short_date)) {
        Strings candidates{"%Y%m", "%y%m%d", "%d%m%y"};
        if (example.size() == 4) candidates = {"%Y"};
        if (example.size() == 7) candidates = {"%Y%j"};
        Strings formats = best_formats(texts, candidates);
        if (!formats.empty()) return formats;
    }
    if (!takes_numbers && parse_real(example, Comma::decimal)) return {};
    if (fit_of(texts, "")) return {""};
    return best_formats(texts, formats_like(example, clock_format(texts)));
}

// Names such as "Date (MM/DD/YYYY)" say what the dates may not.
void keep_order_in_name(Strings& formats, const std::string& name) {
    const std::string plain = plain_name(name);
    for (const auto& [words, start] : {std::pair("mm_dd_yy", "%m"), std::pair("dd_mm_yy", "%d")}) {
        const auto differs = [wanted = start](const std::string& format) { return !format.starts_with(wanted); };
        if (plain.find(words) != std::string::npos && !std::ranges::all_of(formats, differs))
            std::erase_if(formats, differs);
    }
}

std::string unit_of_numbers(const Strings& texts, const std::string& name) {
    const std::string plain = plain_name(name);
    for (const std::string unit : {"ms", "us", "ns"})
        if (plain.ends_with('_' + unit)) return unit;
    const auto is_day_number = [](const std::string& text) {
        const double number = parse_real(text, Comma::decimal).value_or(0);
        return number >= 30'000 && number < 70'000;
    };
    const auto days = static_cast<size_t>(std::ranges::count_if(texts, is_day_number));
    if (days == 0) return std::ranges::any_of(texts, spells_short_date) ? "s" : "";
    const bool says_seconds = plain.ends_with("_s") || plain.find("sec") != std::string::npos;
    const auto is_number = [](const std::string& text) { return parse_real(text, Comma::decimal).value_or(0) != 0; };
    return !says_seconds && std::cmp_equal(days, std::ranges::count_if(texts, is_number)) ? "days" : "s";
}

// HOBO loggers name the offset in the header.
std::string zone_in_name(const std::string& name) {
    const size_t place = std::min(name.find("GMT"), name.find("UTC"));
    return place != std::string::npos && parse_utc_offset(name.substr(place + 3, 6)) ? name.substr(place + 3, 6) : "";
}

// The USGS gives the zone of each row in the next column, and only there are the abbreviations known to be American.
void add_zone_column(const FileSample& sample, TimeGuess& guess) {
    static const std::map<std::string, std::string> zones{
        {"EST", "America/New_York"},    {"EDT", "America/New_York"},    {"CST", "America/Chicago"},
        {"CDT", "America/Chicago"},     {"MST", "America/Denver"},      {"MDT", "America/Denver"},
        {"PST", "America/Los_Angeles"}, {"PDT", "America/Los_Angeles"}, {"AKST", "America/Anchorage"},
        {"AKDT", "America/Anchorage"},  {"HST", "Pacific/Honolulu"},    {"AST", "America/Puerto_Rico"}};
    const size_t next = guess.columns.back() + 1;
    if (next == sample.columns.size() || sample.columns[next].name != "tz_cd" || guess.formats != Strings{""}) return;
    const auto zone = zones.find(sample.columns[next].texts.front());
    if (zone == zones.end()) return;
    guess.columns.push_back(next);
    guess.zone = zone->second;
}

std::optional<TimeGuess> try_columns(const FileSample& sample, size_t first, size_t count,
                                     bool by_day_of_year = false) {
    if (first + count > sample.columns.size()) return std::nullopt;
    TimeGuess guess;
    for (size_t i = 0; i < count; ++i) guess.columns.push_back(first + i);
    Strings texts = time_texts(sample, guess.columns);
    std::erase(texts, "");
    if (texts.empty()) return std::nullopt;
    const std::string& name = sample.columns[first].name;
    if (by_day_of_year)
        guess.formats = best_formats(texts, {"%Y %j", "%Y %j" + clock_format(texts), "%Y %j %H:%M", "%Y %j %H:%M:%S",
                                             "%Y %j %H %M", "%Y %j %H %M %S"});
    else
        guess.formats = formats_for(texts, is_named_like_time(name) || (!sample.has_header && first == 0));
    if (guess.formats.empty()) return std::nullopt;
    keep_order_in_name(guess.formats, name);
    if (guess.formats == Strings{""}) guess.unit = unit_of_numbers(texts, name);
    guess.zone = zone_in_name(name);
    add_zone_column(sample, guess);
    return guess;
}

// Campbell's older loggers write a year, a day and an hhmm with no header.
bool is_campbell_time(std::span<const SampledColumn> columns) {
    const auto lies_in = [&](size_t place, int64_t lowest, int64_t highest) {
        return std::ranges::all_of(columns[place].texts, [&](const std::string& text) {
            const int64_t number = parse_integer(text, Comma::decimal).value_or(-1);
            return number >= lowest && number <= highest;
        });
    };
    return columns.size() > 2 && lies_in(0, 1970, 2100) && lies_in(1, 1, 366) && lies_in(2, 0, 2400) &&
           !lies_in(2, 0, 59);
}

bool is_year(const SampledColumn& column) {
    return std::set<std::string>{"yy", "yyyy", "year", "yr", "year_rtm"}.contains(lower(column.name));
}

// How many of the first columns are named like the parts of a time of day.
size_t count_clock_columns(std::span<const SampledColumn> columns) {
    static const std::array<std::set<std::string>, 3> parts{
        {{"h", "hh", "hr", "hour", "time", "hhmm", "hrmin", "hour_minute", "hour_minute_rtm"},
         {"m", "mm", "mn", "min", "minute"},
         {"s", "ss", "sec", "second"}}};
    size_t count = 0;
    while (count < std::min(parts.size(), columns.size()) && parts.at(count).contains(plain_name(columns[count].name)))
        ++count;
    return count;
}

// How many columns after the first may go on with its time: a time of day after a date, or an offset after a time.
size_t count_columns_after_date(std::span<const SampledColumn> columns) {
    if (columns.size() < 2 || columns[0].texts.empty() || columns[1].texts.empty()) return 0;
    const std::string& next = columns[1].texts.front();
    if (columns[0].texts.front().find(':') != std::string::npos)
        return same_name(next, "am") || same_name(next, "pm") || (next.size() == 6 && parse_utc_offset(next)) ? 1 : 0;
    // After a date, h is more often a height.
    const size_t named = same_name(columns[1].name, "h") ? 0 : count_clock_columns(columns.subspan(1));
    return std::max<size_t>(named, parse_real(next, Comma::decimal) ? 0 : 1);
}

// The guess takes as many columns, from this one on, as belong to the time.
std::optional<TimeGuess> try_from(const FileSample& sample, size_t first) {
    static const std::set<std::string> days_of_year{"day",         "doy",        "jday",   "yday",
                                                    "day_of_year", "julian_day", "day_rtm"};
    const auto rest = std::span(sample.columns).subspan(first);
    if (!sample.has_header && is_campbell_time(rest)) return try_columns(sample, first, 3, true);
    if (is_year(rest.front())) {
        if (rest.size() > 1 && days_of_year.contains(plain_name(rest[1].name)))
            return try_columns(sample, first, 2 + count_clock_columns(rest.subspan(2)), true);
        return rest.size() < 3 ? std::nullopt : try_columns(sample, first, 3 + count_clock_columns(rest.subspan(3)));
    }
    for (size_t clock = count_columns_after_date(rest); clock > 0; --clock)
        if (auto guess = try_columns(sample, first, 1 + clock)) return guess;
    return try_columns(sample, first, 1);
}

}  // namespace

std::vector<std::string> time_texts(const FileSample& sample, const std::vector<size_t>& columns) {
    Strings texts;
    for (size_t row = 0; row < sample.columns[columns.front()].texts.size(); ++row) {
        Strings parts;
        for (const size_t place : columns)
            if (const Strings& cells = sample.columns[place].texts; row < cells.size() && !cells[row].empty())
                parts.push_back(cells[row]);
        texts.push_back(parts.size() == columns.size() ? join(parts, " ") : "");
    }
    return texts;
}

// The first column that is named like a time wins, then the first that reads like one. Then one that is not
// nested, and a text. Of two that are alike in all this, a later one wins if it is much finer.
std::optional<TimeGuess> guess_time(const FileSample& sample) {
    std::optional<TimeGuess> best;
    int best_rank = -1;
    size_t best_times = 0;
    for (size_t first = 0; first < sample.columns.size(); ++first) {
        const SampledColumn& column = sample.columns[first];
        const auto guess = try_from(sample, first);
        if (!guess) continue;
        const bool is_text = guess->columns.size() > 1 || !parse_real(column.texts.back(), Comma::decimal);
        const bool is_nested = column.name.find('.') != std::string::npos;
        const int rank =
            (is_year(column) || is_named_like_time(column.name) ? 4 : 0) + (is_nested ? 0 : 2) + (is_text ? 1 : 0);
        const Strings texts = time_texts(sample, guess->columns);
        const size_t times = std::set(texts.begin(), texts.end()).size();
        if (rank > best_rank || (rank == best_rank && is_text && times >= 2 * best_times))
            std::tie(best, best_rank, best_times) = std::tuple(guess, rank, times);
    }
    return best;
}

}  // namespace decant
