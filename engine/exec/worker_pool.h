// Threads that the core may borrow for the length of one call. What it gives never depends on how many there are.
#pragma once

#include <cstddef>
#include <functional>

namespace decant {

class WorkerPool {
public:
    virtual ~WorkerPool() = default;
    // The number of threads, the caller's included.
    [[nodiscard]] virtual size_t size() const = 0;
    // A batch with fewer rows is not worth waking a thread for.
    [[nodiscard]] virtual size_t least_rows() const { return 128; }
    // Calls `work` once with each number below `tasks`, side by side, and returns when all are done.
    virtual void run(size_t tasks, const std::function<void(size_t)>& work) = 0;
    // Calls both, side by side if a thread is awake. Only `own` may use the pool.
    virtual void run_beside(const std::function<void()>& aside, const std::function<void()>& own) = 0;
};

}  // namespace decant
