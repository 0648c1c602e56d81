#include "daemon/cli/test/expectation.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include "engine/base/printable.h"
#include "engine/data/time_reader.h"
#include "engine/formats/csv_cells.h"
#include "engine/ingest/scalars.h"

namespace decant {
namespace {

using Cells = std::vector<std::string>;

Cells cells_of(std::string_view line) {
    CsvCells cells;
    cells.split(line, ' ');
    return {cells.all().begin(), cells.all().end()};
}

// A dot leads into an object. Null if there is no such column.
const Json* find_cell(const Json& row, const std::string& name) {
    if (row.contains(name)) return &row[name];
    const size_t dot = name.find('.');
    if (dot == std::string::npos || !row.contains(name.substr(0, dot))) return nullptr;
    return find_cell(row[name.substr(0, dot)], name.substr(dot + 1));
}

std::string text_of(const Json* cell) {
    if (cell == nullptr) return "(no such column)";
    return cell->is_string() ? cell->get<std::string>() : std::string(trim(line_of(*cell)));
}

bool number_matches(double actual, std::string_view expected) {
    const bool rounded = expected.starts_with('~');
    const auto number = parse_real(expected.substr(rounded ? 1 : 0), Comma::decimal);
    if (!number) return false;
    const size_t point = expected.find('.');
    const double decimals = point == std::string_view::npos ? 0 : static_cast<double>(expected.size() - point - 1);
    const double tolerance = (1e-9 * std::max(1.0, std::abs(*number))) + (rounded ? std::pow(10, -decimals) / 2 : 0);
    return std::abs(actual - *number) <= tolerance;
}

bool matches(const Json* cell, const std::string& expected) {
    if (cell == nullptr) return false;
    if (expected == "*") return !cell->is_null();
    if (cell->is_number()) return number_matches(cell->get<double>(), expected);
    const std::string actual = text_of(cell);
    if (actual == expected || fnmatch(expected.c_str(), actual.c_str(), 0) == 0) return true;
    const auto time = TimeReader({}).read(expected);
    return time && time_text(time->first) == actual;
}

std::string show(const Json& rows, const Cells& names) {
    constexpr size_t most_rows = 50;
    std::string text = names.empty() ? "" : "\n  " + join(names, "  ");
    for (size_t i = 0; i < std::min(rows.size(), most_rows); ++i) {
        text += "\n";
        for (const std::string& name : names) text += "  " + printable(text_of(find_cell(rows[i], name)));
        if (names.empty()) text += "  " + text_of(&rows[i]);
    }
    return text;
}

}  // namespace

Status compare_rows(const Json& rows, std::string_view table) {
    std::vector<Cells> expected;
    for (const std::string_view line : split(trim(table), '\n')) expected.push_back(cells_of(line));
    const bool nothing = trim(table) == "nothing";
    if (!nothing && expected.size() < 2)
        return Error{"syntax", "expect needs a header and rows under it, indented, or the word nothing"};
    const Cells names = nothing ? Cells() : expected.front();
    expected.erase(expected.begin());

    const auto unexpected = [&](const std::string& why) { return Error{"unexpected", why}; };
    const std::string actual = "; the rows are:" + show(rows, names) + "\n";
    if (rows.size() != expected.size())
        return unexpected(fmt::format("expected {} rows, and got {}{}", expected.size(), rows.size(), actual));
    for (size_t row = 0; row < rows.size(); ++row) {
        if (expected[row].size() != names.size())
            return Error{"syntax",
                         fmt::format("row {} has {} cells, not {}", row + 1, expected[row].size(), names.size())};
        for (size_t column = 0; column < names.size(); ++column) {
            const Json* cell = find_cell(rows[row], names[column]);
            if (matches(cell, expected[row][column])) continue;
            return unexpected(fmt::format("in row {}, {} is {}, not {}{}", row + 1, names[column],
                                          printable(text_of(cell)), expected[row][column], actual));
        }
    }
    return Ok{};
}

}  // namespace decant
