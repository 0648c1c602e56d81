// Runs one kind of aggregate over whole batches, so that there is no virtual call per value.
// A kind has add(Sample), merge(kind), finish(Evidence) and its quality_rule. One that stores values has
// add(Sample, capacity), perhaps with its parameter too. One that needs to see nulls has add_null(Sample, capacity).
// One that remembers more than `Memory` has `Pasts`, finish(Evidence, past) and end_with(next, edge).
#pragma once

#include <cmath>

#include "cleaning/aggregates/aggregate.h"
#include "engine/data/nulls.h"

namespace decant {

// Completeness and amount, around the kind's own estimate.
Measurement conclude(const Estimate& estimate, const Tally& tally, const WindowFacts& facts);
double missing_values(const Tally& tally, const WindowFacts& facts, bool banded);

// The tally of whole single readings, which are most rows. It takes far less room and time.
struct PlainTally {
    uint32_t received = 0;
    uint32_t used = 0;
    uint64_t young = 0;
    double accuracy = 0;
    double variance = 0;
    double young_variance = 0;  // The variance of the newest young row, plain or weighted.

    [[nodiscard]] Tally with(Tally others) const {
        others.received += received;
        others.present += used;
        others.completeness += used;
        others.used += used;
        others.amount += used;
        others.weights += used;
        others.squares += used;
        others.accuracy += accuracy;
        others.variance += variance;
        others.young_squares += static_cast<double>(young);
        others.young_variance = young_variance;
        return others;
    }
    void persist(Archive& archive) {
        archive(1, received, 2, used, 3, young, 4, accuracy, 5, variance, 6, young_variance);
    }
};

template <class Kind>
struct PastsOf {
    struct Type {};
};
template <class Kind>
    requires requires { typename Kind::Pasts; }
struct PastsOf<Kind> {
    using Type = Kind::Pasts;
};

template <class Kind>
class AccumulatorsOf final : public Accumulators {
public:
    AccumulatorsOf(const AggregateSpec& spec, const Level& level) : spec_(spec), level_(level) {}

    void reset(uint32_t slot) override {
        if (slot == states_.size()) states_.emplace_back();
        states_[slot] = {};
        if (slot < colours_.size()) colours_[slot] = {};
        if (slot < weighted_.size()) weighted_[slot] = {};
    }

    void add(const Batch& batch, size_t first_row, std::span<const uint32_t> slots) override {
        if (is_ordinary(batch)) [[likely]]
            return add_ordinary(batch, first_row, slots);
        for (size_t i = 0; i < slots.size(); ++i)
            if (slots[i] != no_slot) add_any(batch, first_row + i, slots[i]);
    }

    void finish(std::span<const uint32_t> slots, const WindowFacts& facts, Outcome& outcome) override {
        Kind whole = slots.empty() ? Kind{} : states_[slots.front()].kind;
        Tally tally;
        for (size_t i = 0; i < slots.size(); ++i) {
            const PlainTally& plain = states_[slots[i]].tally;
            const Tally own = plain.with(slots[i] < weighted_.size() ? weighted_[slots[i]] : Tally());
            if (i == 0) {
                tally = own;
                continue;
            }
            tally.merge(own);
            whole.merge(states_[slots[i]].kind);
        }
        const Colour colour = colour_in(slots, tally);
        const Kernel kernel = spec_.kind->kernel;
        const double alike = spec_.shared ? tally.used : 1;
        const double gain = facts.across_sensors ? alike : window_gain(kernel, tally.used, colour);
        const Evidence evidence{tally,
                                facts,
                                level_,
                                memory_of(facts.owner),
                                spec_.parameter,
                                missing_values(tally, facts, spec_.banded),
                                gain,
                                colour.is_white() ? 1 : 1 - colour.neighbour_correlation(),
                                spec_.banded ? tally.unwanted : 0,
                                spec_.accuracy_wanders};
        Estimate estimate =
            spec_.kind->counts || tally.used > 0 || sees_nulls ? estimate_of(whole, evidence) : Estimate{};
        if (spec_.gives_angle) estimate.value = normal_angle(estimate.value);
        outcome.cell.measurement = conclude(estimate, tally, facts);
        outcome.had_values = tally.used > 0 || (sees_nulls && !is_null(estimate.value));
        outcome.had_rows = tally.received > 0;
        set_colour(outcome.cell.colour, colour, estimate, evidence);
    }

    Memory& memory_of(SensorId owner) override {
        if (owner >= memories_.size()) memories_.resize(owner + 1);
        return memories_[owner];
    }

    void forget(SensorId owner, [[maybe_unused]] std::string_view key) override {
        if constexpr (has_pasts) pasts_.forget(owner, key, owner < memories_.size() ? memories_[owner] : Memory());
        if (owner < memories_.size()) memories_[owner] = {};
    }

