// Context that does not change, read from a CSV file: positions, rooms, land use.
#pragma once

#include <string>
#include <vector>

#include "engine/data/value.h"

namespace decant {

struct Table {
    struct Column {
        std::string name;
        Type type = Type::text;
        std::vector<Value> cells{};  // Each cell also keeps its text, which is what a join matches.
    };

    std::string name;
    std::vector<Column> columns;
    std::string statement{};
    std::string file{};  // What was in it.

    [[nodiscard]] size_t rows() const { return columns.front().cells.size(); }
};

}  // namespace decant
