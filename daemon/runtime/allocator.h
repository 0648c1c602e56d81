// How the C library's allocator is set, for a program that keeps tables by sensor.
#pragma once

#include <malloc.h>

namespace decant {

// Call before there are threads. Left to itself the allocator would put such tables among memory that has been used,
// where their spare room counts as resident too.
inline void map_large_tables_apart() {
    // NOLINTBEGIN(concurrency-mt-unsafe)
    mallopt(M_MMAP_THRESHOLD, 786'432);
    mallopt(M_TRIM_THRESHOLD, 16'777'216);
    // NOLINTEND(concurrency-mt-unsafe)
}

}  // namespace decant
