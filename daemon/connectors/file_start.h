// How a file that a sink wrote begins. By this a watch knows it again after it has been moved or copied.
#pragma once

#include <compare>
#include <filesystem>
#include <optional>

#include "engine/state/archive.h"

namespace decant {

struct FileStart {
    static constexpr size_t most_bytes = 16'384;

    std::string path;  // Where the sink wrote it.
    uint64_t inode = 0;
    uint64_t length = 0;  // Up to the end of its first row.
    uint32_t checksum = 0;

    // Nothing if the text has no row.
    static std::optional<FileStart> of_text(const std::filesystem::path& path, uint64_t inode, std::string_view text,
                                            bool has_header);
    static std::optional<FileStart> of_file(const std::filesystem::path& path, bool has_header);

    [[nodiscard]] bool begins(std::string_view text) const {
        return text.size() >= length && crc_of(text.substr(0, length)) == checksum;
    }

    void persist(Archive& archive) { archive(1, path, 2, inode, 3, length, 4, checksum); }
    auto operator<=>(const FileStart&) const = default;
};

}  // namespace decant
