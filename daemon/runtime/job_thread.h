// Runs jobs one after another, on a thread that starts with the first.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <utility>

namespace decant {

class JobThread {
public:
    struct Options {
        const char* name;
        size_t most_weight;  // Of all unfinished jobs together, in a unit of the caller's choosing.
        size_t most_jobs = SIZE_MAX;
        bool finishes_jobs = false;  // When it is destroyed, it first does the jobs that are left.
    };

    explicit JobThread(Options options) : options_(options) {}

    // Waits while the unfinished jobs are over a limit.
    void submit(size_t weight, std::function<void()> job) {
        std::unique_lock lock(mutex_);
        changed_.wait(lock, [&] { return weight_ <= options_.most_weight && jobs_.size() <= options_.most_jobs; });
        weight_ += weight;
        jobs_.emplace_back(weight, std::move(job));
        if (!thread_.joinable()) thread_ = std::jthread(std::bind_front(&JobThread::work, this));
        changed_.notify_all();
    }

    // Waits until every job is done.
    void wait() {
        std::unique_lock lock(mutex_);
        changed_.wait(lock, [&] { return jobs_.empty(); });
    }

private:
    void work(const std::stop_token& stop) {
        pthread_setname_np(pthread_self(), options_.name);
        std::unique_lock lock(mutex_);
        while (changed_.wait(lock, stop, [&] { return !jobs_.empty(); })) {
            if (stop.stop_requested() && !options_.finishes_jobs) return;
            auto& [weight, job] = jobs_.front();
            lock.unlock();
            std::exchange(job, nullptr)();
            lock.lock();
            weight_ -= weight;
            jobs_.pop_front();
            changed_.notify_all();
        }
    }

    Options options_;
    std::mutex mutex_;
    std::condition_variable_any changed_;
    std::deque<std::pair<size_t, std::function<void()>>> jobs_;  // The first may be running.
    size_t weight_ = 0;
    std::jthread thread_;
};

}  // namespace decant
