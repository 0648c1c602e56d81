#pragma once

#include <string>
#include <string_view>

#include "engine/base/result.h"
#include "engine/data/table.h"

namespace decant {

// Reads CSV with a header. A column is INT or REAL if all its cells are, and otherwise TEXT. `file` is for messages.
Result<Table> read_table(std::string name, std::string_view csv, const std::string& file);

}  // namespace decant
