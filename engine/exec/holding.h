// An operator that keeps some of each sensor's rows back until it has seen more, or time has run out.
//
// Rows come in order of time, so a deadline is met at the same place among them whatever the batches. `Logic` has:
//   Spec, State, quality_rule, and a constructor from the spec and the context;
//   take(state, batch, row, out): for each row;
//   deadline(state): when `expire(state, sensor, out)` is due, or `doomsday`;
//   close(state, sensor, out): no more rows will follow on from these;
//   held_from(state): no row that is yet to leave is older, or `doomsday`.
#pragma once

#include <queue>

#include "engine/exec/operator.h"
#include "engine/exec/sensor_states.h"
#include "engine/plan/plan.h"

namespace decant {

// What a holding operator's spec starts with.
struct HoldingSpec {
    Schema input;
    Schema output;
    bool ordered;  // If not, each sensor has its own time, and only its own rows can end a wait.
};

template <class Logic>
class Holding final : public Operator {
public:
    using Spec = Logic::Spec;
    static constexpr std::string_view quality_rule = Logic::quality_rule;

    Holding(const Spec& spec, const OperatorContext& context)
        : ordered_(spec.ordered), logic_(spec, context), sensors_(context), out_(spec.output, context.keys) {}

    void push(Batch& batch) override {
        for (size_t row = 0; row < batch.size(); ++row) {
            const Time time = batch.times[row];
            const SensorId id = batch.sensors[row];
            if (ordered_ && time >= soonest_) meet_deadlines(time);
            Sensor& sensor = sensors_.hear(id);
            if (time < std::exchange(sensor.last, time)) logic_.close(sensor.state, id, out_);
            while (logic_.deadline(sensor.state) <= time) expire(id);
            logic_.take(sensor.state, batch, row, out_);
            soonest_ = std::min(soonest_, logic_.deadline(sensor.state));
            if (out_.size() >= limits::batch_rows) emit(out_);
        }
        emit(out_);
    }

    void advance(const Progress& progress) override {
        if (ordered_ && progress.watermark >= soonest_) meet_deadlines(progress.watermark);
        if (progress.flush)
            for (const SensorId id : sensors_.known()) logic_.close(sensors_[id].state, id, out_);
        sensors_.sweep(progress, [&](SensorId id, Sensor& sensor) {
            logic_.close(sensor.state, id, out_);
            return true;
        });
        emit(out_);
        Progress own = progress;
        for (SensorId id = 0; id < sensors_.id_bound(); ++id)
            if (logic_.deadline(sensors_[id].state) > progress.watermark)
                own.watermark = std::min(own.watermark, logic_.held_from(sensors_[id].state));
        next().advance(own);
    }

    void apply(const Parameters& parameters) override {
        if constexpr (requires { logic_.apply(parameters); }) logic_.apply(parameters);
    }

    void persist(Archive& archive) override {
        archive(sensors_, soonest_);
        if constexpr (requires { logic_.persist(archive); }) logic_.persist(archive);
    }

private:
    struct Sensor {
        Time last = dawn;
        Logic::State state;

        void persist(Archive& archive) { archive(last, state); }
    };

    void expire(SensorId id) {
        logic_.expire(sensors_[id].state, id, out_);
        if (out_.size() >= limits::batch_rows) emit(out_);
    }

    // In order of time, then key.
    void meet_deadlines(Time now) {
        using Due = std::tuple<Time, std::string_view, SensorId>;
        std::priority_queue<Due, std::vector<Due>, std::greater<>> due;
        soonest_ = doomsday;
        const auto schedule = [&](SensorId id) {
            const Time deadline = logic_.deadline(sensors_[id].state);
            if (deadline <= now)
                due.emplace(deadline, out_.keys->key(id), id);
            else
                soonest_ = std::min(soonest_, deadline);
        };
        for (SensorId id = 0; id < sensors_.id_bound(); ++id) schedule(id);
        while (!due.empty()) {
            const SensorId id = std::get<SensorId>(due.top());
            due.pop();
            expire(id);
            schedule(id);
        }
    }

    bool ordered_;
    Logic logic_;
    SensorStates<Sensor> sensors_;
    Time soonest_ = doomsday;  // No deadline is before this.
    Batch out_;
};

// Call once the plan's rows are in order for each sensor.
inline HoldingSpec holding_spec(const Plan& plan) {
    return {plan.output.schema, plan.output.schema, plan.output.ordered};
}

// With `spec.output` as the plan's schema.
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
