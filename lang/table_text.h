// A table's cells and edits as text.
#pragma once

#include "engine/data/table.h"

namespace decant {

// A time as it is shown: in UTC, or with no zone if it was written with none.
std::string cell_time_text(const Value& cell);
// The statements that do to the table's file what has been done to it. Empty if that is nothing.
std::string statements_for_edits(const Table& table);

}  // namespace decant
