#pragma once

#include <string>
#include <string_view>

#include "engine/base/result.h"
#include "engine/data/table.h"

namespace decant {

// Reads CSV with a header, which may have a title above it and units below. `file` is for messages.
// A table with declared columns gets only those, and one with none gets all. `settle` is called once it has its
// columns, and may make some of them TIME.
Status read_table(Table& table, std::string_view csv, const std::string& file, const std::function<Status()>& settle);

}  // namespace decant
