// The threads behind a WorkerPool. They start when they are first needed, and sleep between calls.
#pragma once

#include <atomic>
#include <thread>
#include <vector>

#include "engine/exec/worker_pool.h"

namespace decant {

class ThreadPool : public WorkerPool {
public:
    explicit ThreadPool(size_t size) : size_(size) {}
    ~ThreadPool() override;

    [[nodiscard]] size_t size() const override { return size_; }
    void run(size_t tasks, const std::function<void(size_t)>& work) override;
    void run_beside(const std::function<void()>& aside, const std::function<void()>& own) override;

private:
    void serve(size_t number);
    void take_tasks(size_t number);
    void take_aside();
    void finish_aside();

    size_t size_;
    const std::function<void(size_t)>* work_ = nullptr;  // Null tells the threads to end.
    std::vector<std::atomic_flag> taken_;                // By task.
    std::atomic<uint32_t> calls_ = 0;
    std::atomic<uint32_t> busy_ = 0;
    std::atomic<const std::function<void()>*> aside_ = nullptr;  // The task of `run_beside`, until a thread takes it.
    std::atomic<uint32_t> unfinished_asides_ = 0;
    std::vector<std::jthread> threads_;
};

}  // namespace decant
