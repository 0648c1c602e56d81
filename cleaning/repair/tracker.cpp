#include "cleaning/repair/tracker.h"

namespace decant {
namespace {

constexpr std::array<Motion, 5> motions{{
    {0.02, 1, 0},      // A random walk.
    {1, 0.4, 1e-3},    // A random walk under noise.
    {1, 0.003, 1e-5},  // Noise on a level that hardly moves.
    {1, 0, 0.02},      // Noise on a curve.
    {0.3, 0.1, 1},     // A curve.
}};

// "Fitted" constants were chosen on the sets that docs/internals/cleaning.md names. A step is the usual gap in time.
constexpr struct {
    double scale_memory = 32;       // Readings. Fitted.
    double choice_memory = 64;      // Readings. Fitted.
    double tail_memory = 500;       // Readings. A fourth moment needs many.
    double readings_to_choose = 8;  // Readings, before the filters are compared. Fitted.
    double fewest_steps = 0.1;      // Steps between two readings of one instant.
    double longest_steps = 1e4;     // Steps. It keeps variances finite.
    double fresh_steps = 3;         // Steps, after which a prediction is not trusted at once.
    double steps_on_slope = 4;      // Steps, beyond which a slope is not trusted to last. Fitted.
    double of_resolution = 0.6;     // Of the resolution: the least standard deviation. One digit is then under two.
    double least_excess = 0.25;     // Excess kurtosis, so that tails are never quite normal.
    double clip = 3.5;              // Standard deviations: the most that a reading adds to the scale,
    double tail_clip = 8;           // and to the tails. Both fitted.
    double quiet_sigmas = 0.25;     // Standard deviations. Noise stays within them
    double quiet_readings = 12;     // for so many readings once in 300 million.
    double doubtful_noise = 0.35;   // The share of the noise that may be a signal which moves quickly. Fitted.
} tracking;

}  // namespace

void Tracker::keep_time(Time time) {
    const Time before = std::exchange(last_row_, time);
    if (before == min_time || time <= before) return;
    const auto gap_ns = static_cast<double>(time - before);
    if (usual_gap_ns_ == 0) usual_gap_ns_ = gap_ns;
    usual_gap_ns_ +=
        (std::min(gap_ns, 4 * usual_gap_ns_) - usual_gap_ns_) / std::min(readings_ + 1, tracking.scale_memory);
}

// Readings of one instant still differ, so they count as a little apart.
double Tracker::steps(Time from, Time to) const {
    if (usual_gap_ns_ == 0) return 1;
    return std::clamp(static_cast<double>(to - from) / usual_gap_ns_, tracking.fewest_steps, tracking.longest_steps);
}

bool Tracker::is_fresh_at(Time time) const {
    return readings_ > 0 && steps(last_.time, time) <= tracking.fresh_steps;
}

double Tracker::least_sigma(double near) const {
    return std::max({tracking.of_resolution * resolution_.near(near), std::sqrt(noise_), 1e-150});
}

const Motion& Tracker::motion() const {
    return motions.at(best_);
}

double Tracker::scale() const {
    const double least = squared(least_sigma(last_.value)) / track().after(1, motion()).spread(motion());
    return std::max(filters_.at(best_).scale, least);
}

double Tracker::tail_freedom() const {
    return 3 + (6 / std::max(kurtosis_ - 3, tracking.least_excess));
}

Guess Tracker::expect(Time time) const {
    const Track ahead = track().after(steps(last_.time, time), motion());
    // An estimate from few readings may be far too small.
    return {ahead.level, scale() * ahead.spread(motion()) * (1 + (8 / std::max(readings_, 1.0)))};
}

void Tracker::learn(Reading reading, double noise) {
    noise_ = noise;
    if (readings_ > 0) learn_scales(reading, steps(last_.time, reading.time));
    if (readings_ == 0 || !std::isfinite(scale() + track().level)) {
        for (size_t i = 0; i < filter_count; ++i) filters_.at(i) = {Track::starting_at(reading.value, motions.at(i))};
        readings_ = 0;
        best_ = 0;
    }
    ++readings_;
    last_ = reading;
}

void Tracker::learn_scales(Reading reading, double steps) {
    const bool has_scale = readings_ > 3;
    const Track expected = track().after(steps, motion());
    const double sigma = std::sqrt(scale() * expected.spread(motion()));
    const double sigmas = std::abs(reading.value - expected.level) / sigma;
    if (readings_ > tracking.scale_memory)
        kurtosis_ += (squared(squared(std::min(sigmas, tracking.tail_clip))) - kurtosis_) / tracking.tail_memory;
    // When loud noise has ended, the scale must not take hundreds of readings to fall.
    quiet_run_ = sigmas < tracking.quiet_sigmas ? quiet_run_ + 1 : 0;
    const double least = squared(least_sigma(reading.value));

    size_t best = best_;
    for (size_t i = 0; i < filter_count; ++i) {
        Filter& filter = filters_.at(i);
        const Motion& its = motions.at(i);
        filter.track = filter.track.after(steps, its);
        const double miss = std::abs(reading.value - filter.track.level);
        const double square = squared(miss) / filter.track.spread(its);
        const double usual = has_scale ? std::max(filter.scale, least / filter.track.spread(its)) : unknown;
        const double memory = quiet_run_ > tracking.quiet_readings ? tracking.scale_memory / 4 : tracking.scale_memory;
        filter.scale += (std::min(square, squared(tracking.clip) * usual) - filter.scale) / std::min(readings_, memory);
        filter.miss += (std::min(miss, has_scale ? 2 * tracking.clip * sigma : unknown) - filter.miss) /
                       std::min(readings_, tracking.choice_memory);
        if (square > squared(step_sigmas) * usual)
            filter.track.jump_to(reading.value, its);
        else
            filter.track.correct(reading.value, its);
    }
    for (size_t i = 0; i < filter_count && readings_ >= tracking.readings_to_choose; ++i)
        if (filters_.at(i).miss < filters_.at(best).miss) best = i;
    best_ = best;
}

Guess Tracker::fill(Time time, std::optional<Reading> next, const Level& level) const {
    if (readings_ == 0) return {next ? next->value : null_real, unknown};
    const double before = steps(last_.time, time);
    const Track here = track().after(before, motion());
    const double doubtful_rise = track().slope * std::max(0.0, before - tracking.steps_on_slope);
    const double spread = here.level_variance + (tracking.doubtful_noise * motion().noise);
    Guess guess{here.level - doubtful_rise, (scale() * spread) + squared(doubtful_rise)};
    if (next) {
        const double rest = steps(time, next->time);
        const Track there = here.after(rest, motion());
        const double shared = here.level_variance + (rest * here.covariance);
        const double gain = shared / there.spread(motion());
        const double surprise = next->value - there.level;
        const double louder = std::max(1.0, squared(surprise) / (scale() * there.spread(motion())) / 2);
        guess = {here.level + (gain * surprise),
                 louder * scale() * std::max(tracking.doubtful_noise * motion().noise, spread - (gain * shared))};
        // A curve through a step or a long gap would swing wide.
        if (louder > squared(step_sigmas) / 2 || before + rest > 2 * tracking.steps_on_slope) {
            const double straight = std::lerp(track().level, next->value, before / (before + rest));
            guess = {straight, guess.variance + squared(straight - guess.value)};
        }
    }
    const double freedom = std::min({readings_ - 1, tail_freedom(), tracking.scale_memory});
    // Student's distribution is wider than its scale, and the scale here is already that of the variance.
    const double factor =
        level.estimation_factor(freedom) * (1 - (2 / tail_freedom())) * (1 + (4 / tracking.scale_memory));
    return {std::isfinite(guess.value) ? guess.value : last_.value, or_unknown(guess.variance * std::max(factor, 1.0))};
}

}  // namespace decant
