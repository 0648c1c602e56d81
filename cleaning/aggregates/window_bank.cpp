#include "cleaning/aggregates/window_bank.h"

#include <algorithm>
#include <bit>

namespace decant {

void WindowBank::Sums::merge(const Sums& other, bool averages_periods) {
    if (other.origin == min_time) return;
    if (origin == min_time) {
        *this = other;
        return;
    }
    readings += other.readings;
    centre_sum_s += other.centre_sum_s + (other.readings * to_seconds(other.origin - origin));
    period_ns = averages_periods && readings > 0 ? std::lerp(period_ns, other.period_ns, other.readings / readings)
                                                 : other.period_ns;
    ready = std::max(ready, other.ready);
}

void WindowBank::Spans::merge(const Spans& other) {
    covered = {std::min(covered.start, other.covered.start), std::max(covered.end, other.covered.end)};
    longest_ns = std::max(longest_ns, other.longest_ns);
    slot_ns = std::max(slot_ns, other.slot_ns);
}

WindowBank::WindowBank(const std::vector<AggregateSpec>& specs, const Level& level, bool tracks_ends)
    : tracks_ends_(tracks_ends), outcomes_(specs.size()) {
    for (const AggregateSpec& spec : specs) {
        aggregates_.push_back(spec.plain_field != no_field ? make_plain_end(spec) : spec.kind->make(spec, level));
        storing_ += spec.kind->stores_values ? 1U : 0U;
    }
}

void WindowBank::audit(size_t aggregate, const AggregateSpec& spec, const Level& level, AuditTally& tally) {
    audits_.try_emplace(aggregate, spec, level, tally);
}

uint32_t WindowBank::open_slot() {
    if (free_.empty()) {
        slots_.emplace_back();
        any_unwanted_.push_back(0);
        const auto slot = static_cast<uint32_t>(slots_.size() - 1);
        for (const auto& aggregate : aggregates_) aggregate->reset(slot);
        return slot;
    }
    const uint32_t slot = free_.back();
    free_.pop_back();
    return slot;
}

void WindowBank::share_with(SensorId owner, size_t slots_in_window) {
    if (storing_ == 0) return;
    if (owner >= is_owner_.size()) is_owner_.resize(owner + 1);
    if (std::exchange(is_owner_[owner], 1) == 0) ++owners_;
    const size_t for_window =
        std::max<size_t>(limits::exact_window_values, limits::exact_values / (owners_ * storing_));
    // The panes of a window that fits may be of uneven size, so they get twice their share.
    const size_t for_slot = slots_in_window > 1 ? 2 * for_window / slots_in_window : for_window;
    // A list grows by doubling, so it would have room for a power of two anyway.
    set_capacity(std::max(limits::exact_pane_values, std::bit_floor(for_slot)));
}

void WindowBank::set_capacity(size_t capacity) {
    if (capacity == capacity_) return;
    // Earlier rows must not get the new capacity just because they came in the same batch.
    catch_up();
    capacity_ = capacity;
    for (const auto& aggregate : aggregates_) aggregate->capacity = capacity;
}

void WindowBank::free_slot(uint32_t slot) {
    catch_up();
    any_unwanted_[slot] = 0;
    slots_[slot] = {};
    if (slot < ends_.size()) ends_[slot] = {};
    if (slot < spans_.size()) spans_[slot] = {};
    for (const auto& aggregate : aggregates_) aggregate->reset(slot);
    for (auto& [aggregate, audit] : audits_) audit.drop(slot);
    free_.push_back(slot);
}

void WindowBank::begin(const Batch& batch) {
    batch_ = &batch;
    added_rows_ = 0;
}

void WindowBank::end() {
    catch_up();
    batch_ = nullptr;
}

void WindowBank::catch_up() {
    if (pending_.empty()) return;
    const Batch& batch = *batch_;
    const auto periods_ns = batch.period_ns.view();
    const auto waits_s = batch.wait_s.view();
    const auto readings = batch.readings.view();
    const auto centres_s = batch.centre_s.view();
    for (size_t row = added_rows_; const uint32_t slot : pending_) {
        if (slot != no_slot) {
            const Time time = batch.times[row];
            Sums& sums = slots_[slot];
            if (sums.origin == min_time) sums.origin = time;
            if (averages_periods_ && sums.readings > 0) [[unlikely]]
                sums.period_ns = std::lerp(sums.period_ns, periods_ns[row],
                                           batch.kept(row) ? readings[row] / (sums.readings + readings[row]) : 0);
            else
                sums.period_ns = periods_ns[row];
            sums.ready = std::max(sums.ready, time + static_cast<Duration>(waits_s[row] * second));
            if (batch.kept(row)) {
                sums.readings += readings[row];
                sums.centre_sum_s += readings[row] * (to_seconds(time - sums.origin) + centres_s[row]);
            } else if (batch.states[row] == RowState::unwanted) {
                any_unwanted_[slot] = 1;
            }
        }
        ++row;
    }
    if (tracks_ends_ || !batch.span_ns.is_all(0)) add_ends_and_spans();
    for (const auto& aggregate : aggregates_) aggregate->add(*batch_, added_rows_, pending_);
    for (auto& [aggregate, audit] : audits_) audit.add(*batch_, added_rows_, pending_);
    added_rows_ += pending_.size();
    pending_.clear();
}

void WindowBank::add_ends_and_spans() {
    if (tracks_ends_) ends_.resize(slots_.size());
    if (!batch_->span_ns.is_all(0)) spans_.resize(slots_.size());
    for (size_t i = 0, row = added_rows_; i < pending_.size(); ++i, ++row) {
        const uint32_t slot = pending_[i];
        if (slot == no_slot) continue;
        const Time time = batch_->times[row];
        if (tracks_ends_)
            ends_[slot] = {std::min(ends_[slot].first, batch_->kept(row) ? time : max_time),
                           std::max(ends_[slot].last, time)};
        const RowTiming timing = batch_->timing(row);
        if (timing.span_ns == 0) continue;
        Spans own{timing.span_ns};
        if (timing.slots > 0) {
            const auto length = static_cast<Duration>(timing.span_ns);
            const Time start = timing.middle(time) - (length / 2);
            own = {timing.span_ns, {start, start + length}, timing.span_ns / timing.slots};
        }
        spans_[slot].merge(own);
    }
}

WindowBank::Rows WindowBank::rows_in(std::span<const uint32_t> slots) {
    catch_up();
    Rows rows;
    for (const uint32_t slot : slots) {
        rows.Sums::merge(slots_[slot], averages_periods_);
        rows.any_unwanted = rows.any_unwanted || any_unwanted_[slot] != 0;
        if (slot < spans_.size()) rows.Spans::merge(spans_[slot]);
        if (slot >= ends_.size()) continue;
        rows.first = std::min(rows.first, ends_[slot].first);
        rows.last = std::max(rows.last, ends_[slot].last);
    }
    return rows;
}

void WindowBank::finish(size_t aggregate, std::span<const uint32_t> slots, const WindowFacts& facts) {
    Accumulators& states = *aggregates_[aggregate];
    Outcome& outcome = outcomes_[aggregate];
    const auto audit = audits_.find(aggregate);
    if (audit == audits_.end() || slots.size() != 1 || !audit->second.has(slots.front()))
        return states.finish(slots, facts, outcome);
    const Memory before = states.memory_of(facts.owner);
    states.finish(slots, facts, outcome);
    audit->second.judge(slots.front(), facts, before, outcome.cell.measurement);
}

bool WindowBank::close(std::span<const uint32_t> slots, const WindowFacts& facts, const Label& label, Batch& out) {
    catch_up();
    for (size_t i = 0; i < aggregates_.size(); ++i) finish(i, slots, facts);
    const Rows rows = rows_in(slots);
    RowState state = RowState::kept;
    if (!label.even_if_empty && std::ranges::none_of(outcomes_, &Outcome::had_values)) {
        if (!rows.any_unwanted && std::ranges::none_of(outcomes_, &Outcome::had_rows)) return false;
        state = rows.any_unwanted ? RowState::unwanted : RowState::rejected;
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

void WindowBank::forget(SensorId owner, std::string_view key) {
    if (owner < is_owner_.size()) owners_ -= std::exchange(is_owner_[owner], 0);
    for (const auto& aggregate : aggregates_) aggregate->forget(owner, key);
}

void WindowBank::persist(Archive& archive) {
    size_t capacity = capacity_;
    // 3 and 7 counted the stored values.
    archive(1, slots_, 2, any_unwanted_, 4, ends_, 5, spans_, 6, free_, 8, is_owner_, 9, owners_, 10, capacity);
    set_capacity(capacity);
    for (const auto& aggregate : aggregates_) aggregate->persist(archive);
}

}  // namespace decant
