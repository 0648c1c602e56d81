// Finds the files that the arguments of `run`, `tune` and `send` stand for: names, folders, and the patterns of
// `watch`.
#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <sys/types.h>

#include "engine/base/result.h"
#include "engine/ingest/decoder.h"

namespace decant {

struct InputFile {
    std::string path;
    Labels labels{};        // From the pattern's parts in braces.
    bool is_found = false;  // A folder or a pattern led to it, so it may well be empty.
};

class InputFinder {
public:
    // No folder or pattern gives this file, nor a draft of it. `role` says why, as in "an output".
    void leave_out(const std::filesystem::path& path, const std::string& role);
    // A file that several of the words lead to is given once.
    Result<std::vector<InputFile>> find(std::span<const std::string> words);
    // A line for each kind of file that was passed over.
    [[nodiscard]] std::string notes() const;

private:
    using Identity = std::pair<dev_t, ino_t>;

    Result<std::vector<InputFile>> files_of(const std::string& word);
    // Empty if the file is to be read.
    [[nodiscard]] std::string why_not(const std::filesystem::path& path) const;

    std::map<Identity, std::string> roles_;
    std::set<std::filesystem::path> left_out_;
    std::map<std::string, std::vector<std::string>> passed_over_;  // By the reason.
};

// The first few, and how many more there are.
std::string some_of(std::span<const std::string> paths);

}  // namespace decant
