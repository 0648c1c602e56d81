// A place in a sink's file, to which it is cut back after a crash. What followed is then written anew.
#pragma once

#include <filesystem>

#include "engine/state/archive.h"

namespace decant {

struct FileMark {
    uint64_t inode = 0;  // 0: there is no plain file.
    uint64_t size = 0;
    uint32_t end_crc = 0;  // Of the last bytes before the mark. It identifies the file, whose inode may change.

    // The end of the file as it is now, without `end_crc`.
    static FileMark end_of(const std::filesystem::path& path);

    // Sets `end_crc`, and puts all before the mark on the disk. If that fails it is no mark any more.
    void secure(const std::filesystem::path& path);
    // Cuts the file back to the mark, and puts what is cut off in `copy`. If it is another file, that is left alone.
    [[nodiscard]] Status cut_back(const std::filesystem::path& path, const std::filesystem::path& copy) const;

    void persist(Archive& archive) { archive(1, inode, 2, size, 3, end_crc); }
};

}  // namespace decant
