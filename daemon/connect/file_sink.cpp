#include "daemon/connect/file_sink.h"

#include <fstream>
#include <poll.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>

#include "engine/base/limits.h"

namespace decant {
namespace {

constexpr size_t chunk_bytes = 262'144;
constexpr int patience_ms = 1'000;

// False once the file has been rotated away or deleted.
bool is_at(const Descriptor& file, const std::filesystem::path& path) {
    struct stat open_one{};
    struct stat named{};
    return file.is_open() && fstat(file.number(), &open_one) == 0 && stat(path.c_str(), &named) == 0 &&
           open_one.st_ino == named.st_ino && open_one.st_dev == named.st_dev;
}

}  // namespace

FileSink::FileSink(std::filesystem::path path) : path_(std::move(path)), thread_([this] { work(); }) {}

FileSink::~FileSink() {
    {
        const std::scoped_lock lock(mutex_);
        stopping_ = true;
    }
    changed_.notify_one();
    thread_.join();
    if (const uint64_t lost = counts_.lost + counts_.queued; lost > 0)
        spdlog::error("{} rows never reached {}", lost, path_.string());
}

bool FileSink::has_room() const {
    const std::scoped_lock lock(mutex_);
    return queued_bytes_ < limits::sink_bytes;
}

void FileSink::write(const std::string& header, std::string_view lines, size_t rows) {
    const std::scoped_lock lock(mutex_);
    // The first chunk may be in the writer's hands.
    if (queue_.size() < 2 || queue_.back().lines.size() >= chunk_bytes || queue_.back().header != header)
        queue_.push_back({header, {}, 0});
    queue_.back().lines += lines;
    queue_.back().rows += rows;
    queued_bytes_ += lines.size();
    counts_.queued += rows;
    changed_.notify_one();
}

void FileSink::miss(size_t rows) {
    const std::scoped_lock lock(mutex_);
    if (counts_.lost == 0) spdlog::error("{} cannot keep up, so rows are lost; SHOW SINKS counts them", path_.string());
    counts_.lost += rows;
}

FileSink::Counts FileSink::counts() const {
    const std::scoped_lock lock(mutex_);
    return counts_;
}

void FileSink::work() {
    std::unique_lock lock(mutex_);
    while (true) {
        changed_.wait(lock, [&] { return stopping_ || !queue_.empty(); });
        if (queue_.empty()) return;
        const Chunk& chunk = queue_.front();
        const bool last_try = stopping_;
        lock.unlock();
        const bool stored = store(chunk);
        lock.lock();
        if (!stored) {
            if (last_try) return;
            changed_.wait_for(lock, std::chrono::milliseconds(patience_ms), [&] { return stopping_; });
            continue;
        }
        if (!std::exchange(counts_.fault, {}).empty()) spdlog::info("{} can be written again", path_.string());
        counts_.written += chunk.rows;
        counts_.queued -= chunk.rows;
        queued_bytes_ -= chunk.lines.size();
        queue_.pop_front();
    }
}

// After a failure it goes on from where it stopped, so the file gets each row once.
bool FileSink::store(const Chunk& chunk) {
    if (!is_at(file_, path_) && !open_file()) return false;
    if (lines_done_ == 0 && lseek(file_.number(), 0, SEEK_END) == 0) header_in_file_.clear();
    if (chunk.header != header_in_file_) {
        if (!write_out(chunk.header, header_done_)) return false;
        header_in_file_ = chunk.header;
    }
    if (!write_out(chunk.lines, lines_done_)) return false;
    header_done_ = lines_done_ = 0;
    return true;
}

bool FileSink::open_file() {
    std::error_code ignored;
    std::filesystem::create_directories(path_.parent_path(), ignored);
    file_ = Descriptor(path_, O_WRONLY | O_CREAT | O_APPEND | O_NONBLOCK);
    if (!file_.is_open()) return fail();
    header_in_file_.clear();
    header_done_ = 0;
    // The row that was cut short in the old file starts again.
    if (lines_done_ > 0) {
        const std::scoped_lock lock(mutex_);
        lines_done_ = queue_.front().lines.rfind('\n', lines_done_ - 1) + 1;
    }
    if (!std::filesystem::is_regular_file(path_, ignored)) return true;
    std::ifstream old(path_, std::ios::binary);
    std::string start(limits::line_bytes, '\0');
    old.read(start.data(), std::ssize(start));
    if (old.gcount() == 0) return true;
    header_in_file_ = start.substr(0, start.find('\n') + 1);
    old.clear();
    size_t done = 0;
    return old.seekg(-1, std::ios::end).get() == '\n' || write_out("\n", done);
}

bool FileSink::write_out(std::string_view bytes, size_t& done) {
    while (done < bytes.size()) {
        const ssize_t written = ::write(file_.number(), bytes.data() + done, bytes.size() - done);
        if (written >= 0) {
            done += static_cast<size_t>(written);
            continue;
        }
        pollfd room{file_.number(), POLLOUT, 0};
        if (errno != EINTR && (errno != EAGAIN || poll(&room, 1, patience_ms) == 0)) return fail();
    }
    return true;
}

bool FileSink::fail() {
    const std::string why = errno == EAGAIN ? "nothing reads it" : last_failure();
    const std::scoped_lock lock(mutex_);
    if (std::exchange(counts_.fault, why) != why)
        spdlog::error("cannot write {}: {}; rows wait for it", path_.string(), why);
    return false;
}

}  // namespace decant
