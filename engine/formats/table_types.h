// Tells a table's columns of numbers from those of text, and of ids that only look like numbers.
#pragma once

#include "engine/base/result.h"
#include "engine/data/table.h"

namespace decant {

struct CellFault {
    size_t row;
    Error why;
};

// Gives cells that have only their text their values. Unless the columns are declared, one of TEXT whose cells are all
// numbers or missing gets the type of those.
std::optional<CellFault> read_types(Table& table, bool are_declared, char delimiter);

}  // namespace decant
