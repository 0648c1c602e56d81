// Runs one kind of aggregate over whole batches, so that there is no virtual call per value.
// A kind has add(Sample), merge(kind), finish(Evidence) and its quality_rule.
#pragma once

#include "cleaning/aggregates/aggregate.h"

namespace decant {

// Completeness and amount, around the kind's own estimate.
Outcome conclude(const Estimate& estimate, const Tally& tally, const WindowFacts& facts);
double missing_values(const Tally& tally, const WindowFacts& facts);

template <class Kind>
class AccumulatorsOf final : public Accumulators {
public:
    AccumulatorsOf(const AggregateSpec& spec, const Level& level) : spec_(spec), level_(level) {}

    void reset(uint32_t slot) override {
        if (slot == states_.size()) states_.emplace_back();
        states_[slot] = {};
    }

    void add(const Batch& batch, size_t first_row, std::span<const uint32_t> slots) override {
        for (size_t i = 0; i < slots.size(); ++i)
            if (slots[i] != no_slot) add_row(batch, first_row + i, states_[slots[i]]);
    }

    Outcome finish(std::span<const uint32_t> slots, const WindowFacts& facts) override {
        State whole = slots.empty() ? State{} : states_[slots.front()];
        for (size_t i = 1; i < slots.size(); ++i) {
            const State& part = states_[slots[i]];
            whole.tally.merge(part.tally);
            whole.kind.merge(part.kind);
            if (part.tally.used > 0) whole.newest_variance = part.newest_variance;
        }
        Tally& tally = whole.tally;
        if (spec_.learning_noise && tally.used > 0) {
            tally.variance = tally.long_run = tally.used * whole.newest_variance;
            tally.deviation = tally.used * std::sqrt(whole.newest_variance);
        }
        if (facts.owner >= memories_.size()) memories_.resize(facts.owner + 1);
        const Evidence evidence{tally,
                                facts,
                                level_,
                                memories_[facts.owner],
                                spec_.parameter,
                                spec_.learning_noise,
                                missing_values(tally, facts)};
        constexpr bool counts = requires { Kind::defined_when_empty; };
        return conclude(counts || tally.used > 0 ? whole.kind.finish(evidence) : Estimate{}, tally, facts);
    }

    void forget(SensorId owner) override {
        if (owner < memories_.size()) memories_[owner] = {};
    }
    void persist(Archive& archive) override { archive(states_, memories_); }

private:
    struct State {
        Tally tally;
        double newest_variance = 0;
        Kind kind{};
        void persist(Archive& archive) { archive(tally, newest_variance, kind); }
    };

    [[nodiscard]] Measurement whole_row(const Batch& batch, size_t row) const {
        Measurement measurement{.value = 1, .amount = batch.readings[row]};
        if (spec_.quality_field != no_field) {
            const Measurement other = batch.columns[spec_.quality_field].measurement(row);
            measurement.completeness = is_null(other.value) ? 0 : other.completeness;
        }
        return measurement;
    }

    void add_row(const Batch& batch, size_t row, State& state) const {
        Sample sample{batch.times[row],
                      spec_.field == no_field ? whole_row(batch, row) : batch.columns[spec_.field].measurement(row)};
        if (spec_.weight_field != no_field) sample.weight = batch.columns[spec_.weight_field].reals[row];
        const Measurement& measurement = sample.measurement;
        if (is_absent(measurement.value)) return;
        // A group does not expect a sensor whose row was not wanted.
        if (spec_.across_sensors && batch.states[row] == RowState::unwanted) return;

        Tally& tally = state.tally;
        tally.received += 1;
        if (batch.states[row] == RowState::unwanted) tally.unwanted += 1;
        if (batch.states[row] == RowState::rejected || is_null(measurement.value) || !(sample.weight >= 0)) return;
        tally.completeness += measurement.completeness;
        if (!batch.kept(row)) return;
        tally.used += 1;
        tally.amount += measurement.amount;
        tally.accuracy += measurement.accuracy;
        tally.variance += measurement.variance;
        tally.long_run += measurement.long_run;
        tally.deviation += std::sqrt(measurement.variance);
        state.newest_variance = measurement.variance;
        state.kind.add(sample);
    }

    AggregateSpec spec_;
    Level level_;
    std::vector<State> states_;
    std::vector<Memory> memories_;
};

// `kind` gives the name and the traits.
template <class Kind>
AggregateKind aggregate_of(AggregateKind kind) {
    kind.quality_rule = Kind::quality_rule;
    kind.make = [](const AggregateSpec& spec, const Level& level) -> std::unique_ptr<Accumulators> {
        return std::make_unique<AccumulatorsOf<Kind>>(spec, level);
    };
    return kind;
}

}  // namespace decant
