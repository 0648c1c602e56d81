#include "optimizer/control/allowance.h"

#include <algorithm>

#include "engine/base/collect.h"

namespace decant {
namespace {

bool is_on(const Limit& limit, const Allowance::Total& total) {
    return limit.term.aspect == total.aspect && limit.per == total.per;
}

double part_of(Allowance::Cost cost, Aspect aspect) {
    if (aspect == Aspect::rows) return 1;
    return aspect == Aspect::bytes ? cost.bytes : cost.values;
}

}  // namespace

bool Caps::is_like(const Caps& other) const {
    return are_hard == other.are_hard && collect(limits, &Limit::text) == collect(other.limits, &Limit::text);
}

void Allowance::follow(Caps caps) {
    caps_ = std::move(caps);
    for (Total& total : totals_) total.cap = null_real;
    for (const Limit& limit : caps_.limits) {
        auto total = std::ranges::find_if(totals_, [&](const Total& one) { return is_on(limit, one); });
        if (total == totals_.end()) total = totals_.insert(total, {limit.term.aspect, limit.per});
        // A limit is kept as a rate, whose rounding must not cost a row.
        total->cap = std::fmin(total->cap, limit.value * to_seconds(limit.per) * (1 + 1e-12));
    }
    settle();
}

bool Allowance::counts_bytes() const {
    return wants_bytes_ ||
           std::ranges::any_of(caps_.limits, [](auto& one) { return one.term.aspect == Aspect::bytes; });
}

const Allowance::Total* Allowance::total_of(const Limit& limit) const {
    const auto total = std::ranges::find_if(totals_, [&](const Total& one) { return is_on(limit, one); });
    return total != totals_.end() && !is_null(total->cap) && total->start != min_time ? &*total : nullptr;
}

void Allowance::reach(Time clock) {
    clock_ = clock;
    for (Total& total : totals_)
        if (total.start == min_time) turn(total);
}

void Allowance::settle() {
    for (Total& total : totals_) turn(total);
}

// Moves on to the period that the clock is in. A clock that steps back a little begins none.
void Allowance::turn(Total& total) const {
    if (clock_ == min_time || is_null(total.cap)) return;
    const bool is_new = total.start == min_time;
    if (!is_new && clock_ < total.end() && clock_ >= total.start - total.per) return;
    total.start = floor_to(clock_, total.per);
    total.since = is_new ? clock_ : total.start;
    total.spent = std::exchange(total.carried, 0);
    total.dropped = 0;
}

const Limit* Allowance::admit(Time ready, Duration slack, Cost cost) {
    constexpr double memory_in_rows = 200;
    // A row's timeliness is written a moment later, and may have more digits then.
    constexpr double bytes_in_hand = 0.002;
    row_bytes_ += (cost.bytes - row_bytes_) / (row_bytes_ > 0 ? std::min(rows_ + 1, memory_in_rows) : 1);
    ++rows_;
    last_ready_ = std::max(last_ready_, ready);
    const Total* full = nullptr;
    for (Total& total : totals_) {
        if (is_null(total.cap)) continue;
        if (total.start != min_time && ready >= total.end()) turn(total);
        total.offered += part_of(cost, total.aspect);
        const double most = total.cap * (total.aspect == Aspect::bytes ? 1 - bytes_in_hand : 1);
        if (!caps_.are_hard || total.aspect == Aspect::volume || total.spent + part_of(cost, total.aspect) <= most)
            continue;
        ++total.dropped;
        full = &total;
    }
    if (full != nullptr) return &*std::ranges::find_if(caps_.limits, [&](auto& limit) { return is_on(limit, *full); });
    for (Total& total : totals_) {
        if (is_null(total.cap)) continue;
        total.spent += part_of(cost, total.aspect);
        if (total.start != min_time && ready + slack >= total.end()) total.carried += part_of(cost, total.aspect);
    }
    return nullptr;
}

void Allowance::charge(double bytes) {
    for (Total& total : totals_) {
        if (total.aspect != Aspect::bytes || is_null(total.cap)) continue;
        total.spent += bytes;
        total.offered += bytes;
    }
}

}  // namespace decant