    void persist(Archive& archive) override {
        archive.framed({spec_.kind->name, spec_.kind->state_version}, [&] {
            archive(1, states_, 2, weighted_, 3, colours_, 4, memories_);
            if constexpr (has_pasts) archive(5, pasts_);
        });
    }

private:
    struct State {
        PlainTally tally;
        Kind kind{};

        void persist(Archive& archive) { archive(1, tally, 2, kind); }
    };

    static constexpr bool has_pasts = requires { typename Kind::Pasts; };
    static constexpr bool sees_nulls = requires { &Kind::add_null; };

    Estimate estimate_of(Kind& whole, const Evidence& evidence) {
        if constexpr (has_pasts) {
            const WindowFacts& facts = evidence.facts;
            if (facts.next_slot != no_slot) whole.end_with(states_[facts.next_slot].kind, facts.span.end);
            return whole.finish(evidence, pasts_.of(facts.owner, facts.key));
        } else {
            return whole.finish(evidence);
        }
    }

    // So small that the colour of young rows counts only where there are no others.
    static constexpr double young_variance_for_colour = 1e-150;

    // Only the values, their variances, their bases and their colours differ from row to row.
    [[nodiscard]] bool is_ordinary(const Batch& batch) const {
        if (sees_nulls || spec_.field == no_field || spec_.second_field != no_field || !batch.slots.is_all(0))
            return false;
        const Quality& quality = batch.columns[spec_.field].quality;
        return quality.accuracy.uniform() && quality.lasting.is_all(0) && quality.completeness.is_all(1) &&
               quality.amount.is_all(1) && quality.weight.is_all(1);
    }

    void add_ordinary(const Batch& batch, size_t first_row, std::span<const uint32_t> slots) {
        const Column& column = batch.columns[spec_.field];
        const double accuracy = column.quality.accuracy[0];
        const auto variances = column.quality.variance.view();
        const auto bases = column.quality.basis.view();
        const auto colours = column.quality.colour.view();
        for (size_t i = 0, row = first_row; i < slots.size(); ++i, ++row) {
            if (slots[i] == no_slot) continue;
            if (batch.states[row] == RowState::unwanted || is_absent(column.reals[row]) ||
                states_[slots[i]].tally.received == UINT32_MAX) [[unlikely]] {
                add_any(batch, row, slots[i]);
                continue;
            }
            const Sample sample{
                batch.times[row],
                {.value = column.reals[row], .accuracy = accuracy, .variance = variances[row], .basis = bases[row]}};
            if (add_plain(sample, batch.states[row], slots[i]) && !colours[row].is_white()) [[unlikely]]
                add_colour(batch, row, slots[i]);
        }
    }

    [[gnu::noinline]] void add_any(const Batch& batch, size_t row, uint32_t slot) {
        const RowTiming timing = batch.timing(row);
        // It only carries a counter's share.
        if (timing.weight == 0 && timing.readings == 0 && timing.slots == 0) return;
        Sample sample{timing.middle(batch.times[row]),
                      spec_.field == no_field ? whole_row(batch, row) : batch.columns[spec_.field].measurement(row)};
        Measurement& measurement = sample.measurement;
        if (spec_.second_field != no_field) sample.second = batch.columns[spec_.second_field].reals[row];
        if (spec_.across_sensors) measurement.weight = 1;
        if constexpr (sees_nulls)
            if (batch.kept(row) && is_null(measurement.value)) states_[slot].kind.add_null(sample, capacity);
        if (!add_sample(sample, batch.states[row], spec_.across_sensors ? 0 : timing.slots, slot)) return;
        if (spec_.field != no_field && !batch.columns[spec_.field].quality.colour[row].is_white())
            add_colour(batch, row, slot);
    }

    [[gnu::noinline]] void add_colour(const Batch& batch, size_t row, uint32_t slot) {
        const Quality& quality = batch.columns[spec_.field].quality;
        const Measurement measurement{.variance = quality.variance[row],
                                      .weight = spec_.across_sensors ? 1 : quality.weight[row],
                                      .basis = quality.basis[row]};
        if (measurement.variance == unknown) return;
        if (slot >= colours_.size()) colours_.resize(states_.size());
        const double variance = counts_as_young(measurement) ? young_variance_for_colour : measurement.variance;
        colours_[slot].add(quality.colour[row], measurement.weight * measurement.weight * variance);
    }

    [[nodiscard]] Measurement whole_row(const Batch& batch, size_t row) const {
        Measurement measurement{.value = 1, .amount = batch.readings[row], .weight = batch.weight[row]};
        if (spec_.quality_field != no_field) {
            const Measurement other = batch.columns[spec_.quality_field].measurement(row);
            measurement.completeness = is_null(other.value) ? 0 : other.completeness;
        } else if (batch.slots[row] > 0) {
            measurement.completeness = std::min(1.0, measurement.weight / batch.slots[row]);
        }
        return measurement;
    }

