#include "daemon/state/journal.h"

#include <spdlog/spdlog.h>

#include "daemon/io/files.h"
#include "engine/base/limits.h"

namespace decant {

Journal::Journal(std::filesystem::path folder, uint64_t in_use) : folder_(std::move(folder)), in_use_(in_use) {
    for (const std::string_view prefix : {checkpoint_prefix, log_prefix})
        for (const auto& [number, path] : numbered_files(folder_, prefix)) newest_ = std::max(newest_, number);
    thread_ = std::jthread(std::bind_front(&Journal::work, this));
}

std::filesystem::path Journal::path_of(std::string_view prefix) const {
    return folder_ / fmt::format("{}{}", prefix, newest_);
}

void Journal::append(std::string records) {
    if (records.empty()) return;
    const size_t bytes = records.size();
    submit({[this, records = std::move(records)] {
                return write_all(log_.number(), records) ? Status(Ok{}) : cannot_write(path_of(log_prefix));
            },
            bytes});
}

Status Journal::sync_log() {
    return !log_.is_open() || fdatasync(log_.number()) == 0 ? Status(Ok{}) : cannot_write(path_of(log_prefix));
}

void Journal::sync(std::function<void()> then) {
    submit({[this, then = std::move(then)]() -> Status {
        DECANT_TRY(sync_log());
        then();
        return Ok{};
    }});
}

void Journal::start_checkpoint(std::function<Result<std::string>()> make_checkpoint, std::function<void()> then) {
    ++checkpoints_due_;
    submit({[this, make = std::move(make_checkpoint), then = std::move(then)]() -> Status {
                // The checkpoint before, with its log, must stand in if this one is damaged.
                DECANT_TRY(sync_log());
                DECANT_LET(bytes, make());
                DECANT_TRY(write_checkpoint(bytes));
                then();
                return Ok{};
            },
            0, true});
}

void Journal::afterwards(std::function<void()> then) {
    submit({.run = [] { return Ok{}; }, .finally = std::move(then)});
}

Status Journal::write_checkpoint(const std::string& bytes) {
    ++newest_;
    log_ = Descriptor(path_of(log_prefix), O_WRONLY | O_CREAT | O_TRUNC);
    const Status written =
        log_.is_open() ? replace_file(path_of(checkpoint_prefix), bytes) : cannot_write(path_of(log_prefix));
    if (!written) {
        for (const std::string_view prefix : {checkpoint_prefix, log_prefix}) unlink(path_of(prefix).c_str());
        --newest_;
        return written.error();
    }
    remove_before(in_use_ > 0 ? in_use_ : newest_);
    in_use_ = newest_;
    return Ok{};
}

void Journal::remove_before(uint64_t number) const {
    for (const std::string_view prefix : {checkpoint_prefix, log_prefix})
        for (const auto& [found, path] : numbered_files(folder_, prefix))
            if (found < number) unlink(path.c_str());
}

void Journal::submit(Job job) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return unwritten_bytes_ < limits::unwritten_log_bytes; });
    // A job takes memory itself.
    job.bytes += limits::key_bytes;
    unwritten_bytes_ += job.bytes;
    jobs_.push_back(std::move(job));
    changed_.notify_all();
}

Status Journal::wait() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return jobs_.empty(); });
    return status_;
}

Status Journal::status() const {
    const std::scoped_lock lock(mutex_);
    return status_;
}

void Journal::work(const std::stop_token& stop) {
    pthread_setname_np(pthread_self(), "journal");
    std::unique_lock lock(mutex_);
    // When it is stopped, it first does the jobs that are left.
    while (changed_.wait(lock, stop, [&] { return !jobs_.empty(); })) {
        const Job& job = jobs_.front();
        const Status before = status_;
        lock.unlock();
        const Status done = before || job.is_checkpoint ? job.run() : before;
        if (!done) {
            log_ = {};
            // With a gap in its log, the checkpoint in use cannot stand in for the next.
            in_use_ = 0;
        }
        if (before && !done)
            spdlog::error("{}; the daemon goes on, but a crash would take it back to here", done.error().text());
        if (done && !before) spdlog::info("{} can be written again", folder_.string());
        if (job.finally) job.finally();
        lock.lock();
        status_ = done;
        unwritten_bytes_ -= job.bytes;
        checkpoints_due_ -= job.is_checkpoint ? 1 : 0;
        jobs_.pop_front();
        changed_.notify_all();
    }
}

}  // namespace decant
