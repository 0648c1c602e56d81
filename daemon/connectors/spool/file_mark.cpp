#include "daemon/connectors/spool/file_mark.h"

#include <optional>
#include <spdlog/spdlog.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "daemon/io/descriptor.h"
#include "daemon/io/files.h"

namespace decant {
namespace {

std::optional<uint32_t> crc_before(const Descriptor& file, uint64_t place) {
    const uint64_t length = std::min<uint64_t>(place, 4'096);
    const std::string bytes = file.read_at(place - length, length);
    return bytes.size() == length ? std::optional(crc_of(bytes)) : std::nullopt;
}

}  // namespace

FileMark FileMark::end_of(const std::filesystem::path& path) {
    struct stat facts{};
    if (stat(path.c_str(), &facts) != 0 || !S_ISREG(facts.st_mode)) return {};
    return {facts.st_ino, static_cast<uint64_t>(facts.st_size)};
}

void FileMark::secure(const std::filesystem::path& path) {
    if (inode == 0) return;
    const Descriptor file(path, O_RDONLY | O_NONBLOCK);
    const std::optional<uint32_t> crc = crc_before(file, size);
    end_crc = crc.value_or(0);
    if (!crc || end_of(path).inode != inode || !file.sync()) inode = 0;
    sync_folders_above(path);
}

Status FileMark::cut_back(const std::filesystem::path& path, const std::filesystem::path& copy) const {
    const FileMark now = end_of(path);
    if (now.size == 0 && size == 0) return Ok{};
    const Descriptor file(path, O_RDWR);
    if (inode == 0 || (size == 0 ? now.inode != inode : crc_before(file, size) != end_crc))
        return Error{"other_file", "it is not the file that the checkpoint knows"};
    if (now.size == size) return Ok{};

    const Descriptor aside(copy, O_WRONLY | O_CREAT | O_TRUNC, private_file);
    for (auto place = static_cast<off_t>(size); std::cmp_less(place, now.size);)
        if (sendfile(aside.number(), file.number(), &place, now.size - size) <= 0) return cannot_write(copy.string());
    if (ftruncate(file.number(), static_cast<off_t>(size)) != 0) return cannot_write(path.string());
    spdlog::info("the last {} bytes of {} are written anew; {} has a copy", now.size - size, path.string(),
                 copy.string());
    return Ok{};
}

}  // namespace decant
