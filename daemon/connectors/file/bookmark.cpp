#include "daemon/connectors/file/bookmark.h"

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

void Bookmark::persist(Archive& archive) {
    archive(1, path, 2, inode, 3, first_row.offset, 4, first_row.checksum, 5, end.offset, 6, end.checksum, 7, lines, 8,
            is_open, 9, header);
}

std::string Bookmark::text() const {
    return snapshot_of({"bookmark"}, Bookmark(*this));
}

std::optional<Bookmark> Bookmark::parse(const std::string& text) {
    Bookmark mark;
    return restore_from(text, {"bookmark"}, mark) ? std::optional(mark) : std::nullopt;
}

}  // namespace decant
