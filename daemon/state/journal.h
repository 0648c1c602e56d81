// The files of checkpoints and logs, and the thread that writes them in the order in which they are handed over.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>

#include "daemon/io/descriptor.h"
#include "daemon/runtime/job_thread.h"
#include "engine/base/limits.h"
#include "engine/base/result.h"

namespace decant {

constexpr std::string_view checkpoint_prefix = "checkpoint-";
constexpr std::string_view log_prefix = "log-";

// After a failed write it cuts the log back to its last sync, and drops every job until a checkpoint succeeds.
class Journal {
public:
    // `in_use` is the number of the checkpoint that was recovered from, or 0.
    Journal(std::filesystem::path folder, uint64_t in_use);

    // Waits while too much is unwritten.
    void append(std::string records);
    // The functions run on its thread, and `then` only if all is on the disk.
    void sync(std::function<void()> then);
    // `bytes` is about the checkpoint's size.
    void start_checkpoint(size_t bytes, std::function<Result<std::string>()> make_checkpoint,
                          std::function<void()> then);
    // For a write to the folder that has failed elsewhere.
    void fail(const Error& error);

    // Calls `then` on its thread, once all before has been done or has failed.
    void afterwards(std::function<void(const Status&)> then);
    // Waits for all that has been handed over.
    Status wait();
    [[nodiscard]] Status status() const;
    // The free bytes of the folder's disk.
    [[nodiscard]] uintmax_t room() const;
    [[nodiscard]] bool is_making_checkpoint() const { return checkpoints_due_ > 0; }

private:
    static constexpr size_t job_bytes = limits::key_bytes;  // The memory that a job itself is taken to need.

    // `write` is dropped if an earlier write has failed.
    void submit(size_t bytes, std::function<Status()> write);
    void record(const Status& written);
    Status sync_log();
    Status write_checkpoint(const std::function<Result<std::string>()>& make);
    void remove_before(uint64_t number) const;
    [[nodiscard]] std::filesystem::path path_of(std::string_view prefix) const;

    // Only the journal's thread uses these.
    const std::filesystem::path folder_;
    uint64_t in_use_;
    uint64_t newest_ = 0;
    Descriptor log_;
    off_t synced_bytes_ = 0;

    mutable std::mutex mutex_;
    Status status_ = Ok{};
    std::atomic<size_t> checkpoints_due_ = 0;
    JobThread thread_{{.name = "journal", .most_weight = limits::unwritten_log_bytes, .finishes_jobs = true}};
};

}  // namespace decant
