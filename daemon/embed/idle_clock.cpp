#include "daemon/embed/idle_clock.h"

namespace decant {
namespace {

// A wall time so far from every reading that the gate cannot use it to judge a sensor's clock.
constexpr Time resting_wall = earliest_time - (3 * longest_duration);

void idle_once(RunningStream& stream, Time time) {
    // The silence counts from the last reading, so what has been counted already is dropped first.
    stream.gate.follow_wall(resting_wall - longest_duration, false);
    prepare_to_idle(stream);
    stream.gate.follow_wall(resting_wall + std::clamp(time - stream.gate.clock(), Duration{0}, longest_duration),
                            false);
    prepare_to_idle(stream);
}

}  // namespace

void prepare_to_idle(RunningStream& stream) {
    stream.gate.follow_wall(resting_wall, true);
}

void idle_until(RunningStream& stream, Time time) {
    const Timing& timing = stream.spec()->timing;
    const Time watermark = time - timing.lateness;
    if (watermark <= stream.readers.progress().watermark) return;
    // The stream has no clock yet, but a JOIN waits for its time all the same.
    if (stream.gate.clock() == min_time)
        return stream.readers.advance({.watermark = watermark, .stream_watermark = watermark});

    constexpr int64_t most_steps = 4'096;
    Time reached = stream.gate.progress().watermark + timing.lateness;
    const Duration step = std::max(idle_step(timing), (time - reached) / most_steps);
    while (reached < time) idle_once(stream, reached = std::min(time, reached + step));
}

Duration idle_step(const Timing& timing) {
    constexpr int64_t steps_per_forgetting = 16;
    return std::clamp(timing.max_ahead, Duration{1},
                      std::max(second, timing.forget_after_for(0) / steps_per_forgetting));
}

}  // namespace decant
