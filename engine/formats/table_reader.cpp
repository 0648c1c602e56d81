#include "engine/formats/table_reader.h"

#include <fmt/format.h>

#include "engine/base/limits.h"
#include "engine/base/text.h"
#include "engine/formats/csv_cells.h"
#include "engine/ingest/scalars.h"

namespace decant {
namespace {

// Consumes a row, which ends at the first line break outside quotes.
std::string_view take_row(std::string_view& rest, size_t& line_number) {
    bool quoted = false;
    size_t end = 0;
    for (; end < rest.size() && (quoted || (rest[end] != '\n' && rest[end] != '\r')); ++end) {
        const bool starts_cell = end == 0 || std::string_view(",;\t \"").find(rest[end - 1]) != std::string_view::npos;
        if (rest[end] == '"') quoted = !quoted && starts_cell;
        if (rest[end] == '\n') ++line_number;
    }
    const std::string_view row = rest.substr(0, end);
    rest.remove_prefix(std::min(rest.size(), end + (rest.substr(end).starts_with("\r\n") ? 2 : 1)));
    ++line_number;
    return row;
}

char delimiter_of(std::string_view header) {
    CsvCells cells;
    for (const char delimiter : csv_delimiters)
        if (cells.split(header, delimiter) == CsvCells::Outcome::whole && cells.size() > 1) return delimiter;
    return ',';
}

void infer_type(Table::Column& column, Comma comma) {
    bool integers = true;
    bool any = false;
    for (const Value& cell : column.cells) {
        if (means_missing(cell.text)) continue;
        // 007 is a name.
        const bool padded = cell.text.size() > 1 && cell.text[0] == '0' && std::ranges::all_of(cell.text, is_digit);
        const auto real = parse_real(cell.text, comma);
        if (padded || !real || !std::isfinite(*real)) return;
        integers = integers && parse_integer(cell.text, comma) && cell.text.find_first_of(".,") == std::string::npos;
        any = true;
    }
    if (!any) return;
    column.type = integers ? Type::integer : Type::real;
    for (Value& cell : column.cells) {
        cell.real = parse_real(cell.text, comma).value_or(null_real);
        cell.integer = parse_integer(cell.text, comma).value_or(null_int);
    }
}

// This and `add_row` return what is wrong, or an empty string.
std::string add_header(Table& table, const CsvCells& cells) {
    if (cells.filled() > limits::columns) return "the header has too many columns";
    for (size_t i = 0; i < cells.filled(); ++i)
        table.columns.push_back({cells[i].empty() ? fmt::format("column{}", i + 1) : std::string(cells[i])});
    return {};
}

std::string add_row(Table& table, const CsvCells& cells) {
    if (cells.size() < table.columns.size() || cells.filled() > table.columns.size())
        return fmt::format("it has {} cells, and the header has {}", cells.size(), table.columns.size());
    if ((table.rows() + 1) * table.columns.size() > limits::table_cells)
        return fmt::format("a table may have {} cells", limits::table_cells);
    for (size_t i = 0; i < table.columns.size(); ++i)
        table.columns[i].cells.push_back(cells[i].empty() ? Value{} : Value::of_text(cells[i]));
    return {};
}

}  // namespace

Result<Table> read_table(std::string name, std::string_view csv, const std::string& file) {
    std::string text;
    append_as_utf8(text, without_byte_order_mark(csv));
    Table table{std::move(name), {}};
    CsvCells cells;
    char delimiter = 0;
    size_t line_number = 0;
    const auto bad_line = [&](const std::string& why) {
        return Error{"bad_table", fmt::format("{}, line {}: {}", file, line_number, why)};
    };
    for (std::string_view rest = text; !rest.empty();) {
        const std::string_view row = take_row(rest, line_number);
        if (row.find('\0') != std::string_view::npos) return bad_line("it has NUL bytes; save the file as UTF-8");
        if (table.columns.empty()) delimiter = delimiter_of(row);
        if (cells.split(row, delimiter) != CsvCells::Outcome::whole) return bad_line("a quote is out of place");
        if (cells.filled() == 0) continue;
        const std::string fault = table.columns.empty() ? add_header(table, cells) : add_row(table, cells);
        if (!fault.empty()) return bad_line(fault);
    }
    if (table.columns.empty()) return Error{"bad_table", file + " is empty", "a table needs a header line"};
    for (Table::Column& column : table.columns)
        infer_type(column, delimiter == ',' ? Comma::unless_grouping : Comma::decimal);
    return table;
}

}  // namespace decant
