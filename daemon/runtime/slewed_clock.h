// The time of day as a runtime uses it. See "The host's clock" in docs/reference/time.md.
#pragma once

#include <mutex>

#include "daemon/runtime/publisher.h"

namespace decant {

// Hides a small step back of `host`, which would open closed windows again, by running slow until the two agree.
inline WallClock slewed(WallClock host) {
    constexpr Duration longest_hidden_step = minute;
    constexpr int64_t time_to_lose_one = 50;
    struct State {
        std::mutex mutex;
        Time last = min_time;
        Duration lead = 0;
    };
    return [host = std::move(host), state = std::make_shared<State>()] {
        const std::scoped_lock lock(state->mutex);
        const Time now = host();
        const Time last = std::exchange(state->last, now);
        if (now == min_time || last == min_time) return now;
        const Duration lead = state->lead - (now < last ? now - last : (now - last) / time_to_lose_one);
        state->lead = lead > longest_hidden_step ? 0 : std::max<Duration>(lead, 0);
        return now + state->lead;
    };
}

}  // namespace decant
