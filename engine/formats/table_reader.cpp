#include "engine/formats/table_reader.h"

#include <fmt/format.h>
#include <optional>
#include <tuple>

#include "engine/base/collect.h"
#include "engine/base/limits.h"
#include "engine/base/text.h"
#include "engine/formats/csv_cells.h"
#include "engine/formats/csv_header.h"
#include "engine/formats/table_types.h"
#include "engine/ingest/number_reader.h"
#include "engine/ingest/written_number.h"

namespace decant {
namespace {

// A place in a table's text. A row ends at the first line break outside quotes.
class TableRows {
public:
    explicit TableRows(std::string_view text) : rest_(text) {}

    // Moves to the next row that is not blank. False at the end. A row over the limit is cut just beyond it.
    bool next() {
        for (row_ = {}; trim(row_).empty() && row_.size() <= limits::table_row_bytes;) {
            if (rest_.empty()) return false;
            take_row();
        }
        return true;
    }
    [[nodiscard]] std::string_view row() const { return row_; }
    [[nodiscard]] size_t line_number() const { return line_number_; }
    [[nodiscard]] bool is_before_blank_line() const { return rest_.starts_with('\n') || rest_.starts_with('\r'); }

private:
    void take_row() {
        const std::string_view text = rest_.substr(0, limits::table_row_bytes + 1);
        bool quoted = false;
        size_t end = 0;
        line_number_ = ++lines_;
        for (; end < text.size() && (quoted || (text[end] != '\n' && text[end] != '\r')); ++end) {
            if (text[end] == '"')
                quoted = !quoted && (end == 0 || std::string_view(",;\t \"").find(text[end - 1]) != std::string::npos);
            if (text[end] == '\n') ++lines_;
        }
        row_ = text.substr(0, end);
        rest_.remove_prefix(std::min(rest_.size(), end + (rest_.substr(end).starts_with("\r\n") ? 2 : 1)));
    }

