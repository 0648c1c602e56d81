// An operator that keeps some of each sensor's rows back until it has seen more, or time has run out.
//
// Rows come in order of time, so a deadline is met at the same place among them whatever the batches. `Logic` has:
//   Spec, State, quality_rule, state_id, and a constructor from the spec and the context;
//   take(state, batch, row, out): for each row;
//   deadline(state): when `expire(state, sensor, out)` is due, or `max_time`;
//   close(state, sensor, out): no more rows will follow on from these;
//   held_from(state): no row that is yet to leave is older, or `max_time`.
// It may have lose(loss), which gives what later stages are to hear of it.
// It may have observe(progress); outlasts_silence(state, now), which keeps a silent sensor; and forget(state, key).
// With `can_be_shared`, it keeps all that it remembers in the states, rejects nothing, and gives no more rows than it
// has taken. Workers then each take some of the sensors.
#pragma once

#include <queue>

#include "engine/exec/lanes.h"
#include "engine/exec/operator.h"
#include "engine/exec/sensor_states.h"
#include "engine/plan/plan.h"

namespace decant {

// What a holding operator's spec starts with.
struct HoldingSpec {
    Schema input;
    Schema output;
    bool ordered;  // Rows come in order of time. If not, only a sensor's own rows can end its wait.
};

template <class Logic>
class Holding final : public Operator {
public:
    using Spec = Logic::Spec;
    static constexpr std::string_view quality_rule = Logic::quality_rule;
    static FrameId state_id(const Spec& spec) {
        // Whole rows are held, so their columns count as arguments too.
        const FrameId id = Logic::state_id(spec);
        return {id.name, id.version, fingerprint_of(id.fingerprint, spec.input.fingerprint())};
    }

    Holding(const Spec& spec, const OperatorContext& context)
        : spec_(spec),
          context_(context),
          ordered_(spec.ordered),
          logic_(spec, context),
          sensors_(context),
          out_(spec.output, context.keys) {}

    void push(Batch& batch) override {
        is_braked_ = false;
        if (pool_ != nullptr && batch.size() >= pool_->least_rows() &&
            (!ordered_ || std::ranges::is_sorted(batch.times))) {
            share(batch);
            return emit(out_);
        }
        for (size_t row = 0; row < batch.size(); ++row) {
            if (ordered_ && batch.times[row] >= soonest_) meet_all_deadlines(batch.times[row]);
            if (is_braked_) [[unlikely]] {
                lose_row(context_.rejects, spec_.input, batch, row, "reading_micros");
                continue;
            }
            soonest_ = std::min(soonest_, take(batch, row, logic_, out_));
            emit_if_full();
        }
        emit(out_);
    }

    void use_workers(WorkerPool& pool) override {
        if constexpr (requires { Logic::can_be_shared; }) {
            pool_ = &pool;
            split_ = std::make_unique<LaneSplit>(pool);
            while (lanes_.size() < split_->lanes()) {
                Lane& lane = lanes_.emplace_back(out_.blank());
                Audit* audit = context_.audit != nullptr ? &context_.audit->add_part() : nullptr;
                lane_logics_.emplace_back(spec_, OperatorContext{context_.parameters, context_.level,
                                                                 context_.forget_after, lane, context_.keys, audit});
            }
        }
    }

    void advance(const Progress& progress) override {
        is_braked_ = false;
        if (ordered_ && progress.watermark >= soonest_) meet_all_deadlines(progress.watermark);
        const bool is_behind = is_braked_;
        if (progress.flush && !is_behind)
            for (const SensorId id : sensors_.known()) logic_.close(sensors_[id].state, id, out_);
        sensors_.sweep(progress, [&](SensorId id, Sensor& sensor) {
            return !is_behind && let_go(id, sensor.state, progress.watermark);
        });
        if constexpr (requires { logic_.observe(progress); }) logic_.observe(progress);
        emit(out_);
        Progress own = progress;
        if (is_behind) own.flush = own.last = false;
        for (SensorId id = 0; id < sensors_.id_bound(); ++id)
            if (is_behind || logic_.deadline(sensors_[id].state) > progress.watermark)
                own.watermark = std::min(own.watermark, logic_.held_from(sensors_[id].state));
        next().advance(own);
    }

    void lose(const Loss& loss) override {
        if constexpr (requires { logic_.lose(loss); })
            next().lose(logic_.lose(loss));
        else
            next().lose(loss);
    }

    void apply(const Parameters& parameters) override {
        if constexpr (requires { logic_.apply(parameters); }) logic_.apply(parameters);
    }

    void persist(Archive& archive) override {
        archive(1, sensors_, 2, soonest_);
        if constexpr (requires { logic_.persist(archive); }) archive(3, logic_);
    }

private:
    struct Sensor {
        Time last = min_time;
        Logic::State state;

        void persist(Archive& archive) { archive(1, last, 2, state); }
    };

    struct alignas(128) LaneLogic : Logic {
        using Logic::Logic;
    };

    bool let_go(SensorId id, Logic::State& state, [[maybe_unused]] Time now) {
        if constexpr (requires { logic_.outlasts_silence(state, now); })
            if (logic_.outlasts_silence(state, now)) return false;
        logic_.close(state, id, out_);
        if constexpr (requires { logic_.forget(state, ""); }) logic_.forget(state, out_.keys->key(id));
        return true;
    }

