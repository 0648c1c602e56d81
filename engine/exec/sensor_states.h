// An operator's state for each sensor, dropped once the sensor has been silent for long enough.
#pragma once

#include <vector>

#include "engine/exec/operator.h"

namespace decant {

template <class State>
class SensorStates {
public:
    SensorStates(std::shared_ptr<KeyTable> keys, Duration forget_after)
        : keys_(std::move(keys)), forget_after_(forget_after) {}
    explicit SensorStates(const OperatorContext& context) : SensorStates(context.keys, context.forget_after) {}

    // For every sensor that has a key. Threads may then hear different ones side by side.
    void make_room() { entries_.resize(std::max(entries_.size(), keys_->id_bound())); }
    // For a row of this sensor. References to other sensors' state may not survive it.
    State& hear(SensorId id) {
        if (id >= entries_.size()) [[unlikely]]
            make_room();
        entries_[id].heard = just_now;
        return entries_[id].state;
    }
    State& operator[](SensorId id) { return entries_[id].state; }
    const State& operator[](SensorId id) const { return entries_[id].state; }
    [[nodiscard]] bool has(SensorId id) const { return id < entries_.size() && entries_[id].heard != never; }
    [[nodiscard]] SensorId id_bound() const { return static_cast<SensorId>(entries_.size()); }

    // The sensors that have state, in the order of their keys.
    [[nodiscard]] std::vector<SensorId> known() const {
        std::vector<SensorId> ids;
        for (SensorId id = 0; id < entries_.size(); ++id)
            if (has(id)) ids.push_back(id);
        keys_->sort(ids);
        return ids;
    }

    // At a sweep. `let_go(id, state)` is called, in the order of keys, before a state is dropped; it returns false to
    // keep it for now.
    void sweep(const Progress& progress, const auto& let_go) {
        if (!progress.sweep) return;
        std::vector<SensorId> silent;
        for (SensorId id = 0; id < entries_.size(); ++id) {
            Time& heard = entries_[id].heard;
            if (heard == never) continue;
            heard = std::min(heard, progress.stream_watermark);
            if (progress.stream_watermark - heard >= forget_after_)
                silent.push_back(id);
            else
                keys_->keep(id);
        }
        keys_->sort(silent);
        for (const SensorId id : silent) {
            if (let_go(id, entries_[id].state))
                entries_[id] = {};
            else
                keys_->keep(id);
        }
    }
    void sweep(const Progress& progress) {
        sweep(progress, [](SensorId, State&) { return true; });
    }

    void persist(Archive& archive) { archive(1, entries_); }

private:
    static constexpr Time never = min_time;
    static constexpr Time just_now = max_time;  // The next sweep puts the time to it.

    struct Entry {
        Time heard = never;
        State state{};
        void persist(Archive& archive) { archive(1, heard, 2, state); }
    };

    std::shared_ptr<KeyTable> keys_;
    Duration forget_after_;
    std::vector<Entry> entries_;
};

// An operator that holds no rows back, and remembers nothing but a state for each sensor.
template <class State>
class PerSensorOperator : public Operator {
public:
    explicit PerSensorOperator(const OperatorContext& context) : sensors_(context) {}

    void advance(const Progress& progress) override {
        sensors_.sweep(progress);
        next().advance(progress);
    }
    void persist(Archive& archive) override { archive(1, sensors_); }

protected:
    State& hear(SensorId id) { return sensors_.hear(id); }

private:
    SensorStates<State> sensors_;
};

}  // namespace decant
