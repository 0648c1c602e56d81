#include "daemon/connectors/spool/spool_files.h"

#include <fmt/format.h>

#include "daemon/compat/v1.h"
#include "daemon/io/descriptor.h"
#include "daemon/io/files.h"

namespace decant {

SpoolFiles::SpoolFiles(std::filesystem::path folder, const std::string& sink)
    : folder_(std::move(folder)), tag_(fmt::format("{:08x}", crc_of(lower(sink)))) {}

std::filesystem::path SpoolFiles::path_of(const Chunk& chunk) const {
    return folder_ / fmt::format("spool-{}-{}", tag_, chunk.number);
}

Status SpoolFiles::store(Chunk& chunk) const {
    const std::filesystem::path path = path_of(chunk);
    const Descriptor file(path, O_WRONLY | O_CREAT | O_TRUNC, private_file);
    if (!file.is_open() || !write_all(file.number(), snapshot_of({"spool"}, 1, chunk.lines))) {
        const Error failure = cannot_write(path.string());
        unlink(path.c_str());
        return failure;
    }
    std::string().swap(chunk.lines);
    chunk.is_on_disk = true;
    return Ok{};
}

Status SpoolFiles::sync(const Chunk& chunk) const {
    const Descriptor file(path_of(chunk), O_RDONLY);
    // A chunk whose file is gone is counted as lost when its turn comes.
    return !file.is_open() || file.sync() ? Status(Ok{}) : cannot_write(path_of(chunk).string());
}

Status SpoolFiles::load(Chunk& chunk) const {
    DECANT_LET(bytes, read_raw_file(path_of(chunk)));
    return restore_stored(bytes, {"spool"}, 1, chunk.lines);
}

bool SpoolFiles::has_any_before(uint64_t number) const {
    const auto files = numbered_files(folder_, "spool-" + tag_ + "-");
    return !files.empty() && files.begin()->first < number;
}

void SpoolFiles::remove_before(uint64_t number) const {
    if (!exists()) return;
    for (const auto& [found, path] : numbered_files(folder_, "spool-" + tag_ + "-"))
        if (found < number) unlink(path.c_str());
}

}  // namespace decant
