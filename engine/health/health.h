// Watches a stream's own readings for sensors that fall silent, stick or spike, and keeps what SHOW SENSORS tells.
#pragma once

#include "engine/clock/watermark_gate.h"
#include "engine/data/stream_spec.h"
#include "engine/exec/sensor_states.h"
#include "engine/exec/worker_pool.h"
#include "engine/health/habits.h"

namespace decant {

class Health final : public Receiver {
public:
    struct Sensor {
        Time last = min_time;   // The time of its newest reading.
        Time heard = min_time;  // `last`, or the stream's time when it sent a backlog.
        double readings = 0;
        float expected = 0;  // Recent readings that were due, and that came.
        float came = 0;
        Time silent_from = max_time;  // When it will count as silent; `max_time` once it does.
        float longest_gap_ns = 0;
        float excused = 0;        // The part of `expected` that fell while it was called silent,
        uint32_t excused_at = 0;  // as it was after so many readings.
        // Starts set, so that a sensor which was forgotten while in trouble is told as recovered at its next reading.
        uint32_t is_silent = 1;

        [[nodiscard]] uint32_t readings_since_back() const;
        [[nodiscard]] double excused_now() const;
        void persist(Archive& archive) {
            archive(1, last, 2, heard, 3, readings, 4, expected, 5, came, 6, silent_from, 7, longest_gap_ns, 8, excused,
                    9, excused_at, 10, is_silent);
        }
    };

    // One measurement of one sensor.
    struct Signal {
        double last = null_real;
        Time changed = min_time;
        float change = 0;
        float bend = 0;    // The mean size of its second differences.
        float values = 0;  // Recent readings that had a value, and that were null.
        float nulls = 0;
        Habits habits;
        uint16_t null_run = 0;
        uint16_t nulls_to_tell = 10;

        [[nodiscard]] bool is_silent() const { return null_run >= nulls_to_tell; }
        // The standard deviation, roughly. Null at first.
        [[nodiscard]] double noise() const;
        void persist(Archive& archive);
    };

    // It hands everything on to `next`. The arguments must outlive it.
    Health(const StreamSpec& spec, Receiver& next, RowRejects& notices);

    void push(const Batch& batch) override;
    void advance(const Progress& progress) override;
    [[nodiscard]] Time oldest_usable() const override { return next_.oldest_usable(); }
    [[nodiscard]] Time next_call() const override { return next_.next_call(); }

    // Names the gate that feeds it, which must outlive its use. Call it before the first row.
    void follow(const WatermarkGate& gate);
    // Tells the time of day. `was_listening` is false if readings could not have arrived since the last call, as when
    // the daemon was down: a sensor's silence in that time does not count.
    void tick(Time wall, bool was_listening);
    // No query reads what Health learns, so a worker can learn while the queries run.
    void use_workers(WorkerPool& pool) { pool_ = pool.size() > 1 ? &pool : nullptr; }

    // If set, gives the period at which a query has asked a sensor to report. It may be called beside a `push`.
    std::function<Duration(std::string_view key)> asked_period;

    // No sensor is reporting any more.
    [[nodiscard]] bool is_feed_silent() const;
    [[nodiscard]] const KeyTable& keys() const { return *keys_; }
    [[nodiscard]] std::vector<SensorId> known() const { return sensors_.known(); }
    // As many as are known. It takes far less time, since it sorts nothing.
    [[nodiscard]] size_t count() const {
        size_t count = 0;
        for (SensorId id = 0; id < sensors_.id_bound(); ++id) count += sensors_.has(id) ? 1U : 0U;
        return count;
    }
    [[nodiscard]] const Sensor& sensor(SensorId id) const { return sensors_[id]; }
    // `min_time` for a sensor that is not known.
    [[nodiscard]] Time last_reading_of(std::string_view key) const {
        const SensorId id = keys_->find(key);
        return sensors_.has(id) ? sensors_[id].last : min_time;
    }
    // The fields that are measurements, and a sensor's signal for each.
    [[nodiscard]] const std::vector<size_t>& fields() const { return fields_; }
    [[nodiscard]] const Signal& signal(SensorId id, size_t number) const {
        return signals_[(id * fields_.size()) + number];
    }
    // The share of its expected readings that had this value, lately. For a number past the last: that came at all.
    // Null for a value that it has never sent, unless EVERY makes that expected.
    [[nodiscard]] double completeness(SensorId id, size_t number) const;

    void persist(Archive& archive) {
        archive(1, sensors_, 2, signals_, 3, watermark_, 4, soonest_, 5, wall_, 6, outage_end_, 7, resumed_at_);
    }

private:
    void observe(const Batch& batch);
    void pass_notices();
    void hear(SensorId id, Time time, double period_ns);
    static double follow_period(Sensor& sensor, Time time, double period_ns);
    void watch(SensorId id, size_t number, Time time, double value);
    void report_habits(SensorId id, size_t number, Time time, bool was_stuck);
    void count_nulls(SensorId id, size_t number, Time time, double value);
    [[nodiscard]] bool should_have_changed(SensorId id, size_t number) const;
    [[nodiscard]] Duration period_of(SensorId id) const;
    [[nodiscard]] Duration usual_patience_with(const Sensor& sensor) const;
    [[nodiscard]] Duration patience_with(const Sensor& sensor) const;
    void fall_silent(SensorId id, Time now, Time newest_reading);
    void excuse_absence(Sensor& sensor, Duration absence) const;
    [[nodiscard]] Time listening_since(Time newest_reading) const;
    void step_back_to(Time time);
    void come_back(SensorId id, Time time);
    void announce(HealthEvent event, Time time, SensorId id, std::string column, std::string detail);

    const StreamSpec& spec_;
    Receiver& next_;
    RowRejects& notices_;
    Duration patience_;  // 0 if each sensor's own gaps set it.
    double periods_in_ns_;
    Duration forget_after_;
    std::vector<size_t> fields_;
    std::vector<SignalKind> kinds_;
    const WatermarkGate* gate_ = nullptr;
    std::shared_ptr<KeyTable> keys_;
    SensorStates<Sensor> sensors_{nullptr, 0};
    std::vector<Signal> signals_;
    Time watermark_ = min_time;
    Time soonest_ = max_time;  // No sensor falls silent before this.
    Time wall_ = min_time;
    Time outage_end_ = min_time;  // The stream's time when the daemon last began to listen again.
    Time resumed_at_ = min_time;  // The same moment on the wall clock.
    WorkerPool* pool_ = nullptr;
    std::vector<HealthNotice> pending_notices_;  // The notices of the present push or advance.
};

}  // namespace decant
