#include "daemon/runtime/quota_pool.h"

#include <algorithm>
#include <spdlog/spdlog.h>

#include "daemon/runtime/cpu_time.h"
#include "engine/base/limits.h"

namespace decant {

// The CPU clock is too slow to read at every step, so the wall clock stands in for it between two readings.
QuotaPool::Span QuotaPool::work_time() {
    const Clock::time_point now = Clock::now();
    if (now - cpu_seen_at_ < std::chrono::milliseconds(1)) return cpu_seen_ + (now - cpu_seen_at_);
    cpu_seen_at_ = now;
    return cpu_seen_ = cpu_time_of_thread();
}

size_t QuotaPool::all_bytes() {
    return 2 * limits::query_bytes;
}

size_t QuotaPool::room_for_each() const {
    const size_t allowed = std::max(all_bytes(), allowed_bytes_);
    return (allowed - std::min(allowed, bytes_)) / std::max<size_t>(1, queries);
}

// Only later readings can close a window and free its memory, so senders cannot be made to wait for ever. After each
// pause the state may grow by a little. The pauses double, so that it grows ever more slowly.
void QuotaPool::review() {
    constexpr size_t steps_in_limit = 32;
    constexpr Span longest_pause = std::chrono::hours(1);
    if (!is_over_limit()) {
        allowed_bytes_ = 0;
        next_pause_ = first_pause;
    }
    if (is_recovering || bytes_ <= std::max(all_bytes(), allowed_bytes_)) {
        paused_until_.reset();
    } else if (!paused_until_) {
        paused_until_ = Clock::now() + next_pause_;
        next_pause_ = std::min(longest_pause, 2 * next_pause_);
        spdlog::warn("senders must wait: {}", status().error().text());
    } else if (Clock::now() >= *paused_until_) {
        paused_until_.reset();
        allowed_bytes_ = bytes_ + (all_bytes() / steps_in_limit);
    }
}

Status QuotaPool::status() const {
    if (!paused_until_) return Ok{};
    return Error{"limit", fmt::format("all queries together hold more than twice query_bytes, {}", limits::query_bytes),
                 "drop a query, or raise query_bytes under `limits` in the config"};
}

}  // namespace decant
