#include "engine/quality/fill_errors.h"

#include <algorithm>
#include <bit>

#include "engine/quality/level.h"

namespace decant {
namespace {

constexpr size_t most_rungs = 12;
constexpr double memory = 512;
constexpr double gap_memory = 64;
constexpr double activity_memory = 4;
constexpr double fewest_tests = 3;
constexpr double settled_tests = 8;
// Ratios of variances.
constexpr double clip = 16;
constexpr double kurtosis_clip = 10;
// Normal errors that are clipped so have a kurtosis of 3, and rare steps add half a unit. Real sensors have 5 or more.
constexpr double regular_kurtosis = 3.8;
constexpr double irregular_kurtosis = 4.6;
// However calm it has been, this share of the usual error may come.
constexpr double calm_share = 0.4;
// The tails are learned for a bar of 99%, and aim at half its misses, since a real gap is seldom as easy as a test.
constexpr double tail_rise = 1.2;
constexpr double tail_fall = 0.999;
constexpr double longest_tail = 100;

double scale_of(double activity) {
    return squared(calm_share + ((1 - calm_share) * activity));
}

// A step of the usual size is 0.8 standard deviations.
double as_activity(double change, double mean_square) {
    constexpr double most = 1e3;
    return mean_square > 0 ? std::min(most, std::abs(change) / (0.8 * std::sqrt(mean_square))) : 1;
}

void adapt(double& tail, double square, double variance) {
    if (variance > 0)
        tail =
            std::clamp(tail * (square > squared_z_of_99 * tail * variance ? tail_rise : tail_fall), 1.0, longest_tail);
}

}  // namespace

void FillErrors::Error::learn(double square, double its_noise) {
    if (!std::isfinite(square)) return;
    if (weight >= settled_tests && seen > 0) square = std::min(square, clip * seen);
    weight = std::min(weight + 1, memory);
    seen += (square - seen) / weight;
    // The first estimates of learned noise are far too wide, so they are soon forgotten.
    noise += (its_noise - noise) / std::min(weight, settled_tests);
}

// Few tests may have been lucky.
double FillErrors::Error::excess() const {
    return weight > 0 ? std::max(0.0, seen - (noise * (1 + (1.5 / std::sqrt(weight))))) * (1 + (6 / weight)) : 0;
}

void FillErrors::observe(Time time, const Measurement& measurement, double correlation, Auditor auditor) {
    if (!rungs_.empty()) {
        const Rung& lowest = rungs_.front();
        if (time == lowest.newer.time) return;
        const auto gap_ns = static_cast<double>(time - lowest.newer.time);
        if (gap_ns < 0) {
            for (Rung& rung : rungs_) rung.older = rung.newer = {};
        } else if (lowest.newer.time != min_time) {
            const double longest_ns = usual_gap_ns_ > 0 ? 4 * usual_gap_ns_ : gap_ns;
            usual_gap_ns_ += (std::min(gap_ns, longest_ns) - usual_gap_ns_) /
                             (usual_gap_ns_ > 0 ? std::min(lowest.hold.weight + 1, gap_memory) : 1);
            const double step = (measurement.value - lowest.newer.value) / std::max(1.0, gap_ns / usual_gap_ns_);
            activity_ += (as_activity(step, lowest.hold.seen) - activity_) / activity_memory;
        }
    }
    const Point point{time, measurement.value, activity_};
    const double variance = measurement.variance == unknown ? 0 : measurement.variance;
    const size_t reached = std::min(static_cast<size_t>(std::countr_zero(++count_)) + 1, most_rungs);
    if (rungs_.size() < reached) rungs_.resize(reached);
    for (size_t number = 0; number < reached; ++number, correlation *= correlation) {
        test(number, point, variance, correlation, auditor);
        rungs_[number].older = std::exchange(rungs_[number].newer, point);
    }
}

void FillErrors::test(size_t number, const Point& point, double variance, double correlation, Auditor auditor) {
    constexpr size_t tested_rungs = 3;
    constexpr double settled = 30;
    Rung& rung = rungs_[number];
    const Point& older = rung.older;
    const Point& hidden = rung.newer;
    // Across a gap of its own, a test would be one of a higher rung.
    const double longest_ns = 2.5 * usual_gap_ns_ * static_cast<double>(1U << number);
    const auto is_near = [&](const Point& from, const Point& to) {
        return from.time != min_time && static_cast<double>(to.time - from.time) <= longest_ns;
    };
    if (!is_near(hidden, point)) return;
    const bool is_tested = number < tested_rungs && rung.line.weight >= settled;
    if (is_near(older, hidden)) {
        const auto span = static_cast<double>(point.time - older.time);
        const double share = static_cast<double>(hidden.time - older.time) / span;
        const double square = squared(hidden.value - std::lerp(older.value, point.value, share));
        const double noise = variance * (1 - correlation) * (3 - correlation) / 2;
        if (is_tested) {
            const double activity = (older.activity + as_activity(point.value - older.value, 2 * rung.hold.seen)) / 2;
            if (auditor.tally != nullptr && (count_ % 32 == 0 || !auditor.tally->has_enough())) {
                const Miss expected = miss(rung.line, activity, line_tail_);
                auditor.tally->record(square <= squared(auditor.z) * (noise + expected.beside(noise)));
            }
            adapt(line_tail_, square, rung.line.seen * scale_of(activity));
            if (number == 0 && rung.line.seen > 0)
                kurtosis_ += (squared(std::min(square / rung.line.seen, kurtosis_clip)) - kurtosis_) / memory;
        }
        rung.line.learn(square, noise);
    }
    const double square = squared(point.value - hidden.value);
    if (is_tested) adapt(hold_tail_, square, rung.hold.seen * scale_of(hidden.activity));
    rung.hold.learn(square, 2 * variance * (1 - correlation));
}

FillErrors::Error FillErrors::at(double gaps, Error Rung::* kind, double steepest) const {
    size_t known = 0;
    while (known < rungs_.size() && (rungs_[known].*kind).weight >= fewest_tests) ++known;
    if (known == 0 || !(gaps > 0)) return {};
    const double place = std::log2(gaps);
    const auto below = static_cast<size_t>(std::clamp(place, 0.0, static_cast<double>(known - 1)));
    const double beyond = place - static_cast<double>(below);
    Error error = rungs_[below].*kind;
    // A longer gap is never safer, though a wave may come round.
    for (size_t lower = 0; lower < below; ++lower)
        if ((rungs_[lower].*kind).excess() > error.excess()) error = rungs_[lower].*kind;
    if (beyond < 0) return {error.seen * gaps, error.noise * gaps, error.weight};
    if (below + 1 == known) {
        // The signal goes on as it has. Or it wanders, by as much as noise could have hidden in so few tests.
        error.seen += std::max(error.excess() * (std::exp2(steepest * beyond) - 1),
                               error.noise / std::sqrt(error.weight) * (std::exp2(beyond) - 1));
        return error;
    }
    const Error& above = rungs_[below + 1].*kind;
    const double share = (std::exp2(2 * beyond) - 1) / 3;
    if (above.seen < error.seen) return error;
    return {std::lerp(error.seen, above.seen, share), std::lerp(error.noise, above.noise, share),
            std::lerp(error.weight, above.weight, share)};
}

FillErrors::Miss FillErrors::miss(const Error& error, double activity, double tail) const {
    const double irregular =
        std::clamp((kurtosis_ - regular_kurtosis) / (irregular_kurtosis - regular_kurtosis), 0.0, 1.0);
    return {error.excess(), irregular * tail * scale_of(activity) * error.seen};
}

FillErrors::Miss FillErrors::of_line(Duration gap, double change) const {
    const double gaps = static_cast<double>(gap) / usual_gap_ns_ / 2;
    if (!std::isfinite(gaps)) return {};
    const double across = as_activity(change, 2 * at(gaps, &Rung::hold, 1).seen);
    return miss(at(gaps, &Rung::line, 2), (activity_ + across) / 2, line_tail_);
}

FillErrors::Miss FillErrors::of_hold(double seconds) const {
    const double gaps = seconds * second / usual_gap_ns_;
    if (!std::isfinite(gaps)) return {};
    // A calm moment says less and less of what came after it.
    const double activity = std::lerp(std::max(1.0, activity_), activity_, std::min(1.0, activity_memory / gaps));
    // With no reading after the gap a step in it goes unseen, and steps are larger than their mean square says.
    constexpr double for_steps = 1.5;
    Miss held = miss(at(gaps, &Rung::hold, 2), activity, hold_tail_);
    // A trend that noise hides at this age shows at a greater one, and no signal moves faster than a trend.
    for (size_t number = 0; number < rungs_.size(); ++number)
        if (const double share = gaps / (1U << number); share < 1 && rungs_[number].hold.weight >= settled_tests)
            held.of_signal = std::max(held.of_signal, squared(share) * rungs_[number].hold.excess());
    held.of_signal *= for_steps;
    return held;
}

}  // namespace decant
