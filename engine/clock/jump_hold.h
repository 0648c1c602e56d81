// Readings that jumped beyond MAX AHEAD wait here until it is clear whether the feed went with them.
#pragma once

#include <map>

#include "engine/clock/stream_clock.h"
#include "engine/data/batch.h"

namespace decant {

class JumpHold {
public:
    enum class Verdict : uint8_t { wait, accept, reject };

    JumpHold(const StreamSpec& spec, std::shared_ptr<KeyTable> keys)
        : timing_(spec.timing), rows_(spec.schema, std::move(keys)) {}

    [[nodiscard]] bool empty() const { return rows_.empty(); }
    [[nodiscard]] size_t size() const { return rows_.size(); }
    [[nodiscard]] const Batch& rows() const { return rows_; }
    [[nodiscard]] bool holds(SensorId sensor) const { return suspects_.contains(sensor); }
    // Is this reading far behind the held readings of its own sensor?
    [[nodiscard]] bool contradicts(SensorId sensor, Time time) const;
    // Do the sensor's held readings come just before this one?
    [[nodiscard]] bool precedes(SensorId sensor, Time time) const;
    [[nodiscard]] bool goes_on(SensorId sensor) const;

    // The next four functions each give a verdict on everything that is held.
    Verdict add(const Batch& batch, size_t row, const StreamClock& clock);
    Verdict hear_at_old_time(SensorId sensor, const StreamClock& clock);
    [[nodiscard]] Verdict judge(const StreamClock& clock) const;
    [[nodiscard]] Verdict judge_at_end() const;

    [[nodiscard]] Time earliest() const;
    // The one sensor on whose word the new time would rest, or `no_sensor`.
    [[nodiscard]] SensorId sole_sensor(const StreamClock& clock) const;

    Batch take_all();
    Batch take(SensorId sensor);

    void keep_keys() const;
    void persist(Archive& archive);

private:
    struct Suspect {
        Time first = min_time;
        Time last = min_time;
        Duration step = 0;
        Duration run = 0;  // How long it has gone on since anyone was heard at the old time.
        uint64_t run_epoch = 0;

        void persist(Archive& archive) { archive(1, first, 2, last, 3, step, 4, run, 5, run_epoch); }
    };

    // The first to be held. Ids must not decide, since they differ from run to run.
    [[nodiscard]] const auto& first_suspect() const { return *suspects_.find(rows_.sensors.front()); }

    Timing timing_;
    Batch rows_;
    std::map<SensorId, Suspect> suspects_;
    std::map<SensorId, uint32_t> old_time_counts_;  // Readings at the old time since the first was held.
    uint64_t epoch_ = 0;
    Duration longest_run_ = 0;
    uint64_t unjudged_ = 0;
};

}  // namespace decant
