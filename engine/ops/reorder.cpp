#include <algorithm>

#include "engine/clock/own_clock.h"
#include "engine/exec/sensor_states.h"
#include "engine/exec/window_grid.h"
#include "engine/ops/ops.h"
#include "engine/ops/time_queue.h"

namespace decant {
namespace {

class Reorder final : public Operator {
public:
    struct Spec {
        Schema schema;
        Timing timing;
        bool own_clocks;
    };
    static constexpr std::string_view quality_rule = "unchanged, but rows wait for the lateness";
    static FrameId state_id(const Spec& spec) {
        return {"reorder", 1, fingerprint_of(spec.schema.fingerprint(), spec.own_clocks)};
    }

    Reorder(const Spec& spec, const OperatorContext& context)
        : spec_(spec),
          rejects_(context.rejects),
          instants_({}, context.parameters),
          sensors_(context),
          stored_(spec.schema, context.keys),
          out_(spec.schema, context.keys) {}

    void push(Batch& batch) override {
        taken_.clear();
        for (uint32_t row = 0; row < batch.size(); ++row) {
            Sensor* sensor = spec_.own_clocks ? &sensors_.hear(batch.sensors[row]) : nullptr;
            if (sensor != nullptr) sensor->clock.observe(batch.times[row], spec_.timing, progress_);
            const Time usable_from = sensor != nullptr ? sensor->clock.watermark : closed_end_;
            if (batch.times[row] < usable_from) {
                reject_late(rejects_, spec_.schema, batch, row, usable_from);
            } else if (waiting_rows_ >= limits::stored_rows) {
                lose_row(rejects_, spec_.schema, batch, row, "stored_rows");
            } else {
                (sensor != nullptr ? sensor->queue : queue_).push({batch.times[row], stored_.size() + taken_.size()});
                ++waiting_rows_;
                taken_.push_back(row);
            }
            if (sensor != nullptr) release(sensor->queue, usable_from);
        }
        stored_.append(batch, taken_);
        emit_released();
    }

    void advance(const Progress& progress) override {
        progress_ = progress;
        if (spec_.own_clocks) return advance_own_clocks();
        closed_end_ = instants_.closed_end_after(progress, closed_end_);
        release(queue_, progress.flush ? max_time : closed_end_);
        sort_released_by_key();
        emit_released();
        if (progress.sweep)
            queue_.for_each([&](const Waiting& waiting) { stored_.keys->keep(stored_.sensors[waiting.row]); });
        next().advance(progress);
    }

    void persist(Archive& archive) override {
        archive(1, stored_, 2, queue_, 3, sensors_, 4, waiting_rows_, 5, closed_end_, 6, progress_);
    }
    [[nodiscard]] std::optional<Time> oldest_usable() const override { return closed_end_; }

private:
    using Waiting = TimeQueue::Entry;  // Its row is in `stored_`.

    struct Sensor {
        OwnClock clock;
        TimeQueue queue;
        void persist(Archive& archive) { archive(1, clock, 2, queue); }
    };

    void advance_own_clocks() {
        if (progress_.flush)
            for (const SensorId id : sensors_.known()) release(sensors_[id].queue, max_time);
        sensors_.sweep(progress_, [&](SensorId, Sensor& sensor) {
            release(sensor.queue, max_time);
            return true;
        });
        emit_released();
        next().advance(allow_for_next_reading(progress_, spec_.timing, 0));
    }

    void release(TimeQueue& queue, Time before) {
        const size_t already = released_.size();
        queue.pop_before(before, released_);
        waiting_rows_ -= released_.size() - already;
    }

    void sort_released_by_key() {
        const auto before = [&](uint32_t a, uint32_t b) {
            if (stored_.times[a] != stored_.times[b]) return stored_.times[a] < stored_.times[b];
            return stored_.keys->key(stored_.sensors[a]) < stored_.keys->key(stored_.sensors[b]);
        };
        if (!std::ranges::is_sorted(released_, before)) std::ranges::stable_sort(released_, before);
    }

    void emit_released() {
        out_.append(stored_, released_);
        released_.clear();
        const double lateness_s = to_seconds(spec_.timing.lateness);
        if (out_.wait_s.uniform())
            out_.wait_s.fill(std::max(out_.wait_s[0], lateness_s));
        else
            for (double& wait_s : out_.wait_s.spread(out_.size())) wait_s = std::max(wait_s, lateness_s);
        emit(out_);
        if (stored_.size() > (2 * waiting_rows_) + sensors_.id_bound() + limits::batch_rows) compact();
    }

    void compact() {
        std::vector<Waiting*> alive;
        const auto note = [&](Waiting& waiting) { alive.push_back(&waiting); };
        queue_.for_each(note);
        for (SensorId id = 0; id < sensors_.id_bound(); ++id) sensors_[id].queue.for_each(note);
        std::ranges::sort(alive, {}, &Waiting::row);
        std::vector<uint32_t> rows;
        rows.reserve(alive.size());
        for (Waiting* waiting : alive) rows.push_back(static_cast<uint32_t>(std::exchange(waiting->row, rows.size())));
        stored_.retain(rows);
    }

    const Spec& spec_;
    RowRejects& rejects_;
    WindowGrid instants_;
    SensorStates<Sensor> sensors_;
    Batch stored_;
    TimeQueue queue_;
    uint64_t waiting_rows_ = 0;
    Time closed_end_ = min_time;
    Progress progress_;

    Batch out_;
    std::vector<uint32_t> taken_;
    std::vector<uint32_t> released_;
};

}  // namespace

void add_reorder(Plan& plan, Ordering ordering) {
    Shape& shape = plan.output;
    const bool own_clocks = ordering == Ordering::within_sensor && shape.timing.clock_per_sensor;
    // Rows in order of time let a stage tell, whatever the batches, when a sensor has gone silent.
    const bool as_good_as_it_gets = shape.ordered_per_sensor && (own_clocks || shape.may_be_stale);
    if (shape.ordered || (ordering == Ordering::within_sensor && as_good_as_it_gets)) return;
    plan.add<Reorder>("order", own_clocks ? "by each sensor's own time" : "by time, then key",
                      {shape.schema, shape.timing, own_clocks}, {Effect::Kind::order});
    shape.ordered = !own_clocks;
    shape.ordered_per_sensor = true;
    shape.may_be_stale = false;
}

}  // namespace decant
