#include "engine/formats/csv_header.h"

#include <cmath>
#include <fmt/format.h>
#include <map>

#include "engine/base/text.h"
#include "engine/ingest/scalars.h"

namespace decant {

char stated_delimiter(std::string_view line) {
    constexpr std::string_view start = "sep=";
    if (line.size() > 2 && line.starts_with('"') && line.ends_with('"')) line = line.substr(1, line.size() - 2);
    if (line.size() != start.size() + 1 || !same_name(line.substr(0, start.size()), start)) return 0;
    return is_digit(line.back()) || is_ascii_letter(line.back()) || line.back() == '"' ? '\0' : line.back();
}

std::string numbered_name(std::string_view name, size_t number) {
    return fmt::format("{}#{}", name, number);
}

void number_repeats(std::vector<std::string>& names) {
    std::map<std::string, std::vector<size_t>> places;
    for (size_t i = 0; i < names.size(); ++i) places[names[i]].push_back(i);
    for (const auto& [name, its] : places)
        for (size_t i = 0; its.size() > 1 && i < its.size(); ++i) names[its[i]] = numbered_name(name, i + 1);
}

bool has_only_words(std::span<const std::string_view> cells) {
    return std::ranges::none_of(cells, [](std::string_view cell) {
        return std::ranges::count_if(cell, is_digit) > 3 ||
               (!cell.empty() && is_digit(cell.back()) && parse_real(cell, Comma::decimal));
    });
}

void KeyCandidates::add(std::span<const std::string_view> row) {
    if (time_column_ < row.size()) {
        has_repeated_time_ = has_repeated_time_ || (!last_time_.empty() && last_time_ == row[time_column_]);
        last_time_ = row[time_column_];
    }
    for (size_t i = 0; i < std::min(row.size(), columns_.size()); ++i) {
        if (columns_[i].is_measured || means_missing(row[i])) continue;
        const double number = parse_real(row[i], Comma::decimal).value_or(0);
        columns_[i] = {.has_values = true, .is_measured = number < 0 || number != std::trunc(number)};
    }
}

}  // namespace decant