    std::string_view rest_;
    std::string_view row_;
    size_t line_number_ = 0;
    size_t lines_ = 0;
};

// One way to read the text: a header, and its separator.
struct TableStart {
    TableRows header;
    char delimiter;
};

struct TableFault {
    size_t line_number;
    std::string why;
    bool is_final = false;  // No other way to read the text would help.
};

std::optional<TableFault> split_row(const TableRows& rows, char delimiter, CsvCells& cells) {
    const size_t line = rows.line_number();
    if (rows.row().size() > limits::table_row_bytes)
        return TableFault{line, fmt::format("the row is longer than {} bytes", limits::table_row_bytes), true};
    if (rows.row().find('\0') != std::string_view::npos)
        return TableFault{line, "it has NUL bytes; save the file as UTF-8", true};
    if (cells.split(rows.row(), delimiter) != CsvCells::Outcome::whole)
        return TableFault{line, "a quote is out of place"};
    return std::nullopt;
}

bool fits_under(size_t width, const CsvCells& cells) {
    return cells.size() >= width && cells.filled() <= width;
}

// Calls `take` with the cells of the header, and then with those of each row.
std::optional<TableFault> walk(const TableStart& start, const auto& take) {
    CsvCells cells;
    TableRows rows = start.header;
    if (auto fault = split_row(rows, start.delimiter, cells)) return fault;
    const size_t width = cells.filled();
    if (width > limits::columns)
        return TableFault{rows.line_number(), fmt::format("the header has more than {} columns", limits::columns),
                          true};
    take(std::span(cells.all()).first(width), rows.line_number());
    for (size_t count = 0; rows.next();) {
        auto fault = split_row(rows, start.delimiter, cells);
        if (!fault && cells.filled() == 0) continue;
        if (!fault && !fits_under(width, cells))
            fault = {rows.line_number(), fmt::format("it has {} cells, and the header has {}", cells.size(), width)};
        const bool is_comment = rows.row().starts_with('#') || rows.row().starts_with("```");
        if (fault && (fault->is_final || !is_comment)) return fault;
        if (fault || (width > 1 && rows.row() == start.header.row())) continue;
        count += width;
        if (count > limits::table_cells)
            return TableFault{rows.line_number(), fmt::format("a table may have {} cells", limits::table_cells), true};
        take(std::span(cells.all()).first(width), rows.line_number());
    }
    return std::nullopt;
}

// The first row that has a cell. Its separator is the first one that splits it.
std::optional<TableStart> first_row(TableRows rows, std::string_view delimiters) {
    CsvCells cells;
    while (rows.next()) {
        const auto splits = [&](char delimiter) { return !split_row(rows, delimiter, cells) && cells.size() > 1; };
        const auto* const found = std::ranges::find_if(delimiters, splits);
        const char delimiter = found != delimiters.end() ? *found : ',';
        if (split_row(rows, delimiter, cells) || cells.filled() > 0) return TableStart{rows, delimiter};
    }
    return std::nullopt;
}

// Unlike a date or a number, a name such as gain_2024 starts with a letter.
bool could_be_names(const CsvCells& cells) {
    return std::ranges::all_of(cells.all(), [](const std::string_view& cell) {
        return (!cell.empty() && is_ascii_letter(cell.front()) && !parse_real(cell, Comma::decimal)) ||
               has_only_words({&cell, 1});
    });
}

// Under a title, the header is the first of the widest rows that have only words, and a fitting row under them.
std::optional<TableStart> under_title(TableRows rows, char delimiter) {
    std::optional<TableStart> best;
    size_t best_width = 1;
    TableRows above = rows;
    size_t width_above = 0;
    CsvCells cells;
    while (rows.next() && rows.line_number() <= limits::title_lines + 2) {
        const auto fault = split_row(rows, delimiter, cells);
        if (fault && fault->is_final) break;
        if (!fault && cells.filled() == 0) continue;
        if (!fault && width_above > best_width && fits_under(width_above, cells)) {
            best = TableStart{above, delimiter};
            best_width = width_above;
        }
        above = rows;
        const bool could_be_header = !fault && !rows.row().starts_with('#') && cells.filled() > best_width &&
                                     cells.filled() <= limits::columns && could_be_names(cells);
        width_above = could_be_header ? cells.filled() : 0;
    }
    return best;
}

// A title may happen to be as wide as the table. A blank line sets it off, and words then stand above numbers.
bool is_title(const TableStart& start) {
    CsvCells names;
    CsvCells cells;
    TableRows rows = start.header;
    // Names with no spaces are a header, and in some files a blank line follows every row.
    if (rows.row().find(' ') == std::string_view::npos) return false;
    return rows.is_before_blank_line() && rows.next() && !rows.is_before_blank_line() &&
           !split_row(rows, start.delimiter, names) && has_only_words(names.all()) &&
           std::ranges::none_of(names.all(), means_missing) && rows.next() &&
           !split_row(rows, start.delimiter, cells) && !could_be_names(cells);
}

// Is `later` as wide as the first row, with no blank line to set that off? Then it is a row under a fault.
bool is_row_of(const TableStart& first, const TableStart& later) {
    CsvCells above;
    CsvCells below;
    return first.delimiter == later.delimiter && !first.header.is_before_blank_line() &&
           !first.header.row().starts_with('#') && !split_row(first.header, first.delimiter, above) &&
           !split_row(later.header, later.delimiter, below) && above.filled() == below.filled();
}

// The likeliest header under which every row fits. Nothing is stored yet, so a file over a limit costs no memory.
class HeaderSearch {
public:
    // Takes the first row for the header if it can be, and else looks for a title.
    HeaderSearch(const TableStart& first, const TableRows& top, std::string_view delimiters) : start(first) {
        fault = measure(first);
        const bool has_title = is_title(first);
        if (fault ? fault->is_final : width > 1 && !has_title) return;
        bool has_other_start = false;
        for (const char delimiter : delimiters) {
            // Any sentence has spaces.
            if (delimiter == ' ' && (!fault || has_other_start || first.delimiter != ' ')) continue;
            const std::optional<TableStart> other = under_title(has_title ? first.header : top, delimiter);
            if (!other || is_row_of(first, *other)) continue;
            const bool is_first_try = !std::exchange(has_other_start, true);
            auto its_fault = measure(*other);
            if (!its_fault) start = *other;
            if (!its_fault || (fault && is_first_try)) fault = its_fault;
            if (!its_fault || its_fault->is_final) return;
        }
    }

