#pragma once

#include <chrono>
#include <ctime>

namespace decant {

inline std::chrono::nanoseconds cpu_time_of_thread() {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace decant
