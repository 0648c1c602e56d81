#include "engine/quality/signal_motion.h"

namespace decant {
namespace {

constexpr double memory_in_steps = 16;
constexpr double drift_memory_in_steps = 256;
// A ratio of variances: 3 sigma.
constexpr double jump_ratio = 9;
constexpr double trend_ratio = 9;
constexpr double settled_steps = 64;
constexpr double outage_in_gaps = 4;

}  // namespace

void SignalMotion::observe(Time time, const Measurement& measurement, const Colour& colour, double period_s,
                           FillErrors::Auditor auditor) {
    midway_ = 0;
    const double correlation = colour.neighbour_correlation();
    if (time_ != min_time && time > time_) {
        const double gap_s = to_seconds(time - time_);
        const double change = measurement.value - value_;
        const double unshared = 1 - correlation;
        steps_ = std::min(steps_ + 1, drift_memory_in_steps);
        const double recent_steps = std::min(steps_, memory_in_steps);
        if (steps_ == 1) mean_gap_s_ = gap_s;
        observe_bend(gap_s, change, measurement, unshared);
        mean_gap_s_ += (gap_s - mean_gap_s_) / recent_steps;
        // Halfway along the line, half the noise of its ends is left.
        const double noise = std::isfinite(variance_) ? variance_ / 2 : 0;
        midway_ = std::max(midway_, past_.of_line(time - time_, change).beside(noise));
        gap_s_ = gap_s;
        slope_ = change / gap_s;
        if (!std::isfinite(slope_)) slope_ = 0;
        const double weight = gap_s < period_s ? gap_s / period_s : 1;
        if (jump_ == 0 || steps_ < 3) {
            mean_slope_ += weight * (slope_ - mean_slope_) / recent_steps;
            drift_ += weight * (slope_ - drift_) / steps_;
        }
        squared_slope_.learn(
            {squared(slope_), (variance_ + measurement.variance) * unshared / squared(gap_s), squared(weight)});
    }
    past_.observe(time, measurement, correlation, auditor);
    time_ = time;
    value_ = measurement.value;
    variance_ = measurement.variance;
}

void SignalMotion::observe_bend(double gap_s, double change, const Measurement& measurement, double unshared) {
    const double stretch = gap_s_ > 0 ? gap_s / gap_s_ : 0;
    const double noise = unshared * (measurement.variance + (variance_ * (squared(1 + stretch) + squared(stretch))));
    double surprise = change - (slope_ * gap_s);
    // After a step, standing still is no surprise.
    if (jump_ > 0) surprise = std::min(std::abs(surprise), std::abs(change - (mean_slope_ * gap_s)));
    const double leverage = squared(gap_s * (gap_s + gap_s_) / 2);
    const double curvature = squared_curvature_.assured();
    jump_ =
        std::isfinite(noise) ? std::max(0.0, squared(surprise) - (jump_ratio * (noise + (curvature * leverage)))) : 0;

    // A smooth signal strays with the square of the gap, a random walk with its root, and neither faster than it moves.
    // Far beyond the usual gap that is a poor guess, and the past errors of such fills know better.
    const bool is_outage = steps_ > settled_steps && gap_s > outage_in_gaps * mean_gap_s_;
    const double reach_s = is_outage ? outage_in_gaps * mean_gap_s_ : gap_s;
    const double smooth = curvature * squared(squared(reach_s) / 8);
    const double walk = curvature * std::pow(mean_gap_s_, 3) * reach_s / 8;
    const double farthest = squared_slope_.pooled() * squared(reach_s) / 4;
    double squared_step = jump_ > 0 ? squared(surprise) : 0;
    // The last slope is too noisy to show a step in an outage, but the drift is not.
    if (is_outage) {
        const double leap = std::min(squared(change), squared(change - (drift_ * gap_s)));
        const double by_noise = (variance_ + measurement.variance) * (1 + squared(gap_s / mean_gap_s_ / steps_));
        squared_step = leap > jump_ratio * by_noise ? leap : 0;
    }
    midway_ = std::min(std::max(smooth, walk), farthest) + (squared_step / 4);
    if (gap_s_ > 0) squared_curvature_.learn({squared(surprise) / leverage, noise / leverage, 1});
}

// A signal that only wanders has a mean slope too, by chance. A drift that is too weak to tell from that shows in time.
double SignalMotion::steady_part() const {
    const auto beyond_chance = [&](double mean, double steps) {
        return squared(mean) * steps > trend_ratio * (squared_slope_.pooled() - squared(mean)) ? squared(mean) : 0;
    };
    // A fading mean is worth twice its memory.
    const double recent = beyond_chance(mean_slope_, std::min(steps_, 2 * memory_in_steps));
    return std::min(std::max(recent, beyond_chance(drift_, steps_)), squared_slope_.assured());
}

void SignalMotion::age(Measurement& measurement, double seconds, const Level& level) const {
    const double steady = steady_part();
    // A random walk goes further in a part of a step than its slope says.
    const double wander = 1.25 * (squared_slope_.assured() - steady) * seconds * std::max(seconds, mean_gap_s_);
    // On a trend an old value is always behind.
    const double behind = std::sqrt(steady) * seconds;
    const double lasting = level.lasting(measurement.variance + wander, behind);
    const double as_before = measurement.variance + past_.of_hold(seconds).beside(measurement.variance);
    measurement.variance =
        or_unknown(std::max(level.shifted(measurement.variance + wander, behind), as_before) - lasting);
    if (measurement.variance != unknown) measurement.lasting += lasting;
}

Measurement interpolate(const Measurement& from, const Measurement& to, double share, const Colour& colour,
                        const SignalMotion& motion) {
    const Cause cause = from.cause != Cause::none ? from.cause : to.cause;
    if (is_null(from.value) || is_null(to.value)) return {.cause = cause};
    const double rest = 1 - share;
    const double shared =
        colour.is_white() ? 0 : colour.neighbour_correlation() * std::sqrt(from.variance * to.variance);
    const double variance =
        (squared(rest) * from.variance) + (squared(share) * to.variance) + (2 * share * rest * shared);
    return {.value = std::lerp(from.value, to.value, share),
            .accuracy = (rest * from.accuracy) + (share * to.accuracy),
            .variance = or_unknown(variance + motion.between(share)),
            .lasting = std::max(from.lasting, to.lasting),
            .completeness = 0,
            .amount = 0,
            .basis = from.basis,
            .cause = cause};
}

}  // namespace decant
