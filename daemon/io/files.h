// Reading and writing the files that users name.
#pragma once

#include <filesystem>
#include <functional>
#include <map>

#include "daemon/io/descriptor.h"
#include "daemon/io/unpacking.h"
#include "engine/base/result.h"

namespace decant {

// `-` is standard input. Gzip is decompressed, and UTF-16 converted to UTF-8. A pipe gives as many bytes as have come.
Result<ByteSource> open_input(const std::string& path);

Result<std::string> read_whole_file(const std::string& path, size_t most_bytes);

// Reads a file that the daemon wrote, byte for byte.
Result<std::string> read_raw_file(const std::filesystem::path& path);
// The files whose name is the prefix and a number, by that number.
std::map<uint64_t, std::filesystem::path> numbered_files(const std::filesystem::path& folder, std::string_view prefix);
// Syncs each folder on the way to `path`, so that new names in them survive a power cut.
void sync_folders_above(const std::filesystem::path& path);

using FileReader = std::function<Result<std::string>(const std::string& path)>;
struct NewFile {
    std::string path;
    std::string content;
    bool may_replace = false;
};
// Writes each file atomically, and replaces none before all are on the disk.
using FileWriter = std::function<Status(const std::vector<NewFile>& files)>;
// For the user's own script: any file, with `folder` as the start of a relative path.
FileReader relative_reader(std::filesystem::path folder);
FileWriter relative_writer(std::filesystem::path folder);
// For statements that come over a socket: nothing outside `folder`, whatever links or dots are in the path, and nothing
// at or under the `barred` paths.
using Paths = std::vector<std::filesystem::path>;
Result<std::string> read_confined(const std::filesystem::path& folder, const Paths& barred, const std::string& path);
Status write_confined(const std::filesystem::path& folder, const Paths& barred, const std::vector<NewFile>& files);

// Writes atomically: a crash leaves the old content or the new. The file is on the disk when this returns.
Status replace_file(const std::filesystem::path& path, std::string_view content, mode_t mode = ordinary_file);

// Does not open the file, which a pipe's writer would notice.
Status check_readable(const std::string& path);
// Fails for a file that starts like an archive.
Status check_is_text(std::string_view start, const std::string& path);

// The error for a failed write, with its cause from `errno`.
Error cannot_write(const std::string& name);
// Blocks until all is written. False, with `errno`, if it cannot be.
bool write_all(int descriptor, std::string_view bytes);

}  // namespace decant
