#include "daemon/io/files.h"

#include <algorithm>
#include <charconv>
#include <fmt/format.h>
#include <fstream>
#include <list>

#include "engine/base/limits.h"
#include "engine/base/text.h"

namespace decant {
namespace {

namespace fs = std::filesystem;

Error cannot_read(const std::string& path, const std::string& why) {
    return {"cannot_read", fmt::format("cannot read {}: {}", path, why)};
}

Result<fs::path> find_inside(const fs::path& folder, const Paths& barred, const std::string& path) {
    std::error_code error;
    const fs::path root = fs::canonical(folder, error);
    if (error) return cannot_read(folder.string(), error.message());
    fs::path file = fs::weakly_canonical(root / path, error);
    if (error || path.find('\0') != std::string::npos || std::ranges::mismatch(root, file).in1 != root.end())
        return Error{"outside_data", quote(path) + " is outside the data folder", "move it into " + root.string()};
    for (const fs::path& own : barred)
        for (fs::path part = file; part.has_relative_path(); part = part.parent_path())
            if (fs::equivalent(own, part, error))
                return Error{"outside_data", quote(path) + " is one of the daemon's own files"};
    // Opening a pipe would stop the daemon.
    if (fs::exists(file, error) && !fs::is_regular_file(file, error))
        return cannot_read(path, "it is not a plain file");
    return file;
}

// A file's next content, beside it. It is removed unless it is committed.
class FileDraft {
public:
    // `number` tells two drafts for one path apart.
    explicit FileDraft(fs::path path, size_t number = 0)
        : path_(std::move(path)), draft_(fmt::format("{}.{}-{}.part", path_.string(), getpid(), number)) {}
    FileDraft(const FileDraft&) = delete;
    FileDraft& operator=(const FileDraft&) = delete;
    ~FileDraft() { unlink(draft_.c_str()); }

    [[nodiscard]] Status write(std::string_view content, mode_t mode = ordinary_file) const {
        std::error_code ignored;
        if (fs::exists(path_, ignored) && !fs::is_regular_file(path_, ignored))
            return Error{"cannot_write", path_.string() + " is not a plain file"};
        fs::remove(draft_, ignored);
        const Descriptor file(draft_, O_WRONLY | O_CREAT | O_EXCL, mode);
        if (file.is_open() && write_all(file.number(), content) && file.sync()) return Ok{};
        return cannot_write(path_.string());
    }

