// The files of checkpoints and logs, and the thread that writes them in the order in which they are handed over.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include "daemon/io/descriptor.h"
#include "engine/base/result.h"

namespace decant {

constexpr std::string_view checkpoint_prefix = "checkpoint-";
constexpr std::string_view log_prefix = "log-";

// After a failed write it drops every job until a checkpoint succeeds.
class Journal {
public:
    // `in_use` is the number of the checkpoint that was recovered from, or 0.
    Journal(std::filesystem::path folder, uint64_t in_use);

    // Waits while too much is unwritten.
    void append(std::string records);
    // The functions run on its thread, and `then` only if all is on the disk.
    void sync(std::function<void()> then);
    void start_checkpoint(std::function<Result<std::string>()> make_checkpoint, std::function<void()> then);

    // Calls `then` on its thread, once all before has been done or has failed.
    void afterwards(std::function<void()> then);
    // Waits for all that has been handed over.
    Status wait();
    [[nodiscard]] Status status() const;
    [[nodiscard]] bool is_making_checkpoint() const { return checkpoints_due_ > 0; }

private:
    struct Job {
        std::function<Status()> run;
        size_t bytes = 0;
        bool is_checkpoint = false;
        std::function<void()> finally{};  // Runs after `run`, even if that failed or was dropped.
    };

    void submit(Job job);
    void work(const std::stop_token& stop);
    Status sync_log();
    Status write_checkpoint(const std::string& bytes);
    void remove_before(uint64_t number) const;
    [[nodiscard]] std::filesystem::path path_of(std::string_view prefix) const;

    // Only the journal's thread uses these.
    const std::filesystem::path folder_;
    uint64_t in_use_;
    uint64_t newest_ = 0;
    Descriptor log_;

    mutable std::mutex mutex_;
    std::condition_variable_any changed_;
    std::deque<Job> jobs_;
    size_t unwritten_bytes_ = 0;
    std::atomic<size_t> checkpoints_due_ = 0;
    Status status_ = Ok{};
    std::jthread thread_;
};

}  // namespace decant
