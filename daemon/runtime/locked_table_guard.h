// A table's guard, for the threads that tune queries and decode readings.
#pragma once

#include <mutex>

#include "engine/data/table.h"

namespace decant {

class LockedTableGuard final : public TableGuard {
public:
    void run(const std::function<void()>& action) override {
        const std::scoped_lock lock(mutex_);
        action();
    }

private:
    std::mutex mutex_;
};

}  // namespace decant
