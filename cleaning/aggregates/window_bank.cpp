#include "cleaning/aggregates/window_bank.h"

#include <algorithm>

namespace decant {

void WindowBank::Rows::merge(const Rows& other) {
    if (other.origin == dawn) return;
    if (origin == dawn) origin = other.origin;
    kept += other.kept;
    rejected += other.rejected;
    unwanted += other.unwanted;
    readings += other.readings;
    centre_sum_s += other.centre_sum_s + (other.readings * to_seconds(other.origin - origin));
    period_ns = other.period_ns;
    first = std::min(first, other.first);
    last = std::max(last, other.last);
    ready = std::max(ready, other.ready);
    covered = {std::min(covered.start, other.covered.start), std::max(covered.end, other.covered.end)};
    longest_ns = std::max(longest_ns, other.longest_ns);
    slot_ns = std::max(slot_ns, other.slot_ns);
}

void WindowBank::Rows::add_span(Time time, const RowTiming& timing) {
    longest_ns = std::max(longest_ns, timing.span_ns);
    if (timing.slots == 0) return;
    const auto length = static_cast<Duration>(timing.span_ns);
    const Time start = timing.middle(time) - (length / 2);
    covered = {std::min(covered.start, start), std::max(covered.end, start + length)};
    slot_ns = std::max(slot_ns, timing.span_ns / timing.slots);
}

WindowBank::WindowBank(const std::vector<AggregateSpec>& specs, const Level& level) : outcomes_(specs.size()) {
    for (const AggregateSpec& spec : specs) {
        aggregates_.push_back(spec.plain_field != no_field ? make_plain_end(spec) : spec.kind->make(spec, level));
        stores_values_ = stores_values_ || spec.kind->stores_values;
    }
}

uint32_t WindowBank::open_slot() {
    if (free_.empty()) {
        slots_.emplace_back();
        const auto slot = static_cast<uint32_t>(slots_.size() - 1);
        for (const auto& aggregate : aggregates_) aggregate->reset(slot);
        return slot;
    }
    const uint32_t slot = free_.back();
    free_.pop_back();
    return slot;
}

void WindowBank::free_slot(uint32_t slot) {
    catch_up();
    stored_rows_ -= static_cast<uint64_t>(slots_[slot].kept);
    slots_[slot] = {};
    for (const auto& aggregate : aggregates_) aggregate->reset(slot);
    free_.push_back(slot);
}

const char* WindowBank::full(bool needs_slot) const {
    if (stores_values_ && stored_rows_ >= limits::stored_rows) return "stored values";
    const bool no_slots = needs_slot && (slots_.size() - free_.size()) * aggregates_.size() >= limits::open_panes;
    return no_slots ? "open windows" : nullptr;
}

void WindowBank::begin(const Batch& batch) {
    batch_ = &batch;
    added_rows_ = 0;
}

void WindowBank::assign(uint32_t slot) {
    const size_t row = added_rows_ + pending_.size();
    pending_.push_back(slot);
    if (slot == no_slot) return;
    const Batch& batch = *batch_;
    const Time time = batch.times[row];
    Rows& rows = slots_[slot];
    if (rows.origin == dawn) rows.origin = time;
    rows.period_ns = batch.period_ns[row];
    rows.last = std::max(rows.last, time);
    rows.ready = std::max(rows.ready, time + static_cast<Duration>(batch.wait_s[row] * second));
    if (!batch.span_ns.is_all(0)) [[unlikely]]
        rows.add_span(time, batch.timing(row));
    if (!batch.kept(row)) {
        ++(batch.states[row] == RowState::rejected ? rows.rejected : rows.unwanted);
        return;
    }
    ++rows.kept;
    ++stored_rows_;
    rows.first = std::min(rows.first, time);
    rows.readings += batch.readings[row];
    rows.centre_sum_s += batch.readings[row] * (to_seconds(time - rows.origin) + batch.centre_s[row]);
}

void WindowBank::end() {
    catch_up();
    batch_ = nullptr;
}

void WindowBank::catch_up() {
    if (pending_.empty()) return;
    for (const auto& aggregate : aggregates_) aggregate->add(*batch_, added_rows_, pending_);
    added_rows_ += pending_.size();
    pending_.clear();
}

WindowBank::Rows WindowBank::rows_in(std::span<const uint32_t> slots) const {
    Rows rows;
    for (const uint32_t slot : slots) rows.merge(slots_[slot]);
    return rows;
}

bool WindowBank::close(std::span<const uint32_t> slots, const WindowFacts& facts, const Label& label, Batch& out) {
    catch_up();
    for (size_t i = 0; i < aggregates_.size(); ++i) aggregates_[i]->finish(slots, facts, outcomes_[i]);
    const Rows rows = rows_in(slots);
    RowState state = RowState::kept;
    if (!label.even_if_empty && std::ranges::none_of(outcomes_, &Outcome::had_values)) {
        if (rows.unwanted == 0 && std::ranges::none_of(outcomes_, &Outcome::had_rows)) return false;
        state = rows.unwanted > 0 ? RowState::unwanted : RowState::rejected;
    }

    const double wait_s = to_seconds(std::max(label.ready, rows.ready) - label.time);
    const double centre_s =
        rows.readings > 0 ? to_seconds(rows.origin - label.time) + (rows.centre_sum_s / rows.readings) : 0;
    RowTiming timing{centre_s, wait_s, rows.readings, label.period_ns, label.span_ns};
    // A window that is shorter than a block of SAMPLE stands for all those in the block.
    if (rows.is_sampled() && label.windows_in_block > 1) {
        timing.weight = timing.slots = label.windows_in_block;
        timing.span_ns = static_cast<double>(rows.covered.end - rows.covered.start);
        timing.period_ns = label.period_ns > 0 ? rows.period_ns : 0;
    }
    out.start_row(label.time, facts.owner, state, timing);
    const size_t first_column = out.columns.size() - outcomes_.size();
    for (size_t i = 0; i < outcomes_.size(); ++i) {
        Measurement& measurement = outcomes_[i].cell.measurement;
        measurement.weight = timing.weight;
        // Never shown, but a null would lose the completeness that later windows need from it.
        if (state == RowState::unwanted) measurement.value = 0;
        if (is_null(measurement.value) && !outcomes_[i].had_rows && facts.planned == 0) measurement.value = absent_real;
        out.columns[first_column + i].push(outcomes_[i].cell);
    }
    return true;
}

void WindowBank::forget(SensorId owner) {
    for (const auto& aggregate : aggregates_) aggregate->forget(owner);
}

void WindowBank::persist(Archive& archive) {
    archive(slots_, free_, stored_rows_);
    for (const auto& aggregate : aggregates_) aggregate->persist(archive);
}

}  // namespace decant
