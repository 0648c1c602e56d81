// How far a file has been read. The file is known again by what it holds, since rotation changes names and copying
// changes inodes.
#pragma once

#include <optional>
#include <string>

#include "daemon/io/descriptor.h"
#include "engine/data/delivery.h"
#include "engine/state/archive.h"

namespace decant {

// A place in a file, and a checksum of what comes just before it.
struct ContentMark {
    static constexpr size_t span = 1'024;

    uint64_t offset = 0;
    uint32_t checksum = 0;

    [[nodiscard]] bool is_in(const Descriptor& file) const {
        const size_t length = std::min(offset, span);
        const std::string before = file.read_at(offset - length, length);
        return before.size() == length && crc_of(before) == checksum;
    }
};

struct Bookmark {
    std::string path;  // The path by which the file was first found.
    uint64_t inode = 0;
    ContentMark first_row{};  // The end of the first row. Its offset is 0 until there has been one.
    ContentMark end{};        // The end of what has been read.
    uint64_t lines = 0;
    bool is_open = true;                      // More of the file may still turn up, under another name.
    std::string header{};                     // The file's last header line.
    std::string home{};                       // The folder of the config, which may be renamed with the files in it.
    Delivery delivery = delivery::unchecked;  // The same for as long as the file only grows.

    void persist(Archive& archive) {
        archive(1, path, 2, inode, 3, first_row.offset, 4, first_row.checksum, 5, end.offset, 6, end.checksum, 7, lines,
                8, is_open, 9, header, 10, delivery, 11, home);
    }

    [[nodiscard]] std::string text() const { return snapshot_of({"bookmark"}, Bookmark(*this)); }

    static std::optional<Bookmark> parse(const std::string& text) {
        Bookmark mark;
        return restore_from(text, {"bookmark"}, mark) ? std::optional(mark) : std::nullopt;
    }
};

}  // namespace decant
