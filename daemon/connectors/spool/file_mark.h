// A place in a sink's file, to which it is cut back after a crash. What followed is then written anew.
#pragma once

#include <filesystem>

#include "engine/state/archive.h"

namespace decant {

struct FileMark {
    uint64_t inode = 0;  // 0: there is no plain file.
    uint64_t size = 0;
    uint32_t end_crc = 0;  // Of the last bytes before it. Some file systems change a file's inode.

    // The end of the file as it is now, without `end_crc`.
    static FileMark end_of(const std::filesystem::path& path);

    // Sets `end_crc`, and puts all before the mark on the disk. If that fails it is no mark any more.
    void secure(const std::filesystem::path& path);
    // Does nothing to another file. `copy` gets what is cut off.
    [[nodiscard]] Status cut_back(const std::filesystem::path& path, const std::filesystem::path& copy) const;

    void persist(Archive& archive) { archive(inode, size, end_crc); }
};

}  // namespace decant
