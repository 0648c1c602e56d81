// Works out what time it is on a stream, from sensors whose own clocks cannot be trusted. docs/reference/time.md has
// the rules.
//
// A sensor's ordinary step always moves the clock by that step, whatever its offset: so a silent sensor holds nobody
// up. Any larger move takes a majority of the sensors heard lately: so a wrong one makes nobody late.
#pragma once

#include <vector>

#include "engine/data/keys.h"
#include "engine/data/stream_spec.h"

namespace decant {

class StreamClock {
public:
    explicit StreamClock(const Timing& timing) : timing_(timing) {}

    // The time of day, for a live stream. Under REPLAY it is never set.
    void set_wall(Time wall);
    // The feed is silent: runs on by the wall time since the last reading that was in step.
    void run_on();
    // Wall time that must not count as silence, because input was waiting.
    void stand_still();

    [[nodiscard]] bool is_due(Time time) const { return now_ == min_time || time - now_ - idle_ <= timing_.max_ahead; }
    [[nodiscard]] bool is_jump(SensorId sensor, Time time) const {
        return !is_due(time) && !has_own_time(sensor, time);
    }
    // Would `observe` follow this reading back, since the host's clock has stepped back to its time?
    [[nodiscard]] bool is_after_wall_step(Time time) const {
        return is_past_wall_ && time < watermark_ && agrees_with_wall(time);
    }
    // Takes in a reading that is accepted.
    void observe(SensorId sensor, Time time);
    // The same for the usual readings, and much faster: those of known sensors that are in step with the clock. It
    // gives the first row that is not, or is before `oldest`, or would take the watermark to `stop`.
    size_t observe_in_step(std::span<const SensorId> sensors, std::span<const Time> times, size_t row, Time oldest,
                           Time stop);
    // Moves to a time at which the feed has resumed. `sole_sensor` is `no_sensor` if several sensors say so.
    void leap(Time time, SensorId sole_sensor);

    [[nodiscard]] Time now() const { return now_; }
    [[nodiscard]] Time watermark() const { return watermark_; }
    // The last time before a leap that has since been taken back.
    [[nodiscard]] Time sealed() const { return sealed_; }
    // `min_time` for a sensor that is not known.
    [[nodiscard]] Time last_time_of(SensorId sensor) const {
        return sensor < sensors_.size() ? sensors_[sensor].time : min_time;
    }
    [[nodiscard]] bool agrees_with_wall(Time time) const;
    // While the others are silent, one sensor cannot take the clock away from the time of day.
    [[nodiscard]] bool overrules_lone_sensor(Time time) const;
    [[nodiscard]] bool has_track_record_at(SensorId sensor, Time time) const;

    // The sensors that would still have a say if `elapsed` more time passed without them.
    [[nodiscard]] std::vector<SensorId> voters(Duration elapsed) const;
    [[nodiscard]] size_t voter_bound() const { return voters_.size(); }
    // The part of a sensor's step that is no more than its period.
    [[nodiscard]] Duration ordinary(Duration step, Duration previous_step) const;

    void forget_silent(Duration forget_after);
    void keep_keys(KeyTable& keys) const;
    void persist(Archive& archive);

private:
    struct Sensor {
        Time time = min_time;   // The time of its last reading.
        Time heard = min_time;  // The clock just after that reading.
        Duration step = 0;
        uint32_t behind_running = 0;
        uint32_t is_voter = 0;

        void persist(Archive& archive) { archive(1, time, 2, heard, 3, step, 4, behind_running, 5, is_voter); }
    };

    [[nodiscard]] Duration slack() const { return timing_.lateness / 2; }
    [[nodiscard]] bool has_own_time(SensorId sensor, Time time) const;
    [[nodiscard]] bool may_vote(const Sensor& sensor, Duration elapsed) const;
    [[nodiscard]] bool in_skipped_time(Time time) const { return time > skipped_from_ && time < skipped_to_; }
    [[nodiscard]] bool disproves_leap(SensorId id, Time time) const;
    void move_to(Time time);
    void raise_watermark();
    void step_back(Duration distance, bool reopen);
    void follow_wall_back(Time time);
    void vote();
    bool follow_majority_ahead();
    void follow_majority_behind();

    Timing timing_;
    Time now_ = min_time;
    Time watermark_ = min_time;
    Time sealed_ = min_time;

    Time wall_ = min_time;
    Time wall_at_last_step_ = min_time;
    Duration idle_ = 0;
    Duration stood_ = 0;             // For how long the clock has stood still, with no reading.
    Time backlog_until_ = min_time;  // Until this wall time, senders that had to wait may still deliver.
    bool is_past_wall_ = false;      // The clock is ahead of the wall only because the wall has stepped back.

    // The last leap, or the start: no reading has been seen in between.
    Time skipped_from_ = min_time;
    Time skipped_to_ = min_time;
    SensorId sole_sensor_ = no_sensor;  // Set while the leap rests on one sensor's word.

    SensorId last_sensor_ = no_sensor;
    std::vector<Sensor> sensors_;
    std::vector<SensorId> voters_;  // The sensors that may still vote.
    uint64_t known_ = 0;
    uint64_t dissent_ = 0;
    std::vector<int64_t> votes_;
};

}  // namespace decant
