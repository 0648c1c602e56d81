#include "engine/formats/table_types.h"

#include <algorithm>
#include <cmath>
#include <fmt/format.h>
#include <limits>

#include "engine/base/text.h"
#include "engine/formats/decimal_marks.h"
#include "engine/formats/table_cells.h"

namespace decant {
namespace {

// 007 is a name.
bool is_padded(std::string_view text) {
    return text.size() > 1 && text[0] == '0' && std::ranges::all_of(text, is_digit);
}

bool holds_numbers(const Table::Column& column) {
    const auto is_missing = [](const Value& cell) { return means_missing(cell.text); };
    const auto fits = [&](const Value& cell) {
        return is_missing(cell) ||
               (!is_padded(cell.text) && std::isfinite(parse_real(cell.text, Comma::decimal).value_or(null_real)));
    };
    return std::ranges::all_of(column.cells, fits) && !std::ranges::all_of(column.cells, is_missing);
}

// The cell as a program would have written its number, if that differs only in the decimal mark or in a final .0.
std::string plain_spelling(const Value& cell) {
    std::string text(without_zero_decimals(cell.text));
    std::ranges::replace(text, ',', '.');
    return text;
}

// Positions are numbers however they are spelled, and have no thousands in degrees.
bool is_in_degrees(std::string_view name) {
    return is_named_among(name, {"lat", "latitude", "lon", "lng", "long", "longitude"});
}

bool is_named_like_ids(std::string_view name) {
    const std::string_view last_word = name.substr(name.find_last_of("_ .-") + 1);
    return name.ends_with("Id") || name.ends_with("ID") ||
           is_named_among(last_word, {"id", "no", "nr", "sn", "serial", "code", "version", "probe", "sensor", "channel",
                                      "device", "station", "site", "node", "plot", "tag"});
}

// Would its cells lose something as numbers? A 20-digit serial loses digits, and 1.10 beside 1.1 its identity.
bool holds_ids(const Table::Column& column) {
    if (is_in_degrees(column.name) || is_named_among(column.name, {"x", "y"})) return false;
    const bool is_named_so = is_named_like_ids(column.name);
    std::vector<const Value*> numbers;
    for (const Value& cell : column.cells) {
        if (is_null(cell.real)) continue;
        const bool is_exact = column.type == Type::integer || cell.text.size() <= std::numeric_limits<double>::digits10;
        if (!is_exact && std::ranges::all_of(cell.text, is_digit)) return true;
        const std::string printed = is_null(cell.integer) ? number_text(cell.real) : std::to_string(cell.integer);
        if (is_named_so && plain_spelling(cell) != printed) return true;
        numbers.push_back(&cell);
    }
    if (column.type == Type::integer) return false;
    std::ranges::sort(numbers, {}, &Value::real);
    const auto collide = [](const Value* a, const Value* b) {
        return a->real == b->real && plain_spelling(*a) != plain_spelling(*b);
    };
    return std::ranges::adjacent_find(numbers, collide) != numbers.end();
}

// Gives the first row whose mark could be for decimals or for thousands, if there is one.
std::optional<size_t> read_numbers(Table::Column& column, size_t place, DecimalMarks& marks, char delimiter,
                                   bool& has_marks) {
    // All of a table is at hand, so if this column has one decimal mark throughout, the other one groups.
    const bool has_one_mark = (delimiter == ',' ? marks.has_any() : marks.is_own(place)) && !marks.has_both();
    std::optional<size_t> unclear;
    for (size_t row = 0; row < column.cells.size(); ++row) {
        Value& cell = column.cells[row];
        if (means_missing(cell.text)) continue;
        const Grouping grouping =
            is_in_degrees(column.name) ? Grouping::none : marks.judge(place, cell.text, usual_mark_between(delimiter));
        const bool is_grouped = grouping == Grouping::thousands || (grouping == Grouping::doubtful && has_one_mark);
        if (!unclear && grouping == Grouping::doubtful && !is_grouped) unclear = row;
        std::string text = cell.text;
        if (is_grouped) std::erase_if(text, [](char c) { return c == '.' || c == ','; });
        cell.real = parse_real(text, Comma::decimal).value_or(null_real);
        cell.integer = parse_integer(text, Comma::decimal).value_or(null_int);
        has_marks = has_marks || text.find_first_of(".,") != std::string::npos;
    }
    return unclear;
}

void infer_type(Table::Column& column, size_t place, DecimalMarks& marks, char delimiter) {
    bool has_marks = false;
    const bool is_unclear = read_numbers(column, place, marks, delimiter, has_marks).has_value();
    const auto is_whole = [](const Value& cell) { return means_missing(cell.text) || !is_null(cell.integer); };
    column.type = !has_marks && std::ranges::all_of(column.cells, is_whole) ? Type::integer : Type::real;
    // An expression can read a number out of text only if it has no grouping or brackets.
    const bool is_plain = std::ranges::all_of(column.cells, [](const Value& cell) {
        std::string text = cell.text.substr(cell.text.starts_with('+') ? 1 : 0);
        std::ranges::replace(text, ',', '.');
        return is_null(cell.real) || !is_null(parse_plain_real(text));
    });
    if (!is_unclear && !(is_plain && holds_ids(column))) return;
    column.type = Type::text;
    // Between commas, "1,200" with nothing else to go by is no number.
    column.spells_numbers = is_plain && (!is_unclear || marks.has_both());
}

// A number is read by the decimal marks of its file, and any other cell by itself.
std::optional<CellFault> read_declared(Table& table, size_t place, DecimalMarks& marks, char delimiter) {
    Table::Column& column = table.columns[place];
    bool has_marks = false;
    if (is_numeric(column.type))
        if (const std::optional<size_t> row = read_numbers(column, place, marks, delimiter, has_marks))
            return CellFault{*row,
                             {"bad_value",
                              fmt::format("{} is {}, which could have decimals or thousands", column.name,
                                          quote(column.cells[*row].text)),
                              "save it with no thousands separators"}};
    for (size_t row = 0; row < column.cells.size(); ++row) {
        Value& cell = column.cells[row];
        if (column.type == Type::integer ? !is_null(cell.integer) : std::isfinite(cell.real)) continue;
        if (const Status read = read_cell(table, place, cell); !read) return CellFault{row, read.error()};
    }
    return std::nullopt;
}

}  // namespace

std::optional<CellFault> read_types(Table& table, bool are_declared, char delimiter) {
    DecimalMarks marks(table.columns.size());
    std::vector<bool> is_inferred;
    for (size_t i = 0; i < table.columns.size(); ++i) {
        const Table::Column& column = table.columns[i];
        is_inferred.push_back(!are_declared && column.type == Type::text && holds_numbers(column));
        if (is_inferred.back() ? is_named_like_ids(column.name) : !is_numeric(column.type)) continue;
        for (const Value& cell : column.cells) marks.learn(i, cell.text, usual_mark_between(delimiter));
    }
    for (size_t i = 0; i < table.columns.size(); ++i) {
        if (is_inferred[i]) infer_type(table.columns[i], i, marks, delimiter);
        if (!are_declared && table.columns[i].type != Type::time) continue;
        if (std::optional<CellFault> fault = read_declared(table, i, marks, delimiter)) return fault;
    }
    return std::nullopt;
}

}  // namespace decant
