// The limits that only libdecant has. docs/reference/embedding.md says what happens at each.
#pragma once

#include <cstddef>

namespace decant::limits {

constexpr size_t waiting_readings = 100'000'000;  // Of one stream.
constexpr size_t untaken_bytes = 4'294'967'296;   // Of one output.

}  // namespace decant::limits
