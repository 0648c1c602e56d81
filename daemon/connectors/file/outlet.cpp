#include "daemon/connectors/file/outlet.h"

#include <fstream>
#include <poll.h>
#include <sys/stat.h>

namespace decant {
namespace {

// False once the file has been rotated away or deleted.
bool is_at(const Descriptor& file, const std::filesystem::path& path) {
    struct stat open_one{};
    struct stat named{};
    return file.is_open() && fstat(file.number(), &open_one) == 0 && stat(path.c_str(), &named) == 0 &&
           open_one.st_ino == named.st_ino && open_one.st_dev == named.st_dev;
}

Error file_failure() {
    return {"cannot_write", errno == EAGAIN ? "nothing reads it" : last_failure()};
}

}  // namespace

// After a failure it goes on from where it stopped.
Result<Delivery> FileOutlet::deliver(const Chunk& chunk) {
    if (!is_at(file_, path_)) DECANT_TRY(open_file(chunk));
    if (lines_done_ == 0 && lseek(file_.number(), 0, SEEK_END) == 0) header_in_file_.clear();
    if (chunk.header != header_in_file_) {
        DECANT_TRY(write_out(chunk.header, header_done_));
        header_in_file_ = chunk.header;
    }
    DECANT_TRY(write_out(chunk.lines, lines_done_));
    header_done_ = lines_done_ = 0;
    return Delivery{};
}

Status FileOutlet::open_file(const Chunk& chunk) {
    std::error_code ignored;
    std::filesystem::create_directories(path_.parent_path(), ignored);
    file_ = Descriptor(path_, O_WRONLY | O_CREAT | O_APPEND | O_NONBLOCK);
    if (!file_.is_open()) return file_failure();
    header_in_file_.clear();
    header_done_ = 0;
    // The row that was cut short in the old file starts again.
    if (lines_done_ > 0) lines_done_ = chunk.lines.rfind('\n', lines_done_ - 1) + 1;
    if (!std::filesystem::is_regular_file(path_, ignored)) return Ok{};

    std::ifstream old(path_, std::ios::binary);
    std::string start(chunk.header.size(), '\0');
    if (old.peek() == EOF) return Ok{};
    if (old.read(start.data(), std::ssize(start))) header_in_file_ = start;
    old.clear();
    size_t done = 0;
    return old.seekg(-1, std::ios::end).get() == '\n' ? Ok{} : write_out("\n", done);
}

Status FileOutlet::write_out(std::string_view bytes, size_t& done) {
    constexpr int patience_ms = 1'000;
    while (done < bytes.size()) {
        const ssize_t written = ::write(file_.number(), bytes.data() + done, bytes.size() - done);
        if (written >= 0) {
            done += static_cast<size_t>(written);
            continue;
        }
        pollfd room{file_.number(), POLLOUT, 0};
        if (errno != EINTR && (errno != EAGAIN || poll(&room, 1, patience_ms) == 0)) return file_failure();
    }
    return Ok{};
}

}  // namespace decant
