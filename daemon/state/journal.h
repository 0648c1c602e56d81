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

// After a failure it takes nothing but a checkpoint.
class Journal {
public:
    // `in_use` is the number of the checkpoint that was recovered from, or 0.
    Journal(std::filesystem::path folder, uint64_t in_use);
    Journal(const Journal&) = delete;
    Journal& operator=(const Journal&) = delete;
    ~Journal();

    // Waits while too much is unwritten.
    void append(std::string records);
    // The functions run on its thread, and `then` only if all is on the disk.
    void sync(std::function<void()> then);
    void start_anew(std::function<Result<std::string>()> make_checkpoint, std::function<void()> then);

    // On its thread, once all before has been done or has failed.
    void afterwards(std::function<void()> then);
    // For all that has been handed over.
    Status wait();
    [[nodiscard]] Status status() const;
    [[nodiscard]] bool is_making_checkpoint() const { return checkpoints_due_ > 0; }

private:
    struct Job {
        std::function<Status()> run;
        size_t bytes = 0;
        bool is_checkpoint = false;
        std::function<void()> anyhow{};
    };

    void submit(Job job);
    void work();
    Status sync_log();
    Status write_checkpoint(const std::string& bytes);
    void remove_before(uint64_t number) const;
    [[nodiscard]] std::filesystem::path path_of(std::string_view prefix) const;

    // The thread's own.
    const std::filesystem::path folder_;
    uint64_t in_use_;
    uint64_t newest_ = 0;
    Descriptor log_;

    mutable std::mutex mutex_;
    std::condition_variable changed_;
    std::deque<Job> jobs_;
    size_t unwritten_bytes_ = 0;
    std::atomic<size_t> checkpoints_due_ = 0;
    Status status_ = Ok{};
    bool stopping_ = false;
    std::thread thread_;
};

}  // namespace decant
