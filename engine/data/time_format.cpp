#include "engine/data/time_format.h"

#include <cctz/time_zone.h>
#include <chrono>
#include <ctime>

#include "engine/base/text.h"

namespace decant {
namespace {

std::vector<std::string_view> words_between_spaces(std::string_view text) {
    std::vector<std::string_view> words = split(text, ' ');
    std::erase(words, std::string_view());
    return words;
}

// 4 for %H%M. 0 unless the word is several numbers, of which the first may start with a zero.
size_t digits_run_together(std::string_view word) {
    if (word.size() < 4 || word.size() % 2 != 0 || word.starts_with("%Y")) return 0;
    size_t digits = 0;
    for (; !word.empty(); word.remove_prefix(2)) {
        if (word[0] != '%' || std::string_view("YymdHIMS").find(word[1]) == std::string_view::npos) return 0;
        digits += word[1] == 'Y' ? 4U : 2U;
    }
    return digits;
}

}  // namespace

TimeFormat::TimeFormat(const std::string& format) {
    bool has_month = false;
    for (size_t i = 0; i < format.size(); ++i) {
        if (format[i] != '%' || i + 1 == format.size()) {
            cctz_format_ += format[i];
            continue;
        }
        const char code = format[++i];
        has_offset_ = has_offset_ || code == 'z' || code == 's';
        has_month = has_month || std::string_view("mbBhFDs").find(code) != std::string_view::npos;
        if (code == 'j') through_day_of_year_ = format.substr(0, i + 1);
        if (code == 'f')
            cctz_format_ += "%E*f";
        else if (code == 'Y' && format.compare(i + 1, 1, "%") == 0)
            cctz_format_ += "%E4Y";  // A plain %Y would take the month's digits too.
        else if (code == 'z')
            cctz_format_ += "%Ez";
        else if (code == 'S' && format.find("%f") == std::string::npos && format.compare(i + 1, 1, ".") != 0)
            cctz_format_ += "%E*S";
        else
            cctz_format_ += {'%', code};
    }
    if (has_month) through_day_of_year_.clear();
    for (const std::string_view word : words_between_spaces(format)) word_digits_.push_back(digits_run_together(word));
    if (std::ranges::all_of(word_digits_, [](size_t digits) { return digits == 0; })) word_digits_.clear();
}

Status TimeFormat::validate(const std::string& format) {
    constexpr std::string_view known = "YymdejHIMSpbBhaAfzsFTRD%";
    bool has_year = false;
    for (size_t i = format.find('%'); i != std::string::npos; i = format.find('%', i + 2)) {
        const char code = format[i + 1];
        has_year = has_year || std::string_view("YyFDs").find(code) != std::string_view::npos;
        if (known.find(code) != std::string_view::npos) continue;
        return Error{"bad_format", "a FORMAT cannot hold " + quote(format.substr(i, 2)),
                     code == 'Z' ? "abbreviations are ambiguous: spell it out as text, and give ZONE"
                                 : "use %Y %y %m %b %d %j %H %I %p %M %S %f %z"};
    }
    if (!has_year) return Error{"bad_format", "the FORMAT has no year", "write one like '%d/%m/%Y %H:%M:%S'"};
    return Ok{};
}

std::optional<TimeFormat::Parsed> TimeFormat::parse(std::string_view text) const {
    const std::string padded = with_leading_zeros(text);
    const auto parsed = parse_exactly(padded);
    return parsed ? parsed : parse_end_of_day(padded);
}

// Loggers and spreadsheets write 00:30 as the number 30.
std::string TimeFormat::with_leading_zeros(std::string_view text) const {
    if (word_digits_.empty()) return std::string(text);
    const std::vector<std::string_view> words = words_between_spaces(text);
    if (words.size() != word_digits_.size()) return std::string(text);
    std::string padded;
    for (size_t i = 0; i < words.size(); ++i) {
        if (i > 0) padded += ' ';
        if (words[i].size() < word_digits_[i] && std::ranges::all_of(words[i], is_digit))
            padded.append(word_digits_[i] - words[i].size(), '0');
        padded += words[i];
    }
    return padded;
}

std::optional<TimeFormat::Parsed> TimeFormat::parse_exactly(const std::string& text) const {
    cctz::time_point<cctz::seconds> point;
    cctz::detail::femtoseconds fraction{};
    // The public overloads overflow on a far year.
    if (!cctz::detail::parse(cctz_format_, text, cctz::utc_time_zone(), &point, &fraction)) return std::nullopt;
    Parsed parsed{point.time_since_epoch().count(), fraction / std::chrono::nanoseconds(1)};
    if (through_day_of_year_.empty()) return parsed;

    // cctz passes over %j, and so has given 1 January.
    std::tm fields{};
    if (strptime(text.c_str(), through_day_of_year_.c_str(), &fields) == nullptr) return std::nullopt;
    if (fields.tm_yday == 365 && !std::chrono::year(fields.tm_year + 1900).is_leap()) return std::nullopt;
    if (__builtin_add_overflow(parsed.seconds, fields.tm_yday * (day / second), &parsed.seconds)) return std::nullopt;
    return parsed;
}

// Loggers write 24:00 for the end of a day. A 24 is the hour if 00 and 01 in its place give times an hour apart.
std::optional<TimeFormat::Parsed> TimeFormat::parse_end_of_day(const std::string& text) const {
    constexpr size_t longest_time = 64;
    constexpr int64_t seconds_per_hour = hour / second;
    if (text.size() > longest_time) return std::nullopt;
    for (size_t place = text.find("24"); place != std::string::npos; place = text.find("24", place + 1)) {
        const auto midnight = parse_exactly(std::string(text).replace(place, 2, "00"));
        if (!midnight || midnight->fraction != 0 || midnight->seconds % seconds_per_hour != 0) continue;
        if (midnight->seconds < earliest_time / second || midnight->seconds > latest_time / second) continue;
        const auto one = parse_exactly(std::string(text).replace(place, 2, "01"));
        if (one && one->seconds == midnight->seconds + seconds_per_hour)
            return Parsed{midnight->seconds + (day / second), 0};
    }
    return std::nullopt;
}

}  // namespace decant
