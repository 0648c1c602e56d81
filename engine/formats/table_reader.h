#pragma once

#include <string>
#include <string_view>

#include "engine/base/result.h"
#include "engine/data/table.h"

namespace decant {

// Reads CSV with a header, which may have a title above it and units below. `file` is for messages.
Result<Table> read_table(std::string name, std::string_view csv, const std::string& file);

}  // namespace decant
