#pragma once

#include <cstddef>

namespace decant {

// The least of the machine's memory, the limits of this process's control groups, and its resource limits, in bytes.
size_t usable_memory();

}  // namespace decant
