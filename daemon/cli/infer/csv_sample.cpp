#include "daemon/cli/infer/csv_sample.h"

#include <fmt/format.h>

#include "daemon/cli/infer/units.h"
#include "engine/formats/csv_cells.h"
#include "engine/formats/csv_header.h"

namespace decant {
namespace {

using Cells = std::vector<std::string>;

struct Grid {
    std::vector<Cells> rows;
    size_t width;
};

bool is_number(const std::string& cell) {
    return parse_real(cell, Comma::decimal).has_value();
}

size_t filled(const Cells& cells) {
    size_t count = cells.size();
    while (count > 0 && cells[count - 1].empty()) --count;
    return count;
}

bool is_comment(const Cells& row) {
    return row.front().starts_with('#');
}

std::vector<Cells> rows_of(std::string_view text, char delimiter) {
    constexpr size_t most_lines_in_row = 8;
    const std::vector<std::string_view> lines = split(text, text.find('\n') != std::string_view::npos ? '\n' : '\r');
    std::vector<Cells> rows;
    CsvCells cells;
    for (size_t first = 0; first < lines.size(); ++first) {
        // A quoted cell may hold line breaks.
        for (size_t last = first; last < std::min(lines.size(), first + most_lines_in_row); ++last) {
            const std::string_view row(lines[first].begin(), lines[last].end());
            const CsvCells::Outcome outcome = cells.split(row.substr(0, row.find_last_not_of('\r') + 1), delimiter);
            if (outcome == CsvCells::Outcome::open_quote) continue;
            if (outcome == CsvCells::Outcome::whole && cells.filled() > 0) {
                rows.emplace_back(cells.all().begin(), cells.all().end());
                first = last;
            }
            break;
        }
    }
    return rows;
}

// The commonest number of cells, and whether at least half of the rows have it.
std::pair<size_t, bool> usual_width(const std::vector<Cells>& rows) {
    std::map<size_t, size_t> counts;
    size_t total = 0;
    for (const Cells& row : rows) {
        if (is_comment(row)) continue;
        ++counts[row.size()];
        ++total;
    }
    std::pair<size_t, size_t> usual{0, 0};
    for (const auto& [width, count] : counts)
        if (count >= usual.second) usual = {width, count};
    return {usual.first, 2 * usual.second >= total};
}

// A title may have more lines than the readings. Those are then the last rows before any footer, and are wider.
std::optional<Grid> grid_under_title(const std::vector<Cells>& rows, size_t title_width) {
    constexpr size_t longest_footer = 3;
    constexpr size_t fewest_rows = 3;
    // A line of a title is a sentence, or a name and its value.
    if (title_width > 2) return std::nullopt;
    for (size_t end = rows.size(); end > 0 && rows.size() - end <= longest_footer; --end) {
        const size_t width = rows[end - 1].size();
        size_t start = end;
        while (start > 0 && rows[start - 1].size() == width) --start;
        if (width <= title_width || end - start < fewest_rows || start < end - start) continue;
        const auto kept = std::span(rows).subspan(start - 1, end - start + 1);
        return Grid{{kept.begin(), kept.end()}, width};
    }
    return std::nullopt;
}

// The rows, split by the first delimiter that splits most rows alike.
Grid grid_of(std::string_view text) {
    const std::string_view first_line = text.substr(0, text.find_first_of("\r\n"));
    if (const char stated = stated_delimiter(first_line); stated != 0) {
        std::vector<Cells> rows = rows_of(text.substr(first_line.size()), stated);
        const size_t width = usual_width(rows).first;
        return {std::move(rows), width};
    }
    for (const char delimiter : csv_delimiters) {
        std::vector<Cells> rows = rows_of(text, delimiter);
        const auto [width, is_most] = usual_width(rows);
        if (auto grid = grid_under_title(rows, width)) return std::move(*grid);
        if (width > 1 && is_most) return {std::move(rows), width};
    }
    std::vector<Cells> rows = rows_of(text, ',');
    const size_t width = usual_width(rows).first;
    return {std::move(rows), width};
}

// The first row that has numbers where the later half of the rows has them.
size_t first_reading(const Grid& grid) {
    const std::vector<Cells>& rows = grid.rows;
    const auto is_value = [](const std::string& cell) { return measured_in(cell).has_value(); };
    std::vector<size_t> numbers(grid.width);
    for (const Cells& row : std::span(rows).subspan(rows.size() / 2))
        for (size_t i = 0; i < std::min(grid.width, row.size()); ++i) numbers[i] += is_value(row[i]) ? 1U : 0U;
    const auto is_reading = [&](const Cells& row) {
        size_t fitting = 0;
        size_t others = 0;
        for (size_t i = 0; i < std::min(grid.width, row.size()); ++i)
            if (4 * numbers[i] > rows.size() && !means_missing(row[i])) ++(is_value(row[i]) ? fitting : others);
        return 2 * row.size() > grid.width && fitting > others && !is_comment(row);
    };
    auto first = static_cast<size_t>(std::ranges::find_if(rows, is_reading) - rows.begin());
    if (first == rows.size()) return 1;
    // The first readings may have words for their values, but they have a date where that row has one.
    const auto is_date = [](const std::string& cell) { return !is_number(cell) && TimeReader({}).read(cell); };
    const auto place = static_cast<size_t>(std::ranges::find_if(rows[first], is_date) - rows[first].begin());
    while (first > 0 && place < rows[first - 1].size() && is_date(rows[first - 1][place])) --first;
    return first;
}

// The header is among the rows above the first reading. A title is shorter than the header, and units repeat
// themselves.
std::optional<size_t> find_header(const Grid& grid, size_t first) {
    const auto names_in = [&](const Cells& row) {
        std::set<std::string> names(row.begin(), row.end());
        std::erase_if(names, [](const std::string& name) { return name.empty() || measured_in(name); });
        return row.front() == "TOA5" || filled(row) > grid.width + 1 ? 0 : names.size();
    };
    const auto above = std::span(grid.rows).first(first);
    const auto header = std::ranges::max_element(above, {}, names_in);
    if (header == above.end() || 2 * names_in(*header) < filled(grid.rows[std::min(first, grid.rows.size() - 1)]))
        return std::nullopt;
    return static_cast<size_t>(header - above.begin());
}

// The names by which a stream finds the columns. Those that it cannot find are empty.
Cells column_names(const Cells& header) {
    Cells names;
    for (const std::string_view cell : header) {
        const bool is_commented = names.empty() && cell.size() > 1 && cell.starts_with('#');
        append_as_utf8(names.emplace_back(), is_commented ? trim(cell.substr(1)) : cell);
    }
    number_repeats(names);
    for (size_t i = 0; i < names.size(); ++i)
        if (header[i].empty()) names[i].clear();
    return names;
}

// InfluxDB's CSV has a header for each of its tables, and columns that only describe the query.
bool is_influx_header(const Cells& row) {
    return std::ranges::count(row, "_time") > 0 && std::ranges::count(row, "table") > 0;
}

// Gives the sample the header's columns, and says which of them each cell belongs to.
std::vector<std::optional<size_t>> add_columns(FileSample& sample, const Cells& header, size_t rows_so_far) {
    static const std::set<std::string> of_influx_query{"", "result", "table", "_start", "_stop"};
    const bool is_influx = is_influx_header(header);
    const Cells names = column_names(header);
    // pandas gives its index no name.
    const bool has_index = std::ranges::count(names, "") == 1;
    std::vector<std::optional<size_t>> places(names.size());
    for (size_t i = 0; i < names.size() && sample.columns.size() < limits::columns; ++i) {
        const std::string& name = names[i];
        if ((name.empty() && (i > 0 || !has_index)) || (is_influx && of_influx_query.contains(name))) continue;
        const auto known = std::ranges::find(sample.columns, name, &SampledColumn::name);
        places[i] = static_cast<size_t>(known - sample.columns.begin());
        if (known == sample.columns.end())
            sample.columns.push_back({name, Cells(rows_so_far), name == "_field" || name == "_measurement"});
    }
    return places;
}

void add_readings(FileSample& sample, std::span<const Cells> rows, const Cells& names, size_t width) {
    auto places = add_columns(sample, names, 0);
    Cells groups;
    size_t count = 0;
    for (const Cells& row : rows) {
        if (row.front() == "#group") groups = row;
        if (is_influx_header(row)) {
            places = add_columns(sample, row, count);
            for (size_t i = 0; i < std::min(places.size(), groups.size()); ++i)
                if (const auto place = places[i]; place && groups[i] == "true") sample.columns[*place].is_tag = true;
            continue;
        }
        if (is_comment(row) || row == names || (row.size() == 1 && width > 1)) continue;
        ++count;
        for (SampledColumn& column : sample.columns) column.texts.emplace_back();
        for (size_t i = 0; i < std::min(places.size(), row.size()); ++i)
            if (const auto place = places[i]) sample.columns[*place].texts.back() = row[i];
    }
}

void add_units(FileSample& sample, const Cells& names, const Cells& row) {
    const auto is_known = [](const std::string& cell) { return is_common_unit(unit_in_cell(cell)); };
    if (!sample.is_toa5 && std::ranges::none_of(row, is_known)) return;
    for (size_t i = 0; i < std::min(names.size(), row.size()); ++i) {
        const auto column = std::ranges::find(sample.columns, names[i], &SampledColumn::name);
        if (column != sample.columns.end()) column->unit = unit_in_cell(row[i]);
    }
}

}  // namespace

FileSample sample_of_csv(std::string_view text, const std::vector<std::string>& given) {
    FileSample sample{.format = Format::csv, .is_toa5 = text.starts_with("\"TOA5\"") || text.starts_with("TOA5")};
    Grid grid = grid_of(text);
    // A comment may be the header, or say something of each column.
    std::erase_if(grid.rows, [&](const Cells& row) { return is_comment(row) && row.size() + 1 < grid.width; });
    if (grid.rows.empty()) return sample;
    if (const auto influx = std::ranges::find_if(grid.rows, is_influx_header); influx != grid.rows.end()) {
        add_readings(sample, grid.rows, *influx, grid.width);
        return sample;
    }
    const size_t first = first_reading(grid);
    const std::optional<size_t> header = given.empty() ? find_header(grid, first) : std::nullopt;
    Cells names = header ? grid.rows[*header] : given;
    sample.has_header = !names.empty();
    for (size_t i = 0; !sample.has_header && i < grid.width; ++i) names.push_back(fmt::format("c{}", i + 1));
    add_readings(sample, std::span(grid.rows).subspan(first), names, grid.width);
    if (header && *header + 1 < first) add_units(sample, column_names(names), grid.rows[*header + 1]);
    return sample;
}

}  // namespace decant
