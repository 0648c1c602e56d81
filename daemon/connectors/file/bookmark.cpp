#include "daemon/connectors/file/bookmark.h"

#include "daemon/runtime/saved.h"

namespace decant {

std::string read_at(const Descriptor& file, uint64_t offset, size_t bytes) {
    std::string text(bytes, '\0');
    const ssize_t size = pread(file.number(), text.data(), bytes, static_cast<off_t>(offset));
    text.resize(static_cast<size_t>(std::max<ssize_t>(size, 0)));
    return text;
}

bool ContentMark::is_in(const Descriptor& file) const {
    const size_t length = std::min(offset, span);
    const std::string before = read_at(file, offset - length, length);
    return before.size() == length && crc_of(before) == checksum;
}

namespace {

auto parts_of(Bookmark& mark) {
    return std::tie(mark.path, mark.inode, mark.first_row.offset, mark.first_row.checksum, mark.end.offset,
                    mark.end.checksum, mark.lines, mark.is_open, mark.header);
}

}  // namespace

std::string Bookmark::text() const {
    Bookmark copy = *this;
    auto parts = parts_of(copy);
    return snapshot_of("bookmark", parts);
}

std::optional<Bookmark> Bookmark::parse(const std::string& text) {
    Bookmark mark;
    auto parts = parts_of(mark);
    return restore_from(text, "bookmark", parts) ? std::optional(mark) : std::nullopt;
}

}  // namespace decant
