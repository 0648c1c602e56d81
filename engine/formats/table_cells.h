// Reads the cells of a table's columns whose type is settled.
#pragma once

#include "engine/base/result.h"
#include "engine/data/table.h"

namespace decant {

// Gives a cell that has only its text the value that it has in that column. The error names the column.
Status read_cell(const Table& table, size_t column, Value& cell);

}  // namespace decant
