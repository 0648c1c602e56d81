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
    if (!log_.is_open()) return Ok{};
    if (fdatasync(log_.number()) != 0) return cannot_write(path_of(log_prefix));
    // A file that has been removed still takes writes.
    if (!log_.is_at(path_of(log_prefix)) || access(path_of(checkpoint_prefix).c_str(), F_OK) != 0)
        return Error{"cannot_write", fmt::format("cannot write {}: its files are gone", folder_.string())};
    synced_bytes_ = lseek(log_.number(), 0, SEEK_CUR);
    return Ok{};
}

void Journal::sync(std::function<void()> then) {
    submit(0, [this, then = std::move(then)]() -> Status {
        DECANT_TRY(sync_log());
        then();
        return Ok{};
    });
}

void Journal::start_checkpoint(size_t bytes, std::function<Result<std::string>()> make_checkpoint,
                               std::function<void()> then) {
    ++checkpoints_due_;
    thread_.submit(job_bytes, [this, bytes, make = std::move(make_checkpoint), then = std::move(then)] {
        // On a full disk the spare checkpoint and its log make way, since nothing else would ever remove them.
        if (room() / 2 < bytes) remove_before(in_use_);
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
    log_ = Descriptor(path_of(log_prefix), O_WRONLY | O_CREAT | O_TRUNC, private_file);
    synced_bytes_ = 0;
    const Status written = log_.is_open() ? replace_file(path_of(checkpoint_prefix), bytes, private_file)
                                          : cannot_write(path_of(log_prefix));
    if (!written) {
        for (const std::string_view prefix : {checkpoint_prefix, log_prefix}) unlink(path_of(prefix).c_str());
        --newest_;
        return written.error();
    }
    // With a gap in its log, the checkpoint in use cannot stand in for this one.
    remove_before(in_use_ > 0 && status() ? in_use_ : newest_);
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

void Journal::fail(const Error& error) {
    submit(0, [error] { return error; });
}

void Journal::afterwards(std::function<void(const Status&)> then) {
    thread_.submit(job_bytes, [this, then = std::move(then)] { then(status()); });
}

uintmax_t Journal::room() const {
    std::error_code ignored;
    return std::filesystem::space(folder_, ignored).available;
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
        // A write that was not acknowledged is sent again, so no part of it may be replayed.
        std::ignore = log_.is_open() && ftruncate(log_.number(), synced_bytes_) == 0;
        log_ = {};
    }
    if (status() && !written)
        spdlog::error("{}; senders wait or are refused until it can be written", written.error().text());
    if (written && !status()) spdlog::info("{} can be written again", folder_.string());
    const std::scoped_lock lock(mutex_);
    status_ = written;
}

}  // namespace decant
