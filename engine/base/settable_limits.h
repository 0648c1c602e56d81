// The limits that a config or a command line may change.
#pragma once

#include <map>
#include <string>

#include "engine/base/result.h"

namespace decant {

// Limits by their names.
using LimitValues = std::map<std::string, size_t>;

// A count, perhaps in KB, MB or GB, of 1,024 each.
Result<size_t> parse_size(std::string_view text);
// Fails for a name that cannot be set, and for a value beyond its range.
Result<size_t> parse_limit(const std::string& name, std::string_view value);
// What to say of a row that is rejected at this limit, which must be one that can be set.
std::string limit_reached(std::string_view name);
// Call it only while no other thread runs.
void set_limits(const LimitValues& values);

}  // namespace decant
