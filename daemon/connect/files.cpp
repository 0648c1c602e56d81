#include "daemon/connect/files.h"

#include <algorithm>
#include <fmt/format.h>

#include "engine/base/limits.h"
#include "engine/base/text.h"

namespace decant {
namespace {

namespace fs = std::filesystem;

constexpr size_t read_bytes = 262'144;

Error cannot_read(const std::string& path, const std::string& why) {
    return {"cannot_read", fmt::format("cannot read {}: {}", path, why)};
}

}  // namespace

InputFile::InputFile(std::string path, Descriptor file)
    : path_(std::move(path)), file_(std::move(file)), buffer_(read_bytes, '\0') {}

Result<InputFile> InputFile::open(const std::string& path) {
    Descriptor file = path == "-" ? Descriptor(dup(STDIN_FILENO)) : Descriptor(path, O_RDONLY);
    if (!file.is_open()) return cannot_read(path, last_failure());
    return InputFile(path, std::move(file));
}

Result<std::string_view> InputFile::read() {
    while (true) {
        const ssize_t size = ::read(file_.number(), buffer_.data(), buffer_.size());
        if (size >= 0) return std::string_view(buffer_).substr(0, static_cast<size_t>(size));
        if (errno != EINTR) return cannot_read(path_, last_failure());
    }
}

Result<std::string> read_whole_file(const std::string& path, size_t most_bytes) {
    DECANT_LET(file, InputFile::open(path));
    std::string content;
    while (content.size() <= most_bytes) {
        DECANT_LET(bytes, file.read());
        if (bytes.empty()) return content;
        content += bytes;
    }
    return cannot_read(path, fmt::format("it is longer than {} bytes", most_bytes));
}

TableReader files_beside(fs::path folder) {
    return [folder = std::move(folder)](const std::string& path) {
        return read_whole_file((folder / path).string(), limits::table_bytes);
    };
}

TableReader files_inside(fs::path folder) {
    return [folder = std::move(folder)](const std::string& path) -> Result<std::string> {
        std::error_code error;
        const fs::path root = fs::canonical(folder, error);
        if (error) return cannot_read(folder.string(), error.message());
        const fs::path file = fs::weakly_canonical(root / path, error);
        if (error || std::ranges::mismatch(root, file).in1 != root.end())
            return Error{"outside_data", quote(path) + " is outside the data folder", "move it into " + root.string()};
        // Opening a pipe would stop the daemon.
        if (fs::exists(file, error) && !fs::is_regular_file(file, error))
            return cannot_read(path, "it is not a plain file");
        return read_whole_file(file.string(), limits::table_bytes);
    };
}

Status check_readable(const std::string& path) {
    if (path != "-" && access(path.c_str(), R_OK) != 0) return cannot_read(path, last_failure());
    return Ok{};
}

Status check_is_text(std::string_view start, const std::string& path) {
    if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF"))
        return cannot_read(path, "it is UTF-16; save it as UTF-8");
    if (start.starts_with("\x1F\x8B")) return cannot_read(path, "it is compressed; pipe it through gunzip");
    if (start.starts_with("PK\x03\x04")) return cannot_read(path, "it is a zip archive or a workbook; save it as CSV");
    return Ok{};
}

Error cannot_write(const std::string& name) {
    return {errno == EPIPE ? "reader_left" : "cannot_write", fmt::format("cannot write {}: {}", name, last_failure())};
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
