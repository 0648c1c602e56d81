// One sensor's time, under CLOCK PER SENSOR.
#pragma once

#include <algorithm>

#include "engine/data/stream_spec.h"
#include "engine/exec/flow.h"

namespace decant {

// Rows before `watermark` are late for this sensor.
struct OwnClock {
    Time watermark = min_time;

    void observe(Time time, const Timing& timing, const Progress& stream) {
        // A sensor that comes back to the stream's time from far ahead had a wrong clock: it starts afresh.
        const bool corrected =
            watermark != min_time && watermark - time > timing.max_ahead && time >= stream.stream_watermark;
        watermark = std::max(corrected ? min_time : watermark, time - timing.lateness);
    }
    void persist(Archive& archive) { archive(1, watermark); }
};

// A sensor's rows move on only with its next reading, so stages across sensors wait that much longer for them.
inline Progress allow_for_next_reading(Progress progress, const Timing& timing, Duration period_if_unplanned) {
    const Duration grace = timing.every > 0 ? 2 * timing.every : period_if_unplanned;
    if (progress.watermark != min_time) progress.watermark = std::max(progress.watermark - grace, earliest_time - day);
    return progress;
}

}  // namespace decant
