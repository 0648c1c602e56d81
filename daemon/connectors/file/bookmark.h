// How far a file has been read. The file is known again by what it holds, since rotation changes names and copying
// changes inodes.
#pragma once

#include <optional>
#include <string>

#include "daemon/io/descriptor.h"

namespace decant {

// A place in a file, and a checksum of what comes just before it.
struct ContentMark {
    static constexpr size_t span = 1'024;

    uint64_t offset = 0;
    uint32_t checksum = 0;

    [[nodiscard]] bool is_in(const Descriptor& file) const;
};

struct Bookmark {
    std::string path;  // By which it was first found.
    uint64_t inode = 0;
    ContentMark first_row{};  // Its end. 0 until there has been one.
    ContentMark end{};
    uint64_t lines = 0;
    bool is_open = true;
    std::string header{};  // The last that it has had.

    [[nodiscard]] std::string text() const;
    static std::optional<Bookmark> parse(const std::string& text);
};

// Fewer at the end of the file, or if it cannot be read.
std::string read_at(const Descriptor& file, uint64_t offset, size_t bytes);

}  // namespace decant
