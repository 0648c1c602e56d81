#include "daemon/runtime/thread_pool.h"

#include <chrono>
#include <pthread.h>

namespace decant {
namespace {

// Waking takes long beside a batch, and under load the next call is never far off.
void wait_while(const std::atomic<uint32_t>& count, uint32_t value, const auto& meanwhile) {
    const auto sleeps_at = std::chrono::steady_clock::now() + std::chrono::microseconds(500);
    while (count == value && std::chrono::steady_clock::now() < sleeps_at) {
        meanwhile();
        std::this_thread::yield();
    }
    count.wait(value);
}

}  // namespace

ThreadPool::~ThreadPool() {
    work_ = nullptr;
    ++calls_;
    calls_.notify_all();
}

// Each thread starts on its own share, whose state is in its cache, and then helps the others from the far end of
// theirs.
void ThreadPool::take_tasks(size_t number) {
    const size_t tasks = taken_.size();
    const size_t first = tasks * number / size_;
    const size_t end = tasks * (number + 1) / size_;
    for (size_t task = first; task < end; ++task)
        if (!taken_[task].test_and_set()) (*work_)(task);
    for (size_t back = 1; back <= tasks - (end - first); ++back)
        if (const size_t task = (first + tasks - back) % tasks; !taken_[task].test_and_set()) (*work_)(task);
}

void ThreadPool::run(size_t tasks, const std::function<void(size_t)>& work) {
    taken_ = std::vector<std::atomic_flag>(tasks);
    work_ = &work;
    busy_ = static_cast<uint32_t>(size_ - 1);
    ++calls_;
    calls_.notify_all();
    while (threads_.size() + 1 < size_) threads_.emplace_back(&ThreadPool::serve, this, threads_.size() + 1);
    take_tasks(0);
    for (uint32_t busy = busy_; busy > 0; busy = busy_) wait_while(busy_, busy, [] {});
}

void ThreadPool::take_aside() {
    if (aside_ == nullptr) return;
    const std::function<void()>* const aside = aside_.exchange(nullptr);
    if (aside == nullptr) return;
    (*aside)();
    unfinished_asides_ = 0;
    unfinished_asides_.notify_one();
}

void ThreadPool::finish_aside() {
    take_aside();
    wait_while(unfinished_asides_, 1, [] {});
}

void ThreadPool::run_beside(const std::function<void()>& aside, const std::function<void()>& own) {
    finish_aside();
    unfinished_asides_ = 1;
    aside_ = &aside;
    try {
        own();
    } catch (...) {
        finish_aside();
        throw;
    }
    finish_aside();
}

void ThreadPool::serve(size_t number) {
    pthread_setname_np(pthread_self(), "worker");
    for (uint32_t seen = 0;; ++seen) {
        wait_while(calls_, seen, [this] { take_aside(); });
        if (work_ == nullptr) return;
        take_tasks(number);
        if (--busy_ == 0) busy_.notify_one();
    }
}

}  // namespace decant
