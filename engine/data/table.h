// Context that does not change, read from a CSV file: positions, rooms, land use.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/data/value.h"

namespace decant {

// A spreadsheet may save the key 1 as 1.0, or as 1,00.
constexpr std::string_view without_zero_decimals(std::string_view text) {
    const size_t mark = text.find_first_not_of("0123456789", text.starts_with('-') ? 1 : 0);
    if (mark == 0 || mark == std::string_view::npos || mark + 1 == text.size() ||
        (text[mark] != '.' && text[mark] != ','))
        return text;
    // Three zeros could be thousands.
    const bool is_whole = text.find_first_not_of('0', mark + 1) == std::string_view::npos && text.size() != mark + 4;
    return is_whole ? text.substr(0, mark) : text;
}

struct Table {
    struct Column {
        std::string name;
        Type type = Type::text;
        std::vector<Value> cells{};   // Each cell also keeps its text, which is what a join matches.
        bool spells_numbers = false;  // TEXT, since its numbers are ids that must stay as written.
    };

    std::string name;
    std::vector<Column> columns;
    std::string statement{};
    std::string file{};  // What was in it.

    [[nodiscard]] size_t rows() const { return columns.front().cells.size(); }
};

}  // namespace decant
