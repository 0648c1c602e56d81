// What the quotas of all queries share: a clock for their work, and the daemon's memory.
#pragma once

#include <chrono>
#include <optional>

#include "engine/base/result.h"

namespace decant {

class QuotaPool {
public:
    using Clock = std::chrono::steady_clock;
    using Span = std::chrono::nanoseconds;

    // The CPU time of this thread, to a millisecond. It stands still while the process is stopped or has to wait.
    Span work_time();

    // Call it when the state of a query has been measured.
    void note_bytes(size_t before, size_t now) { bytes_ = bytes_ - before + now; }
    // What each query may grow by before the pool must hear of it.
    [[nodiscard]] size_t room_for_each() const;
    [[nodiscard]] bool is_over_limit() const { return bytes_ > all_bytes(); }
    // Decides whether senders must wait. Call it whenever the bytes have changed, and as time passes.
    void review();
    // An error while senders must wait.
    [[nodiscard]] Status status() const;

    Span charged{0};  // To all queries so far, so that none pays for the queries that read it.
    size_t queries = 0;
    bool is_recovering = false;

private:
    static constexpr Span first_pause = std::chrono::seconds(1);
    static size_t all_bytes();

    Span cpu_seen_{0};
    Clock::time_point cpu_seen_at_;

    size_t bytes_ = 0;
    size_t allowed_bytes_ = 0;  // More than the limit, once a pause has not brought the state back under it.
    Span next_pause_ = first_pause;
    std::optional<Clock::time_point> paused_until_;
};

}  // namespace decant