    void emit_if_full() {
        if (out_.size() < limits::batch_rows) return;
        emit(out_);
        // A logic that gives no more rows than it takes is never the cause of a long step.
        if constexpr (!requires { Logic::can_be_shared; }) is_braked_ = must_stop();
    }

    // Hands a row to the logic, and gives its sensor's next deadline.
    Time take(const Batch& batch, size_t row, Logic& logic, Batch& out) {
        const Time time = batch.times[row];
        const SensorId id = batch.sensors[row];
        Sensor& sensor = sensors_.hear(id);
        if (time < std::exchange(sensor.last, time)) logic.close(sensor.state, id, out);
        while (logic.deadline(sensor.state) <= time) {
            logic.expire(sensor.state, id, out);
            if (&out == &out_) emit_if_full();
        }
        logic.take(sensor.state, batch, row, out);
        return logic.deadline(sensor.state);
    }

    void share(const Batch& batch) {
        sensors_.make_room();
        split_->split(batch);
        std::vector<Time> soonest(lanes_.size());
        pool_->run(lanes_.size(), [&](size_t number) { soonest[number] = work_in_lane(batch, number); });
        soonest_ = std::ranges::min(soonest);
        Lane::merge(lanes_, *split_, batch, out_, context_.rejects, *pool_);
    }

    // The rows of other lanes meet its deadlines too. Gives the soonest that is left.
    Time work_in_lane(const Batch& batch, size_t number) {
        Lane& lane = lanes_[number];
        Logic& logic = lane_logics_[number];
        Time soonest = soonest_;
        auto unmet = batch.times.begin();
        const auto meet_through = [&](uint32_t last) {
            const auto end = batch.times.begin() + last + 1;
            while (ordered_ && batch.times[last] >= soonest && unmet != end) {
                unmet = std::lower_bound(unmet, end, soonest);
                const auto row = static_cast<uint32_t>(unmet - batch.times.begin());
                soonest = meet_deadlines(
                    *unmet++, [&](SensorId id) { return split_->lane_of(id) == number; },
                    [&](SensorId id, Time deadline) {
                        logic.expire(sensors_[id].state, id, lane.out);
                        lane.end_deadline(row, deadline, id);
                    });
            }
            unmet = end;
        };
        for (const auto [begin, end] : split_->runs_of(number)) {
            for (uint32_t row = begin; row < end; ++row) {
                meet_through(row);
                soonest = std::min(soonest, take(batch, row, logic, lane.out));
                lane.end_row();
            }
        }
        meet_through(static_cast<uint32_t>(batch.size() - 1));
        return soonest;
    }

    void meet_all_deadlines(Time now) {
        soonest_ = meet_deadlines(
            now, [](SensorId /*id*/) { return true; },
            [&](SensorId id, Time /*deadline*/) {
                logic_.expire(sensors_[id].state, id, out_);
                emit_if_full();
            });
    }

    // Expires the deadlines up to `now`, in order of time, then key. Gives the soonest that is left.
    Time meet_deadlines(Time now, const auto& is_meant, const auto& expire) {
        using Due = std::tuple<Time, std::string_view, SensorId>;
        std::priority_queue<Due, std::vector<Due>, std::greater<>> due;
        Time soonest = max_time;
        const auto schedule = [&](SensorId id) {
            const Time deadline = logic_.deadline(sensors_[id].state);
            if (deadline <= now)
                due.emplace(deadline, out_.keys->key(id), id);
            else
                soonest = std::min(soonest, deadline);
        };
        for (SensorId id = 0; id < sensors_.id_bound(); ++id)
            if (is_meant(id)) schedule(id);
        while (!due.empty()) {
            const auto [deadline, key, id] = due.top();
            if (is_braked_) return deadline;
            due.pop();
            expire(id, deadline);
            schedule(id);
        }
        return soonest;
    }

    const Spec& spec_;
    OperatorContext context_;
    bool ordered_;
    Logic logic_;
    SensorStates<Sensor> sensors_;
    Time soonest_ = max_time;  // No deadline is before this.
    bool is_braked_ = false;   // For the event under way.
    Batch out_;
    WorkerPool* pool_ = nullptr;
    std::unique_ptr<LaneSplit> split_;
    std::deque<Lane> lanes_;
    std::deque<LaneLogic> lane_logics_;
};

// Call once the plan's rows are in order for each sensor.
inline HoldingSpec holding_spec(const Plan& plan) {
    return {plan.output.schema, plan.output.schema, plan.output.ordered};
}

// Adds the operator, and makes `spec.output` the plan's schema.
template <class Logic>
void add_holding(Plan& plan, std::string name, std::string text, typename Logic::Spec spec, Effect effect) {
    Shape& shape = plan.output;
    shape.schema = spec.output;
    shape.ordered = false;
    shape.window = std::nullopt;
    shape.respaced = true;
    shape.may_be_stale = !spec.ordered;
    plan.add<Holding<Logic>>(std::move(name), std::move(text), std::move(spec), std::move(effect));
}

}  // namespace decant
