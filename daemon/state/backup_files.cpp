#include "daemon/state/backup_files.h"

#include <fmt/format.h>

#include "daemon/io/files.h"
#include "daemon/io/state_files.h"
#include "daemon/state/checkpoint.h"
#include "daemon/state/journal.h"

namespace decant {
namespace {

// The sinks' files go on after a backup, and it has no log of those rows. So it must not know where to cut them back.
Result<BackupFile> checkpoint_without_marks(const std::filesystem::path& path) {
    Checkpoint checkpoint;
    {
        DECANT_LET(bytes, read_raw_file(path));
        DECANT_TRY(restore_from(bytes, Checkpoint::id, checkpoint));
    }
    for (auto& [name, sink] : checkpoint.sinks) sink.mark.inode = 0;
    std::string content = snapshot_of(Checkpoint::id, checkpoint);
    const uint64_t size = content.size();
    return BackupFile{path.filename(), size, {}, std::move(content)};
}

Result<BackupFile> open_for_backup(const std::filesystem::path& path) {
    Descriptor file(path, O_RDONLY | O_NONBLOCK);
    struct stat status{};
    if (!file.is_open() || fstat(file.number(), &status) != 0)
        return Error{"cannot_read", fmt::format("cannot read {}: {}", path.string(), errno_text())};
    return BackupFile{path.filename(), static_cast<uint64_t>(status.st_size), std::move(file)};
}

}  // namespace

Result<std::vector<BackupFile>> open_backup_files(const std::filesystem::path& folder) {
    const auto checkpoints = numbered_files(folder, checkpoint_prefix);
    if (checkpoints.empty()) return Error{"cannot_read", fmt::format("the files of {} are gone", folder.string())};
    const auto& [number, newest] = *checkpoints.rbegin();

    std::vector<std::filesystem::path> paths{folder / "catalog", folder / fmt::format("{}{}", log_prefix, number)};
    std::error_code error;
    for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
         entry.increment(error)) {
        const std::string name = entry->path().filename();
        const bool is_content = (name.starts_with("copy-") || name.starts_with("spool-")) && is_state_file_name(name) &&
                                !entry->path().has_extension();
        if (is_content) paths.push_back(entry->path());
        if (name == history_file_name) paths.insert(paths.begin(), entry->path());
    }
    if (error) return Error{"cannot_read", fmt::format("cannot read {}: {}", folder.string(), error.message())};

    std::vector<BackupFile> files;
    for (const std::filesystem::path& path : paths) {
        DECANT_LET(file, open_for_backup(path));
        files.push_back(std::move(file));
    }
    DECANT_LET(checkpoint, checkpoint_without_marks(newest));
    files.push_back(std::move(checkpoint));
    return {std::move(files)};
}

}  // namespace decant
