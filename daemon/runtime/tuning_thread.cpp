#include "daemon/runtime/tuning_thread.h"

#include <pthread.h>

#include "daemon/runtime/cpu_time.h"

namespace decant {

TuningThread::~TuningThread() {
    {
        const std::scoped_lock lock(mutex_);
        is_stopping_ = true;
    }
    changed_.notify_all();
    for (std::thread& thread : threads_) thread.join();
}

void TuningThread::submit(const std::shared_ptr<TuningJob>& job) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(queue_, [](const Turn& turn) { return turn.thread == std::thread::id() && turn.job.expired(); });
    queue_.push_back({job});
    if (idle_ == 0 && !is_busy_) add_thread();
    changed_.notify_all();
}

void TuningThread::add_thread() {
    threads_.emplace_back(&TuningThread::work, this);
    ++idle_;
}

void TuningThread::work() {
    pthread_setname_np(pthread_self(), "optimizer");
    Usage usage{};
    std::unique_lock lock(mutex_);
    while (true) {
        changed_.wait(lock, [&] {
            return is_stopping_ || (!is_busy_ && !queue_.empty() && queue_.front().thread == std::thread::id());
        });
        if (is_stopping_) return;
        std::shared_ptr<TuningJob> job = queue_.front().job.lock();
        queue_.pop_front();
        is_busy_ = true;
        --idle_;
        lock.unlock();
        if (job) {
            usage.turn_began = cpu_time_of_thread();
            job->result = run_round(job->input, [&] { return yield(*job, usage); });
            job->done = true;
            job.reset();
        }
        lock.lock();
        is_busy_ = false;
        ++idle_;
        changed_.notify_all();
    }
}

bool TuningThread::yield(const TuningJob& job, Usage& usage) {
    using std::chrono::nanoseconds;
    // Time that it has not used is saved up for so long only.
    constexpr std::chrono::milliseconds burst{200};
    constexpr std::chrono::milliseconds longest_turn{20};
    const nanoseconds used = cpu_time_of_thread() - usage.paid;
    usage.paid += used;
    std::unique_lock lock(mutex_);
    free_at_ = std::max(free_at_, std::chrono::steady_clock::now() - used - burst) +
               std::chrono::duration_cast<nanoseconds>(used / cpu_share_.load());
    changed_.wait_until(lock, free_at_, [&] { return is_stopping_ || job.cancelled; });
    if (is_stopping_ || job.cancelled) return false;
    if (queue_.empty() || usage.paid - usage.turn_began < longest_turn) return true;

    const std::thread::id own = std::this_thread::get_id();
    queue_.push_back({{}, own});
    if (idle_ == 0) add_thread();
    is_busy_ = false;
    changed_.notify_all();
    changed_.wait(lock, [&] { return is_stopping_ || (!is_busy_ && queue_.front().thread == own); });
    if (is_stopping_) return false;
    queue_.pop_front();
    is_busy_ = true;
    usage.turn_began = usage.paid;
    return !job.cancelled;
}

}  // namespace decant
