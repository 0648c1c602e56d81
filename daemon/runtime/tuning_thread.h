// Runs the optimizer's rounds beside the daemon's thread, one at a time, within a share of one core.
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
    RoundResult result;  // Belongs to the tuning thread until `done`.
    std::atomic<bool> done = false;
    std::atomic<bool> cancelled = false;
};

class TuningThread {
public:
    explicit TuningThread(double cpu_share) : cpu_share_(cpu_share) {}

    // A query has one job at a time, which limits the queue. The thread starts with the first.
    void submit(const std::shared_ptr<TuningJob>& job);
    void set_share(double cpu_share) { cpu_share_ = cpu_share; }

private:
    void work(const std::stop_token& stop);
    // Sleeps until the CPU time that it has used is within its share. False if the job is no longer wanted.
    bool yield(const TuningJob& job, const std::stop_token& stop);

    std::atomic<double> cpu_share_;
    std::mutex mutex_;
    std::condition_variable_any changed_;
    std::deque<std::weak_ptr<TuningJob>> queue_;
    std::chrono::nanoseconds cpu_paid_{0};
    std::chrono::steady_clock::time_point free_at_;
    std::jthread thread_;
};

}  // namespace decant
