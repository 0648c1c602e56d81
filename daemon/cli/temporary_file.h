// Room on disk for what a run cannot hold in memory.
#pragma once

#include <cstdlib>

#include "daemon/io/descriptor.h"

namespace decant {

inline std::string temporary_folder() {
    const char* named = secure_getenv("TMPDIR");
    // Not /tmp, which is often memory.
    return named != nullptr ? named : "/var/tmp";
}

// It has no name, so nothing is left when the process ends. Not open, with `errno`, if it cannot be made.
inline Descriptor temporary_file() {
    std::string name = temporary_folder() + "/decant-XXXXXX";
    Descriptor file(mkstemp(name.data()));
    return file.is_open() && unlink(name.c_str()) == 0 ? std::move(file) : Descriptor();
}

}  // namespace decant
