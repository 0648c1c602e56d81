// Runs the optimizer's rounds beside the daemon's thread, within a share of one core.
//
// Only one round runs at a time. But a long one keeps a thread, so that it can stand aside while others have a turn.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "optimizer/search/round.h"

namespace decant {

struct TuningJob {
    explicit TuningJob(RoundInput task) : input(std::move(task)) {}

    const RoundInput input;
    RoundResult result;  // Belongs to whoever runs the round, until `done`.
    std::atomic<bool> done = false;
    std::atomic<bool> cancelled = false;
    bool is_remote = false;  // Another process runs it.
};

class TuningThread {
public:
    explicit TuningThread(double cpu_share) : cpu_share_(cpu_share) {}
    TuningThread(const TuningThread&) = delete;
    TuningThread& operator=(const TuningThread&) = delete;
    ~TuningThread();

    // A query has one job at a time, which limits the queue and the threads. They start with the first job.
    void submit(const std::shared_ptr<TuningJob>& job);
    void set_share(double cpu_share) { cpu_share_ = cpu_share; }

private:
    struct Turn {
        std::weak_ptr<TuningJob> job;  // One that has not begun,
        std::thread::id thread{};      // or the thread of one that has.
    };
    // What one round has used of the CPU.
    struct Usage {
        std::chrono::nanoseconds paid;
        std::chrono::nanoseconds turn_began;
    };

    void add_thread();
    void work();
    // Sleeps until the CPU time that it has used is within the share, and until it is its turn. False if the job is no
    // longer wanted.
    bool yield(const TuningJob& job, Usage& usage);

    std::atomic<double> cpu_share_;
    std::mutex mutex_;
    std::condition_variable changed_;
    std::deque<Turn> queue_;
    std::vector<std::thread> threads_;
    size_t idle_ = 0;
    bool is_busy_ = false;
    bool is_stopping_ = false;
    std::chrono::steady_clock::time_point free_at_;
};

}  // namespace decant
