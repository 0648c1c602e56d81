#include "cleaning/aggregates/gap_audit.h"

#include <numbers>

namespace decant {

GapAudit::GapAudit(const AggregateSpec& spec, const Level& level, AuditTally& tally)
    : level_(level), tally_(tally), means_(spec.kind->make(spec, level)) {
    slots_.fill(no_slot);
    for (uint32_t trial = 0; trial < trials; ++trial) means_->reset(trial);
}

void GapAudit::open(uint32_t slot, Window window) {
    constexpr uint64_t turns_once_enough = 127;
    // Multiples of an irrational number spread evenly, and keep in step with no order of sensors.
    const auto spread = [turn = static_cast<double>(++turn_ & UINT32_MAX)](double irrational) {
        return (turn * irrational) - std::floor(turn * irrational);
    };
    const uint32_t trial = slot % trials;
    // The turns that are taken are a prime apart, for the same reason.
    if ((tally_.has_enough() && turn_ % turns_once_enough != 0) || slots_[trial] != no_slot) return;
    const auto length = static_cast<double>(window.end - window.start);
    const double hidden = length * std::lerp(0.2, 0.6, spread(std::numbers::sqrt2));
    const Time start = window.start + static_cast<Duration>((length - hidden) * spread(std::numbers::phi));
    hidden_[trial] = {start, start + static_cast<Duration>(hidden)};
    slots_[trial] = slot;
    ++open_;
}

void GapAudit::add(const Batch& batch, size_t first_row, std::span<const uint32_t> slots) {
    for (size_t i = 0; open_ > 0 && i < slots.size(); ++i) {
        if (!has(slots[i])) [[likely]]
            continue;
        const uint32_t trial = slots[i] % trials;
        if (!hidden_[trial].contains(batch.times[first_row + i])) means_->add(batch, first_row + i, {&trial, 1});
    }
}

void GapAudit::judge(uint32_t slot, WindowFacts facts, const Memory& memory, const Measurement& whole) {
    constexpr double nearly_all = 0.9;
    // With no period a block is not known to be missing.
    if (facts.planned == 0 || whole.completeness < nearly_all || is_null(whole.value)) return;
    const uint32_t trial = slot % trials;
    facts.owner = 0;
    means_->memory_of(0) = memory;
    Outcome outcome;
    means_->finish({&trial, 1}, facts, outcome);
    const Measurement& part = outcome.cell.measurement;
    if (is_null(part.value) || part.variance == unknown || part.amount >= whole.amount) return;
    const double rounding = 1e-12 * std::abs(whole.value);
    tally_.record(std::abs(part.value - whole.value) <= level_.confidence(part.total_variance()) + rounding);
}

void GapAudit::drop(uint32_t slot) {
    if (!has(slot)) return;
    slots_[slot % trials] = no_slot;
    means_->reset(slot % trials);
    --open_;
}

}  // namespace decant
