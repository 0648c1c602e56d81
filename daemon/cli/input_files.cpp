#include "daemon/cli/input_files.h"

#include <algorithm>
#include <cerrno>
#include <fmt/format.h>
#include <glob.h>
#include <sys/stat.h>

#include "daemon/cli/output.h"
#include "daemon/connectors/file/pattern.h"
#include "daemon/io/files.h"
#include "engine/base/printable.h"
#include "engine/base/text.h"

namespace decant {
namespace {

// Nothing unless it is a plain file, or a link to one.
std::optional<std::pair<dev_t, ino_t>> plain_file_at(const std::filesystem::path& path) {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
    return std::pair(status.st_dev, status.st_ino);
}

Result<std::vector<InputFile>> entries_of_folder(const std::string& folder) {
    std::vector<InputFile> entries;
    std::error_code failure;
    for (std::filesystem::directory_iterator entry(folder, failure), end; !failure && entry != end;
         entry.increment(failure))
        entries.push_back({entry->path(), {}, true});
    if (failure) return Error{"cannot_read", fmt::format("cannot read {}: {}", folder, failure.message())};
    std::ranges::sort(entries, {}, &InputFile::path);
    return entries;
}

Result<std::vector<InputFile>> entries_that_fit(const std::string& pattern) {
    glob_t paths{};
    const auto is_fatal = [](const char* /*folder*/, int error) { return error == ENOENT || error == ENOTDIR ? 0 : 1; };
    // NOLINTNEXTLINE(concurrency-mt-unsafe): only with GLOB_TILDE.
    const int outcome = glob(glob_of(pattern).c_str(), 0, is_fatal, &paths);
    std::vector<InputFile> entries;
    for (const char* path : std::span(paths.gl_pathv, paths.gl_pathc))
        entries.push_back({path, labels_in_path(pattern, path), true});
    globfree(&paths);
    if (outcome != 0 && outcome != GLOB_NOMATCH)
        return Error{"cannot_read", "cannot read a folder on the way to " + pattern};
    // To a shell {a,b} is a choice. Here it would fit every file.
    for (const auto& [name, text] : entries.empty() ? Labels() : entries.front().labels)
        if (name.find(',') != std::string::npos)
            return Error{"usage", fmt::format("{{{}}} in {} is no name of a column", name, pattern),
                         "for a choice of files, name each of them"};
    return entries;
}

}  // namespace

void InputFinder::leave_out(const std::filesystem::path& path, const std::string& role) {
    if (const auto identity = plain_file_at(path)) roles_.emplace(*identity, role);
    left_out_.insert(follow_links(path));
}

std::string InputFinder::why_not(const std::filesystem::path& path) const {
    std::error_code ignored;
    if (std::filesystem::is_directory(path, ignored)) return "a folder";
    const auto identity = plain_file_at(path);
    // A link that leads nowhere stands for readings that are missing, which is an error.
    if (!identity) return std::filesystem::exists(path, ignored) ? "no plain file" : "";
    if (const auto role = roles_.find(*identity); role != roles_.end()) return role->second;
    const bool is_draft =
        path.extension() == ".part" && left_out_.contains(follow_links(path).replace_extension().replace_extension());
    return is_draft ? "an unfinished output" : "";
}

Result<std::vector<InputFile>> InputFinder::files_of(const std::string& word) {
    std::error_code ignored;
    const bool is_folder = word != "-" && std::filesystem::is_directory(word, ignored);
    const bool is_pattern = word.find_first_of("*?[{") != std::string::npos &&
                            !std::filesystem::exists(std::filesystem::symlink_status(word, ignored));
    if (!is_folder && !is_pattern) return std::vector<InputFile>{{word}};
    DECANT_LET(entries, is_folder ? entries_of_folder(word) : entries_that_fit(word));
    std::vector<InputFile> files;
    std::vector<std::string> others;
    for (InputFile& entry : entries) {
        const bool is_hidden = is_folder && std::filesystem::path(entry.path).filename().string().starts_with('.');
        const std::string why = is_hidden ? "hidden" : why_not(entry.path);
        if (why.empty()) {
            files.push_back(std::move(entry));
            continue;
        }
        others.push_back(fmt::format("{} ({})", entry.path, why));
        passed_over_[why].push_back(entry.path);
    }
    if (!files.empty()) return files;
    return Error{"cannot_read", (is_folder ? "no file to read in " : "no file fits ") + word,
                 others.empty() ? "" : "passed over: " + some_of(others)};
}

Result<std::vector<InputFile>> InputFinder::find(std::span<const std::string> words) {
    std::vector<InputFile> all;
    std::map<Identity, std::string> first_names;
    for (const std::string& word : words) {
        DECANT_LET(files, files_of(word));
        for (InputFile& file : files) {
            DECANT_TRY(check_readable(file.path));
            const auto identity = file.path == "-" ? std::nullopt : plain_file_at(file.path);
            if (!identity || first_names.emplace(*identity, file.path).second)
                all.push_back(std::move(file));
            else if (first_names.at(*identity) != file.path)
                passed_over_["read under another name"].push_back(file.path);
        }
    }
    return all;
}

std::string InputFinder::notes() const {
    std::string lines;
    for (const auto& [why, paths] : passed_over_)
        lines += fmt::format("  passed over ({}): {}\n", why, printable(some_of(paths)));
    return lines;
}

std::string some_of(std::span<const std::string> paths) {
    constexpr size_t most_named = 3;
    if (paths.size() <= most_named) return join(paths);
    return fmt::format("{} and {} more", join(paths.first(most_named)), paths.size() - most_named);
}

}  // namespace decant