    [[nodiscard]] Status commit() const {
        if (rename(draft_.c_str(), path_.c_str()) != 0) return cannot_write(path_.string());
        // The new name is durable only once its folder is.
        std::error_code ignored;
        const Descriptor folder(fs::absolute(path_, ignored).parent_path(), O_RDONLY | O_DIRECTORY);
        return folder.sync() ? Status(Ok{}) : cannot_write(path_.string());
    }

private:
    fs::path path_;
    std::string draft_;
};

Status write_together(const std::vector<NewFile>& files,
                      const std::function<Result<fs::path>(const std::string&)>& locate) {
    std::list<FileDraft> drafts;
    for (const NewFile& file : files) {
        DECANT_LET(path, locate(file.path));
        if (std::error_code ignored; !file.may_replace && fs::exists(path, ignored))
            return Error{"cannot_write", quote(file.path) + " is there already", "choose another name"};
        DECANT_TRY(drafts.emplace_back(path, drafts.size()).write(file.content));
    }
    for (const FileDraft& draft : drafts) DECANT_TRY(draft.commit());
    return Ok{};
}

}  // namespace

Result<ByteSource> open_input(const std::string& path) {
    const auto file =
        std::make_shared<Descriptor>(path == "-" ? Descriptor(dup(STDIN_FILENO)) : Descriptor(path, O_RDONLY));
    if (!file->is_open()) return cannot_read(path, errno_text());
    auto raw = [file, buffer = std::string(read_buffer_bytes, '\0')]() mutable -> Result<std::string_view> {
        while (true) {
            const ssize_t size = ::read(file->number(), buffer.data(), buffer.size());
            if (size >= 0) return std::string_view(buffer).substr(0, static_cast<size_t>(size));
            if (errno != EINTR) return Error{"cannot_read", errno_text()};
        }
    };
    return ByteSource([path, text = unpacked(std::move(raw))] {
        const Result<std::string_view> bytes = text();
        return bytes ? bytes : cannot_read(path, bytes.error().message);
    });
}

Result<std::string> read_whole_file(const std::string& path, size_t most_bytes) {
    DECANT_LET(input, open_input(path));
    DECANT_LET(content, read_at_least(input, most_bytes + 1));
    if (content.size() <= most_bytes) return std::move(content);
    return cannot_read(path, fmt::format("it is longer than {} bytes", most_bytes));
}

Result<std::string> read_raw_file(const fs::path& path) {
    std::error_code error;
    const uintmax_t size = fs::file_size(path, error);
    if (error) return cannot_read(path.string(), error.message());
    std::string content(size, '\0');
    if (!std::ifstream(path, std::ios::binary).read(content.data(), std::ssize(content)))
        return cannot_read(path.string(), errno_text());
    return content;
}

std::map<uint64_t, fs::path> numbered_files(const fs::path& folder, std::string_view prefix) {
    std::map<uint64_t, fs::path> files;
    std::error_code ignored;
    for (fs::directory_iterator entry(folder, ignored); entry != fs::directory_iterator(); entry.increment(ignored)) {
        const std::string name = entry->path().filename();
        if (!name.starts_with(prefix)) continue;
        const std::string_view digits = std::string_view(name).substr(prefix.size());
        uint64_t number = 0;
        const auto [end, fault] = std::from_chars(digits.begin(), digits.end(), number);
        if (fault == std::errc{} && end == digits.end()) files[number] = entry->path();
    }
    return files;
}

void sync_folders_above(const fs::path& path) {
    for (fs::path inner = path; inner.has_relative_path(); inner = inner.parent_path())
        std::ignore = Descriptor(inner.parent_path(), O_RDONLY | O_DIRECTORY).sync();
}

FileReader relative_reader(fs::path folder) {
    return [folder = std::move(folder)](const std::string& path) {
        return read_whole_file((folder / path).string(), limits::table_bytes);
    };
}

Result<std::string> read_confined(const fs::path& folder, const Paths& barred, const std::string& path) {
    DECANT_LET(file, find_inside(folder, barred, path));
    return read_whole_file(file.string(), limits::table_bytes);
}

Status replace_file(const fs::path& path, std::string_view content, mode_t mode) {
    const FileDraft draft(path);
    DECANT_TRY(draft.write(content, mode));
    return draft.commit();
}

FileWriter relative_writer(fs::path folder) {
    return [folder = std::move(folder)](const std::vector<NewFile>& files) {
        return write_together(files, [&](const std::string& path) { return folder / path; });
    };
}

Status write_confined(const fs::path& folder, const Paths& barred, const std::vector<NewFile>& files) {
    return write_together(files, [&](const std::string& path) { return find_inside(folder, barred, path); });
}

Status check_readable(const std::string& path) {
    if (path != "-" && access(path.c_str(), R_OK) != 0) return cannot_read(path, errno_text());
    return Ok{};
}

Status check_is_text(std::string_view start, const std::string& path) {
    for (const std::string_view mark : {"\x28\xB5\x2F\xFD", "\xFD\x37zXZ", "BZh9", "7z\xBC\xAF"})
        if (start.starts_with(mark)) return cannot_read(path, "it is compressed, and not by gzip; unpack it first");
    if (start.starts_with("\xD0\xCF\x11\xE0")) return cannot_read(path, "it is a workbook; save it as CSV");
    if (start.starts_with("PK\x03\x04")) return cannot_read(path, "it is a zip archive or a workbook; save it as CSV");
    return Ok{};
}

Error cannot_write(const std::string& name) {
    return {errno == EPIPE ? "reader_left" : "cannot_write", fmt::format("cannot write {}: {}", name, errno_text())};
}

bool write_all(int descriptor, std::string_view bytes) {
    while (!bytes.empty()) {
        const ssize_t written = write(descriptor, bytes.data(), bytes.size());
        if (written < 0 && errno != EINTR) return false;
        bytes.remove_prefix(static_cast<size_t>(std::max<ssize_t>(written, 0)));
    }
    return true;
}

}  // namespace decant
