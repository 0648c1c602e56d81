// What aggregates share for the error that missing values cause. It depends on the signal, not on the noise.
#pragma once

#include "cleaning/aggregates/aggregate.h"
#include "cleaning/kernels/moments.h"

namespace decant {

// The mean square of the values about their mean. Errors that are alike spread less.
inline MeanSquare spread_of(const Moments& moments, const Evidence& evidence) {
    const Tally& tally = evidence.tally;
    const double rows = tally.used;
    if (rows < 2) return {};
    return {moments.variance() * rows / (rows - 1),
            tally.mean_variance() * std::max(0.0, rows - evidence.gain) / (rows - 1),
            (rows - 1) / std::max(1.0, evidence.gain)};
}

// The same about the straight line through the values.
inline MeanSquare bend_of(const Moments& moments, const Evidence& evidence) {
    const double rows = evidence.tally.used;
    if (rows < 3 || moments.time_squares() == 0) return {};
    const double residual =
        std::max(0.0, moments.value_squares() - (squared(moments.slope()) * moments.time_squares()));
    return {residual / (rows - 2), evidence.tally.mean_variance() * std::min(1.0, rows * evidence.step_gain), rows - 2};
}

// Call it for every window, since it learns from each.
inline Blocks blocks_of(const Moments& times, const MeanSquare& spread, const Evidence& evidence) {
    if (evidence.facts.across_sensors) return {};
    const double overlap = std::max(1.0, evidence.facts.overlap);
    if (evidence.missing == 0) {
        evidence.memory.reach.learn(spread, overlap);
        return {};
    }
    const Window span = evidence.facts.span;
    const double all = evidence.tally.present + evidence.missing;
    return {{to_seconds(span.end - span.start), times.first_time_s(span.start), times.spacing(), evidence.tally.used,
             evidence.missing / all, spread, overlap, evidence.in_band / all},
            evidence.memory.reach,
            evidence.level};
}
inline Blocks blocks_of(const Moments& moments, const Evidence& evidence) {
    return blocks_of(moments, spread_of(moments, evidence), evidence);
}

// The variance of the true values in the window. Call it for every window, since it learns from each.
inline double signal_spread(const Moments& moments, const Evidence& evidence) {
    constexpr double ratio_of_a_step = 25;
    Memory& memory = evidence.memory;
    const Tally& tally = evidence.tally;
    const double noise = tally.mean_variance();
    const double change = std::pow(moments.mean() - std::exchange(memory.last, moments.mean()), 2) / 2;
    if (tally.used > 1) {
        const MeanSquare own = spread_of(moments, evidence);
        memory.signal.learn(own);
        memory.spreads += 1;
        return std::max(memory.signal.pooled(), own.clear_excess());
    }
    // One value has no spread. Until a window has had several, the change since the last one stands in for it.
    if (memory.spreads == 0 && (evidence.missing > 0 || evidence.facts.misfit > 0))
        memory.signal.learn({change, noise, 1});
    if (!memory.signal.is_known()) return unknown;
    const bool stepped = !evidence.facts.across_sensors && change > ratio_of_a_step * (noise + memory.signal.pooled());
    return stepped ? change : memory.signal.pooled();
}

// What the variance of the values is multiplied by, to give that of their mean's distance from the complete mean.
inline double missing_share(const Evidence& evidence) {
    const double present = evidence.tally.present;
    return (1 / present) - (1 / (present + evidence.missing));
}

// Adds the error of a mean that lacks values, to the part of the estimate where it belongs.
inline void add_gaps(Estimate& estimate, double variance, const Evidence& evidence) {
    // A sensor that has been away for a while will most likely be missing from the next window too.
    const double lasting_share =
        evidence.missing > 0 ? std::min(1.0, evidence.facts.long_absent / evidence.missing) : 0;
    if (lasting_share > 0) estimate.lasting += variance * lasting_share;
    if (lasting_share < 1) estimate.from_gaps += variance * (1 - lasting_share);
}

// The whole periods in a gap, in seconds.
inline double whole_periods_s(Duration gap, const WindowFacts& facts) {
    if (facts.period_ns == 0 || gap <= 0) return 0;
    return std::floor(static_cast<double>(gap) / facts.period_ns) * facts.period_ns / second;
}

// The speed from one reading to the next holds for a few readings. Beyond them, `Blocks` knows better.
inline double over(double squared_speed, double seconds, const Evidence& evidence) {
    constexpr double few = 3;
    if (evidence.facts.period_ns > 0 && !evidence.tally.is_thinned())
        seconds = std::min(seconds, few * evidence.facts.period_ns / second);
    return seconds > 0 ? squared_speed * seconds * seconds : 0;
}

// The ends of a window's values, and the steps from each to the next.
class Steps {
public:
    Steps() = default;

