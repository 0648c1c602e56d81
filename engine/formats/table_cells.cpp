#include "engine/formats/table_cells.h"

#include <fmt/format.h>

#include "engine/base/text.h"
#include "engine/data/time_column.h"
#include "engine/ingest/number_reader.h"

namespace decant {
namespace {

Result<Time> read_time_cell(std::string_view text, const TimeSpelling& spelling) {
    const TimeReader reader(spelling);
    if (spelling.unit == 0 || !parse_real(text, Comma::decimal)) return reader.read_written(text);
    DECANT_LET(instants, reader.read(text));
    return instants.first;
}

// Tables write "for ever" as a far year, such as 9999. Gives that year, if the text is a time in all else.
std::optional<int> far_year_in(std::string_view text, const TimeSpelling& spelling) {
    constexpr size_t digits = 4;
    constexpr int last_year = 9999;
    if (spelling.unit != 0 && parse_real(text, Comma::decimal)) return text.starts_with('-') ? 0 : last_year;
    for (size_t at = 0; at + digits <= text.size(); ++at) {
        const std::string year(text.substr(at, digits));
        if (!std::ranges::all_of(year, is_digit) || (at > 0 && is_digit(text[at - 1]))) continue;
        if (read_time_cell(std::string(text).replace(at, digits, "2000"), spelling)) return std::stoi(year);
    }
    return std::nullopt;
}

// From 1927 to 2173, or the last day of 9999.
bool is_day_number(std::string_view text) {
    const double number = parse_real(text, Comma::decimal).value_or(0);
    return (number >= 1e4 && number < 1e5) || std::floor(number) == 2'958'465;
}

Status read_time(const Table& table, size_t column, Value& cell) {
    constexpr int first_year = 1900;
    constexpr int end_year = 2149;
    const Table::Declaration& declared = table.columns[column].declared;
    const std::string_view text = trim(cell.text);
    if (declared.spelling.unit == 0 && declared.spelling.format.empty() &&
        (spells_short_date(text) || is_day_number(text)))
        return Error{"bad_time", quote(text) + " could be a year, a date, a spreadsheet's day number, or seconds",
                     "write it like '2024-03-01', or declare the column's FORMAT, or UNIT days"};
    const Result<Time> time = read_time_cell(text, declared.spelling);
    if (!time) {
        const std::optional<int> year = far_year_in(text, declared.spelling);
        if (year && ((column == table.until && *year > end_year) || (column == table.since && *year < first_year)))
            return Ok{};
        return time.error();
    }
    cell.integer = *time;
    if (declared.has_zone) return Ok{};
    // A time that names its zone is the same wherever it is read.
    TimeSpelling elsewhere = declared.spelling;
    elsewhere.zone = *Zone::load("-01:00");
    if (const Result<Time> other = read_time_cell(text, elsewhere); !other || *other != *time) cell.real = in_no_zone;
    return Ok{};
}

// 90s, 1h30m, 01:30:00 or 15 min, perhaps with a sign.
std::optional<double> seconds_in(std::string_view text) {
    const double sign = text.starts_with('-') ? -1 : 1;
    if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
    std::string plain = lower(text);
    std::erase(plain, ' ');
    std::ranges::replace(plain, ',', '.');
    for (const std::string_view word :
         {"seconds", "second", "sec", "minutes", "minute", "min", "hours", "hour", "days", "day"})
        replace_all(plain, word, word.substr(0, 1));
    if (const std::vector<std::string_view> parts = split(plain, ':'); parts.size() == 3)
        plain = fmt::format("{}h{}m{}s", parts[0], parts[1], parts[2]);
    const std::optional<Duration> duration = parse_duration(plain);
    return duration ? std::optional(sign * to_seconds(*duration)) : std::nullopt;
}

// False if the text is not of the column's type.
bool read_plain(const Table::Column& column, Value& cell) {
    const std::string_view text = trim(cell.text);
    if (column.type == Type::boolean) {
        if (const std::optional<bool> truth = parse_boolean(text)) cell.integer = *truth ? 1 : 0;
        return !is_null(cell.integer);
    }
    cell.integer = parse_integer(text, Comma::unless_grouping).value_or(null_int);
    cell.real = parse_real(text, Comma::unless_grouping).value_or(null_real);
    if (column.declared.is_duration && is_null(cell.real)) cell.real = seconds_in(text).value_or(null_real);
    return column.type == Type::integer ? !is_null(cell.integer) : std::isfinite(cell.real);
}

}  // namespace

Status read_cell(const Table& table, size_t column, Value& cell) {
    const Table::Column& its = table.columns[column];
    cell = {.text = std::move(cell.text), .has_text = cell.has_text || its.declared.is_key};
    if (is_missing_marker(its.declared.input, cell.text)) cell = {};
    if (cell.text.find('\0') != std::string::npos) return Error{"bad_value", its.name + " holds a NUL byte"};
    if (its.type == Type::text && its.spells_numbers) read_plain(its, cell);
    if (its.type == Type::text || means_missing(cell.text)) return Ok{};
    if (its.type == Type::time) {
        const Status read = read_time(table, column, cell);
        return read ? read : Error{"bad_time", its.name + ": " + read.error().message, read.error().hint};
    }
    if (read_plain(its, cell)) return Ok{};
    return Error{"bad_value", fmt::format("{} is {}, which is no {}", its.name, quote(cell.text),
                                          its.declared.is_duration ? "duration such as 15m" : type_name(its.type))};
}

}  // namespace decant
