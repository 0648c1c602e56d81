// Checks for bugs. They stay on in release builds, and no input may be able to reach one.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <source_location>

namespace decant {

inline void check(bool holds, const char* claim, std::source_location place = std::source_location::current()) {
    if (holds) [[likely]]
        return;
    std::fprintf(stderr, "decant has a bug: %s:%u: expected that %s\n", place.file_name(), place.line(), claim);
    std::abort();
}

}  // namespace decant
