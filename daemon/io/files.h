// Reading and writing the files that users name.
#pragma once

#include <filesystem>
#include <functional>
#include <map>

#include "daemon/io/descriptor.h"
#include "daemon/io/unpacking.h"
#include "engine/base/result.h"

namespace decant {

class InputFile {
public:
    // `-` is standard input. Gzip and UTF-16 are undone.
    static Result<InputFile> open(const std::string& path);

    // The next bytes, good until the next call; none at the end. From a pipe, as many as have come.
    Result<std::string_view> read();

private:
    InputFile(std::string path, ByteSource text) : path_(std::move(path)), text_(std::move(text)) {}

    std::string path_;
    ByteSource text_;
};

Result<std::string> read_whole_file(const std::string& path, size_t most_bytes);

// One that the daemon has written: nothing is undone.
Result<std::string> read_own_file(const std::filesystem::path& path);
// Those whose name is the prefix and a number, by that number.
std::map<uint64_t, std::filesystem::path> numbered_files(const std::filesystem::path& folder, std::string_view prefix);
// Makes the names on the way to it durable.
void sync_folders_above(const std::filesystem::path& path);

using TableReader = std::function<Result<std::string>(const std::string& path)>;
// For the user's own script: any file, with `folder` as the start of a relative path.
TableReader files_beside(std::filesystem::path folder);
// For statements that come over a socket: nothing outside `folder`, whatever links or dots are in the path, and nothing
// at or under the `barred` paths.
using Paths = std::vector<std::filesystem::path>;
TableReader files_inside(std::filesystem::path folder, Paths barred);

// Whole or not at all, and on the disk when it returns.
Status replace_file(const std::filesystem::path& path, std::string_view content);
// As the two readers above.
using FileWriter = std::function<Status(const std::string& path, std::string_view content)>;
FileWriter writer_beside(std::filesystem::path folder);
FileWriter writer_inside(std::filesystem::path folder, Paths barred);

// Without opening it, which a pipe would notice.
Status check_readable(const std::string& path);
// Fails for a file that starts like an archive.
Status check_is_text(std::string_view start, const std::string& path);

// From `errno`.
Error cannot_write(const std::string& name);
// Blocks until all is written. False, with `errno`, if it cannot be.
bool write_all(int descriptor, std::string_view bytes);

}  // namespace decant
