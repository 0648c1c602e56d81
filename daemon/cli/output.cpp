#include "daemon/cli/output.h"

#include "daemon/cli/console.h"
#include "daemon/io/files.h"
#include "engine/base/limits.h"

namespace decant {
namespace {

bool names_descriptor(const std::filesystem::path& path) {
    return path.string().starts_with("/proc/");
}

}  // namespace

std::filesystem::path follow_links(const std::filesystem::path& path) {
    constexpr int most_links = 40;
    std::error_code error;
    std::filesystem::path place = std::filesystem::absolute(path, error);
    for (int link = 0; link < most_links; ++link) {
        const std::filesystem::path folder = std::filesystem::canonical(place.parent_path(), error);
        if (error) break;
        place = folder / place.filename();
        const std::filesystem::path next = std::filesystem::read_symlink(place, error);
        if (error || names_descriptor(place)) break;
        place = folder / next;
    }
    return place;
}

Result<std::shared_ptr<Output>> Output::open(const std::string& path, Options options) {
    auto output = std::make_shared<Output>();
    output->options_ = options;
    if (path.empty()) output->file_ = Descriptor(dup(STDOUT_FILENO));
    if (!path.empty()) DECANT_TRY(output->open_file(path));
    if (!output->draft_ && !output->file_.is_open()) return cannot_write(output->name_);
    return output;
}

Status Output::open_file(const std::string& path) {
    name_ = path;
    const std::filesystem::path target = follow_links(path);
    std::error_code error;
    // Only a plain file has a size.
    if (const uintmax_t size = std::filesystem::file_size(target, error);
        !error && size > 0 && !names_descriptor(target)) {
        DECANT_LET(draft, Draft::make(target, options_.is_live));
        draft_ = std::move(draft);
        return Ok{};
    }
    if (std::filesystem::symlink_status(target, error).type() == std::filesystem::file_type::not_found) made_ = target;
    file_ = Descriptor(path, O_WRONLY | O_CREAT | O_APPEND);
    return Ok{};
}

Output::~Output() {
    if (!made_.empty() && !has_rows_) unlink(made_.c_str());
}

void Output::write(const std::string& header, std::string_view lines, size_t /*rows*/) {
    if (!std::exchange(started_, true)) pending_ = header;
    pending_ += lines;
    has_rows_ = has_rows_ || !lines.empty();
    if (pending_.size() >= limits::line_bytes) std::ignore = flush();
}

void Output::put(std::string_view bytes) {
    const std::string packed = options_.is_gzip ? gzipped(bytes) : "";
    if (status_ && !print_to((draft_ ? draft_->file() : file_).number(), options_.is_gzip ? packed : bytes))
        status_ = cannot_write(name_);
}

Status Output::flush() {
    if (!pending_.empty()) put(pending_);
    pending_.clear();
    return status_;
}

Status Output::finish() {
    DECANT_TRY(flush());
    if (!has_rows_) put("");  // An empty file is no gzip file.
    DECANT_TRY(status_);
    return !draft_ || draft_->file().sync() ? Status(Ok{}) : cannot_write(name_);
}

Status Output::publish() {
    made_.clear();
    return draft_ ? std::exchange(draft_, nullptr)->publish() : Ok{};
}

}  // namespace decant
