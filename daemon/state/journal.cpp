#include "daemon/state/journal.h"

#include <spdlog/spdlog.h>

#include "daemon/io/files.h"

namespace decant {

Journal::Journal(std::filesystem::path folder, uint64_t in_use) : folder_(std::move(folder)), in_use_(in_use) {
    for (const std::string_view prefix : {checkpoint_prefix, log_prefix})
        for (const auto& [number, path] : numbered_files(folder_, prefix)) newest_ = std::max(newest_, number);
}

std::filesystem::path Journal::path_of(std::string_view prefix) const {
    return folder_ / fmt::format("{}{}", prefix, newest_);
}

void Journal::append(std::string records) {
    if (records.empty()) return;
    const size_t bytes = records.size();
    submit(bytes, [this, records = std::move(records)] {
        return write_all(log_.number(), records) ? Status(Ok{}) : cannot_write(path_of(log_prefix));
    });
}

Status Journal::sync_log() {
    return !log_.is_open() || fdatasync(log_.number()) == 0 ? Status(Ok{}) : cannot_write(path_of(log_prefix));
}

void Journal::sync(std::function<void()> then) {
    submit(0, [this, then = std::move(then)]() -> Status {
        DECANT_TRY(sync_log());
        then();
        return Ok{};
    });
}

void Journal::start_checkpoint(std::function<Result<std::string>()> make_checkpoint, std::function<void()> then) {
    ++checkpoints_due_;
    thread_.submit(job_bytes, [this, make = std::move(make_checkpoint), then = std::move(then)] {
        const Status written = write_checkpoint(make);
        if (written) then();
        record(written);
        --checkpoints_due_;
    });
}

Status Journal::write_checkpoint(const std::function<Result<std::string>()>& make) {
    // The checkpoint before, with its log, must stand in if this one is damaged.
    DECANT_TRY(sync_log());
    DECANT_LET(bytes, make());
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

void Journal::submit(size_t bytes, std::function<Status()> write) {
    thread_.submit(job_bytes + bytes, [this, write = std::move(write)] {
        if (status()) record(write());
    });
}

Status Journal::wait() {
    thread_.wait();
    return status();
}

Status Journal::status() const {
    const std::scoped_lock lock(mutex_);
    return status_;
}

void Journal::record(const Status& written) {
    if (!written) {
        log_ = {};
        // With a gap in its log, the checkpoint in use cannot stand in for the next.
        in_use_ = 0;
    }
    if (status() && !written)
        spdlog::error("{}; the daemon goes on, but a crash would take it back to here", written.error().text());
    if (written && !status()) spdlog::info("{} can be written again", folder_.string());
    const std::scoped_lock lock(mutex_);
    status_ = written;
}

}  // namespace decant
