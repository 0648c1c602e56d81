#include "engine/formats/rows.h"

#include "engine/formats/line_syntax.h"

namespace decant {
namespace {

size_t length_of_csv_row(std::string_view lines) {
    const bool is_record = lines.starts_with("#{");
    bool in_quotes = false;
    for (size_t i = 0; i < lines.size(); ++i) {
        if (lines[i] == '"' && !is_record) in_quotes = !in_quotes;
        if (lines[i] == '\n' && !in_quotes) return i + 1;
    }
    return lines.size();
}

}  // namespace

std::vector<std::string_view> split_rows(std::string_view lines, bool is_csv) {
    std::vector<std::string_view> rows;
    for (; !lines.empty(); lines.remove_prefix(rows.back().size()))
        rows.push_back(lines.substr(0, is_csv ? length_of_csv_row(lines) : length_of_point(lines)));
    return rows;
}

}  // namespace decant