    // One sensor's newer estimate says nothing of another's noise.
    [[nodiscard]] bool counts_as_young(const Measurement& measurement) const {
        return measurement.is_young() && !spec_.across_sensors;
    }

    // True if it was used.
    bool add_sample(const Sample& sample, RowState row_state, double block_slots, uint32_t slot) {
        const Measurement& measurement = sample.measurement;
        // A group does not expect a sensor whose row was not wanted.
        if (is_absent(measurement.value) || (spec_.across_sensors && row_state == RowState::unwanted)) return false;
        const bool is_plain = block_slots == 0 && measurement.weight == 1 && measurement.completeness == 1 &&
                              measurement.amount == 1 && measurement.lasting == 0 && row_state != RowState::unwanted;
        if (!is_plain || states_[slot].tally.received == UINT32_MAX)
            return add_weighted(sample, row_state, block_slots, slot);
        return add_plain(sample, row_state, slot);
    }

    [[gnu::always_inline]] bool add_plain(const Sample& sample, RowState row_state, uint32_t slot) {
        const Measurement& measurement = sample.measurement;
        State& state = states_[slot];
        PlainTally& tally = state.tally;
        ++tally.received;
        if (row_state == RowState::rejected || is_null(measurement.value) || !(sample.second >= 0)) return false;
        ++tally.used;
        tally.accuracy += measurement.accuracy;
        if (counts_as_young(measurement)) [[unlikely]] {
            ++tally.young;
            tally.young_variance = measurement.variance;
        } else {
            tally.variance += measurement.variance;
        }
        add_to(state.kind, sample);
        return true;
    }

    bool add_weighted(Sample sample, RowState row_state, double block_slots, uint32_t slot) {
        const Measurement& measurement = sample.measurement;
        if (slot >= weighted_.size()) weighted_.resize(states_.size());
        State& state = states_[slot];
        Tally& tally = weighted_[slot];
        const double rows = block_slots > 0 ? block_slots : 1;
        tally.received += rows;
        if (row_state == RowState::unwanted) tally.unwanted += rows;
        if (row_state == RowState::rejected || is_null(measurement.value) || !(sample.second >= 0)) return false;
        tally.completeness += rows * measurement.completeness;
        if (row_state != RowState::kept) return false;

        const double weight = measurement.weight;
        tally.present += block_slots > 0 ? weight : 1;
        tally.used += 1;
        tally.amount += measurement.amount;
        tally.weights += weight;
        tally.squares += weight * weight;
        tally.accuracy += weight * measurement.accuracy;
        if (measurement.lasting > 0) tally.lasting += weight * std::sqrt(measurement.lasting);
        if (counts_as_young(measurement)) [[unlikely]] {
            tally.young_squares += weight * weight;
            state.tally.young_variance = measurement.variance;
        } else {
            tally.variance += weight * weight * measurement.variance;
        }
        add_to(state.kind, sample);
        return true;
    }

    [[gnu::always_inline]] void add_to(Kind& kind, const Sample& sample) const {
        if constexpr (requires { kind.add(sample); })
            kind.add(sample);
        else if constexpr (requires { kind.add(sample, capacity); })
            kind.add(sample, capacity);
        else
            kind.add(sample, capacity, spec_.parameter);
    }

    [[nodiscard]] Colour colour_in(std::span<const uint32_t> slots, const Tally& tally) const {
        if (colours_.empty()) return white;
        ColourSum sum;
        for (const uint32_t slot : slots)
            if (slot < colours_.size()) sum.add(colours_[slot]);
        return sum.mean(tally.variance + (tally.young_squares * young_variance_for_colour));
    }

    void set_colour(Colour& out, const Colour& in, const Estimate& estimate, const Evidence& evidence) {
        const WindowFacts& facts = evidence.facts;
        if (in.is_white() && facts.overlap <= 1 && spec_.kind->kernel != Kernel::ends) [[likely]] {
            if (!out.is_white()) out = white;
            return;
        }
        const auto through = [&](const Colour& colour) {
            return facts.across_sensors
                       ? colour
                       : colour_of_windows(spec_.kind->kernel, evidence.tally.used, facts.overlap, colour);
        };
        out = through(in);
        // Sensors that come and go bring other errors each time, however slowly each one's own error moves.
        if (facts.across_sensors && evidence.missing > facts.long_absent)
            out = mix(out, evidence.tally.used, white, 1.5 * (evidence.missing - facts.long_absent));
        if (estimate.from_gaps > 0) out = mix(out, estimate.variance, through(white), estimate.from_gaps);
    }

    AggregateSpec spec_;
    Level level_;
    std::vector<State> states_;
    std::vector<Tally> weighted_;     // Tallies by slot, made when a row comes that is not plain.
    std::vector<ColourSum> colours_;  // Colours by slot, made when a row comes that is not white.
    std::vector<Memory> memories_;
    [[no_unique_address]] PastsOf<Kind>::Type pasts_;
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
