#include "daemon/connectors/file/bookmark.h"

namespace decant {

bool ContentMark::is_in(const Descriptor& file) const {
    const size_t length = std::min(offset, span);
    const std::string before = file.read_at(offset - length, length);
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
