#include "daemon/connectors/file_start.h"

#include <algorithm>
#include <sys/stat.h>

#include "daemon/io/descriptor.h"

namespace decant {

std::optional<FileStart> FileStart::of_text(const std::filesystem::path& path, uint64_t inode, std::string_view text,
                                            bool has_header) {
    text = text.substr(0, most_bytes);
    const size_t end = text.find('\n', has_header ? text.find('\n') + 1 : 0);
    if (end == std::string_view::npos && text.size() < most_bytes) return std::nullopt;
    text = text.substr(0, std::min(end, text.size() - 1) + 1);
    return FileStart{path, inode, text.size(), crc_of(text)};
}

std::optional<FileStart> FileStart::of_file(const std::filesystem::path& path, bool has_header) {
    struct stat status{};
    // The reader of a pipe would notice that it is opened.
    if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
    return of_text(path, status.st_ino, Descriptor(path, O_RDONLY | O_NONBLOCK).read_at(0, most_bytes), has_header);
}

}  // namespace decant