    TableStart start;
    std::optional<TableFault> fault;
    size_t width = 0;
    size_t rows = 0;

private:
    std::optional<TableFault> measure(const TableStart& candidate) {
        size_t its_width = 0;
        size_t its_rows = 0;
        auto its_fault = walk(candidate, [&](std::span<const std::string_view> cells, size_t /*line*/) {
            its_width = cells.size();
            ++its_rows;
        });
        if (!its_fault) std::tie(width, rows) = std::pair(its_width, its_rows - 1);
        return its_fault;
    }
};

std::string table_text(std::string_view cell) {
    std::string text;
    append_as_utf8(text, cell);
    return text;
}

void add_header(Table& table, std::span<const std::string_view> cells, size_t rows) {
    std::vector<std::string> names;
    for (const std::string_view cell : cells)
        names.push_back(cell.empty() ? fmt::format("column{}", names.size() + 1) : table_text(cell));
    number_repeats(names);
    for (std::string& name : names) table.columns.emplace_back(Table::Column{std::move(name)}).cells.reserve(rows);
}

// A row of a table may well be all words, so it takes a unit above numbers, and no word above words, to show a row of
// units.
bool starts_with_units(const Table& table) {
    const auto is_number = [](const Value& cell) { return parse_real(cell.text, Comma::decimal).has_value(); };
    bool has_unit = false;
    for (const Table::Column& column : table.columns) {
        if (column.cells.size() < 2 || is_number(column.cells.front())) return false;
        const std::string_view text = column.cells.front().text;
        const bool in_brackets = text.size() > 2 && (text.starts_with('[') || text.starts_with('('));
        const bool is_above_numbers = std::ranges::any_of(column.cells, is_number) &&
                                      std::ranges::all_of(std::span(column.cells).subspan(1), [&](const Value& cell) {
                                          return means_missing(cell.text) || is_number(cell);
                                      });
        if (!is_above_numbers && !in_brackets && !means_missing(text)) return false;
        has_unit = has_unit || (is_above_numbers && (in_brackets || is_surely_unit(text)));
    }
    return has_unit;
}

// Gives each declared column the cells of the file's column of that name.
Status take_declared(Table& table, const Table& whole, const std::string& file) {
    for (Table::Column& column : table.columns) {
        const InputColumn& input = column.declared.input;
        std::vector<std::string> sources = input.sources;
        for (const std::string& alias : input.aliases)
            if (whole.find(sources.front()) == Table::no_column && whole.find(alias) != Table::no_column)
                sources = {alias};
        column.cells.resize(whole.rows());
        for (const std::string& source : sources) {
            const size_t place = whole.find(source);
            if (place == Table::no_column)
                return Error{"unknown_column", fmt::format("{} has no column {}", file, quote(source)),
                             suggest(source, collect(whole.columns, &Table::Column::name))};
            for (size_t row = 0; row < whole.rows(); ++row) {
                const std::string& text = whole.columns[place].cells[row].text;
                Value& cell = column.cells[row];
                if (!text.empty() && !is_missing_marker(input, text))
                    cell = Value::of_text(cell.has_text ? cell.text + ' ' + text : text);
            }
        }
    }
    return Ok{};
}

}  // namespace

Status read_table(Table& table, std::string_view csv, const std::string& file, const std::function<Status()>& settle) {
    TableRows top(without_byte_order_mark(csv));
    std::string delimiters(csv_delimiters.begin(), csv_delimiters.end());
    if (TableRows rows = top; rows.next() && stated_delimiter(rows.row()) != 0) {
        delimiters.insert(0, 1, stated_delimiter(rows.row()));
        top = rows;
    }
    const std::optional<TableStart> first = first_row(top, delimiters);
    if (!first) return Error{"bad_table", file + " is empty", "a table needs a header line"};
    const HeaderSearch search(*first, top, delimiters);
    if (search.fault)
        return Error{"bad_table", fmt::format("{}, line {}: {}", file, search.fault->line_number, search.fault->why)};

    Table whole{table.name, {}};
    std::vector<size_t> lines;
    walk(search.start, [&](std::span<const std::string_view> cells, size_t line) {
        if (whole.columns.empty()) return add_header(whole, cells, search.rows);
        lines.push_back(line);
        for (size_t i = 0; i < cells.size(); ++i)
            whole.columns[i].cells.push_back({.text = table_text(cells[i]), .has_text = !cells[i].empty()});
    });
    if (starts_with_units(whole)) {
        for (Table::Column& column : whole.columns) column.cells.erase(column.cells.begin());
        lines.erase(lines.begin());
    }
    const bool is_declared = !table.columns.empty();
    DECANT_TRY(take_declared(table, whole, file));
    if (!is_declared) table.columns = std::move(whole.columns);
    DECANT_TRY(settle());
    const std::optional<CellFault> fault = read_types(table, is_declared, search.start.delimiter);
    if (!fault) return Ok{};
    return Error{"bad_table", fmt::format("{}, line {}: {}", file, lines[fault->row], fault->why.message),
                 fault->why.hint};
}

}  // namespace decant
