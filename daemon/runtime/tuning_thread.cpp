#include "daemon/runtime/tuning_thread.h"

#include <pthread.h>

#include "daemon/runtime/cpu_time.h"

namespace decant {

void TuningThread::submit(const std::shared_ptr<TuningJob>& job) {
    {
        const std::scoped_lock lock(mutex_);
        std::erase_if(queue_, [](const std::weak_ptr<TuningJob>& waiting) { return waiting.expired(); });
        queue_.push_back(job);
    }
    changed_.notify_one();
    if (!thread_.joinable()) thread_ = std::jthread(std::bind_front(&TuningThread::work, this));
}

void TuningThread::work(const std::stop_token& stop) {
    pthread_setname_np(pthread_self(), "optimizer");
    std::unique_lock lock(mutex_);
    while (changed_.wait(lock, stop, [&] { return !queue_.empty(); }) && !stop.stop_requested()) {
        std::shared_ptr<TuningJob> job = queue_.front().lock();
        queue_.pop_front();
        lock.unlock();
        if (job) {
            job->result = run_round(job->input, [&] { return yield(*job, stop); });
            job->done = true;
            job.reset();
        }
        lock.lock();
    }
}

bool TuningThread::yield(const TuningJob& job, const std::stop_token& stop) {
    using std::chrono::nanoseconds;
    // Time that it has not used is saved up for so long only.
    constexpr std::chrono::milliseconds burst{200};
    const nanoseconds used = cpu_time_of_thread() - cpu_paid_;
    cpu_paid_ += used;
    free_at_ = std::max(free_at_, std::chrono::steady_clock::now() - used - burst) +
               std::chrono::duration_cast<nanoseconds>(used / cpu_share_.load());
    std::unique_lock lock(mutex_);
    changed_.wait_until(lock, stop, free_at_, [&] { return job.cancelled.load(); });
    return !stop.stop_requested() && !job.cancelled;
}

}  // namespace decant