    void add(Time time, double value) { merge({time, value}); }

    void merge(const Steps& later) {
        if (later.last_time_ == min_time) return;
        if (last_time_ != min_time && later.first_time_ > last_time_)
            add_step(later.first_time_ - last_time_, later.first_ - last_);
        count_ += later.count_;
        squares_ += later.squares_;
        gap_squares_ += later.gap_squares_;
        if (later.first_time_ < first_time_) std::tie(first_time_, first_) = std::pair(later.first_time_, later.first_);
        if (later.last_time_ >= last_time_) std::tie(last_time_, last_) = std::pair(later.last_time_, later.last_);
    }

    // The mean square of the true signal's change in a second. Call it for every window.
    [[nodiscard]] double squared_speed(const Evidence& evidence) const {
        Memory& memory = evidence.memory;
        if (evidence.facts.across_sensors) return 0;
        Steps steps = *this;
        if (memory.last_time != min_time && first_time_ > memory.last_time)
            steps.add_step(first_time_ - memory.last_time, first_ - memory.last);
        memory.last_time = last_time_;
        memory.last = last_;
        const double noise = 2 * evidence.tally.mean_variance() * evidence.step_gain;
        const MeanSquare own{steps.squares_ / steps.gap_squares_, steps.count_ * noise / steps.gap_squares_,
                             steps.count_};
        memory.signal.learn(own);
        return memory.signal.is_known() ? std::max(memory.signal.pooled(), own.clear_excess()) : unknown;
    }

    [[nodiscard]] double first() const { return first_; }
    [[nodiscard]] double last() const { return last_time_ == min_time ? null_real : last_; }
    [[nodiscard]] double gap_squares() const { return gap_squares_; }
    // The sum of the squared changes, less what noise explains.
    [[nodiscard]] double squares_beyond_noise(const Evidence& evidence) const {
        return std::max(0.0, squares_ - (count_ * 2 * evidence.tally.mean_variance() * evidence.step_gain));
    }

    // The time from the first reading that should have come to the first that did, and the same at the end.
    [[nodiscard]] double missed_before_s(const Evidence& evidence) const {
        return evidence.missing > 0 ? whole_periods_s(first_time_ - evidence.facts.span.start, evidence.facts) : 0;
    }
    [[nodiscard]] double missed_after_s(const Evidence& evidence) const {
        return evidence.missing > 0 ? whole_periods_s(evidence.facts.span.end - 1 - last_time_, evidence.facts) : 0;
    }

    void persist(Archive& archive) {
        archive(1, first_time_, 2, last_time_, 3, first_, 4, last_, 5, count_, 6, squares_, 7, gap_squares_);
    }

private:
    Steps(Time time, double value) : first_time_(time), last_time_(time), first_(value), last_(value) {}

    void add_step(Duration gap, double change) {
        count_ += 1;
        squares_ += change * change;
        gap_squares_ += to_seconds(gap) * to_seconds(gap);
    }

    Time first_time_ = max_time;
    Time last_time_ = min_time;
    double first_ = 0;
    double last_ = 0;
    double count_ = 0;
    double squares_ = 0;
    double gap_squares_ = 0;
};

}  // namespace decant
