// Guesses the format of a file from its first bytes.
#include "engine/base/text.h"
#include "engine/formats/csv_cells.h"
#include "engine/formats/csv_header.h"
#include "engine/formats/format.h"
#include "engine/formats/rows.h"
#include "engine/ingest/json_framer.h"

namespace decant {
namespace {

// JSON that is an array, or is spread over lines.
std::optional<Format> format_of_document(std::string_view text) {
    std::string first;
    for (const char c : text.substr(0, limits::key_bytes))
        if (!is_blank(c) && c != '\n' && c != '\r') first += c;
    if (!first.starts_with("[{") && !first.starts_with("{\"")) return std::nullopt;
    if (first.starts_with('{'))
        return trim(text.substr(0, text.find_first_of("\r\n"))).ends_with('}') ? std::nullopt
                                                                               : std::optional(Format::json);
    first.resize(std::min(first.size(), first.find('}')));
    const auto has = [&](const std::string& label) { return first.find('"' + label + "\":") != std::string::npos; };
    return has("bn") || has("bt") || (has("n") && (has("u") || has("vs") || has("vb"))) ? Format::senml : Format::json;
}

// measurement[,tag=value...] field=value[,...] [digits]
bool looks_like_line_protocol(std::string_view line) {
    size_t space = line.find(' ');
    while (space != std::string_view::npos && space > 0 && line[space - 1] == '\\') space = line.find(' ', space + 1);
    if (space == std::string_view::npos || line.starts_with('"')) return false;
    const std::string_view series = line.substr(0, space);
    const std::string_view fields = trim(line.substr(space));
    const size_t equals = fields.find('=');
    const size_t comma = series.find(',');
    const bool tags_have_values =
        comma == std::string_view::npos || series.find('=', comma) < series.find(',', comma + 1);
    return tags_have_values && series.find_first_of(";\t") == std::string_view::npos &&
           equals != std::string_view::npos && equals < fields.find(',');
}

// The format that one line suggests.
Format format_of_line(std::string_view line) {
    if (line.starts_with('{') || json_after_topic(line) > 0) return Format::json;
    return looks_like_line_protocol(line) ? Format::line : Format::csv;
}

// Is `row` a row of numbers under `header`, or under its row of units?
bool starts_csv_table(std::string_view header, std::string_view row) {
    if (header.find_first_of("={") != std::string_view::npos || row.find_first_of("={") != std::string_view::npos)
        return false;
    CsvCells names;
    CsvCells cells;
    return std::ranges::any_of(csv_delimiters, [&](char delimiter) {
        return delimiter != ' ' && names.split(header, delimiter) == CsvCells::Outcome::whole &&
               cells.split(row, delimiter) == CsvCells::Outcome::whole && names.size() > 1 &&
               names.size() == cells.size() && has_only_words(names.all()) && !has_only_words(cells.all());
    });
}

// A title may be long, and its settings may look like line protocol. It is a title if only a table follows it.
bool ends_in_csv_table(std::span<const std::string_view> lines) {
    for (size_t count = lines.size(); count > 1 && format_of_line(lines[count - 1]) == Format::csv; --count)
        if (starts_csv_table(lines[count - 2], lines[count - 1])) return true;
    return false;
}

}  // namespace

// By a vote of the first lines, so that a bad or odd one cannot decide.
Format detect_format(std::string_view start) {
    if (const auto format = format_of_document(without_byte_order_mark(start))) return *format;
    constexpr size_t most_voters = 100;
    std::vector<std::string_view> lines;
    for (const std::string_view line : split_rows(without_byte_order_mark(start), false))
        if (!trim(line).empty() && !trim(line).starts_with('#')) lines.push_back(trim(line));
    const auto votes = [&](Format format) {
        return std::ranges::count(std::span(lines).first(std::min(lines.size(), most_voters)), format, format_of_line);
    };
    const auto json = votes(Format::json);
    const auto line_protocol = votes(Format::line);
    constexpr int bad_lines_per_good_one = 3;
    if (std::max(json, line_protocol) * bad_lines_per_good_one < votes(Format::csv) || json + line_protocol == 0 ||
        ends_in_csv_table(lines))
        return Format::csv;
    return json >= line_protocol ? Format::json : Format::line;
}

bool has_measurement(std::string_view lines, std::string_view name) {
    return std::ranges::any_of(split_rows(without_byte_order_mark(lines), false),
                               [&](std::string_view line) { return same_name(measurement_of(line), name); });
}

}  // namespace decant
