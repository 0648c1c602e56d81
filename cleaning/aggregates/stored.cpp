// The aggregates that need all the values of a window, in order. Beyond a pane's capacity they use a summary.
#include <algorithm>
#include <numeric>

#include "cleaning/aggregates/accumulators.h"
#include "cleaning/aggregates/gaps.h"
#include "cleaning/aggregates/round.h"
#include "cleaning/aggregates/summaries.h"
#include "engine/base/collect.h"

namespace decant {
namespace {

template <class Summary>
struct Stored {
    std::vector<Reading> points;
    std::vector<Summary> summary;  // One at most, of the readings that are no longer among the points.

    void add(const Sample& sample, size_t capacity) {
        if (points.size() >= (summary.empty() ? capacity : capacity / 4)) [[unlikely]] {
            sort_by_time();
            summary.resize(1);
            summary[0].take(points, capacity, sample.measurement.variance);
        }
        points.push_back({sample.time, sample.measurement.value});
    }
    void merge(const Stored& other) {
        points.insert(points.end(), other.points.begin(), other.points.end());
        if (other.summary.empty()) return;
        summary.resize(1);
        summary[0].merge(other.summary[0]);
    }
    void persist(Archive& archive) { archive(1, points, 2, summary); }

    void sort_by_time() {
        if (!std::ranges::is_sorted(points, {}, &Reading::time)) std::ranges::stable_sort(points, {}, &Reading::time);
    }
    // The summary of all readings, or null if the points are all there is. Call it once.
    const Summary* summarise(const Evidence& evidence) {
        sort_by_time();
        if (summary.empty()) return nullptr;
        summary[0].add(points, evidence.tally.mean_variance());
        return summary.data();
    }
};

struct Quantile : Stored<RankSummary> {
    static constexpr std::string_view quality_rule =
        "the mean accuracy; its distance from the same quantile of the values with less noise; missing ones blur its "
        "rank";

    static constexpr double widths_for_gain = 1.7;

    // The means of `width` values in a row, less `origin`.
    struct Means {
        Distribution distribution;
        double width;
        double origin;
        double least_distance = 0;  // What noise may do to the quantile, if these means cannot show it.
    };

    Estimate finish(const Evidence& evidence) {
        if (const RankSummary* whole = summarise(evidence)) return from_summary(*whole, evidence);
        Moments moments;
        for (const Reading& point : points) moments.add(point.time, point.value);
        const Distribution values(collect(points, &Reading::value));
        Estimate estimate = weighted_sum(values.quantile(evidence.parameter), 1, 1 / evidence.tally.used, evidence);
        const bool is_a_mean = points.size() == 1 || (points.size() == 2 && evidence.parameter == 0.5);
        if (!is_a_mean && std::isnormal(estimate.variance))
            allow_for_noise(estimate, values, running_means(estimate.value, evidence), evidence);
        allow_for_gaps(estimate, values, moments, evidence);
        return estimate;
    }

    static Estimate from_summary(const RankSummary& whole, const Evidence& evidence) {
        const Distribution values = whole.values.distribution();
        const double rows = evidence.tally.used;
        const double share = evidence.parameter;
        const auto quantile = [&](double at) {
            if (at <= 0) return whole.least;
            return at >= 1 ? whole.most : values.quantile(at);
        };
        Estimate estimate = weighted_sum(quantile(share), 1, 1 / rows, evidence);
        if (std::isnormal(estimate.variance)) {
            Means means{whole.means.distribution(), RankSummary::mean_width, 0};
            // Means that do not outlast errors that are alike, or that lack the extremes, hide what noise does.
            const double inner_share = std::clamp(share, 0.5 / rows, 1 - (0.5 / rows));
            if (means.width < widths_for_gain * evidence.gain ||
                std::min(share, 1 - share) * rows < whole.means.rank_error(evidence.level.z()))
                means.least_distance =
                    std::abs(normal_quantile(inner_share)) * std::sqrt(evidence.tally.mean_variance());
            allow_for_noise(estimate, values, means, evidence);
        }
        allow_for_gaps(estimate, values, whole.moments, evidence);
        // Sensors with like values get like errors from their summaries, so these do not average out.
        const double blur = share > 0 && share < 1 ? whole.values.rank_error(evidence.level.z()) / (rows - 1) : 0;
        estimate.lasting += evidence.level.variance(
            std::max(quantile(share + blur) - estimate.value, estimate.value - quantile(share - blur)));
        return estimate;
    }

    // Far values are pulled in, since they never mattered.
    [[nodiscard]] Means running_means(double value, const Evidence& evidence) const {
        constexpr double reach_in_deviations = 5;
        const double reach = reach_in_deviations * std::sqrt(evidence.tally.mean_variance());
        const double rows = evidence.tally.used;
        const double gain = std::max(1.0, evidence.gain);
        const bool too_few = rows < 6 || rows < 3 * gain;
        // In a long window, wide means would flatten the signal's own peaks. But they must outlast errors that are
        // alike.
        const double wanted = std::min(std::sqrt(rows), std::max(std::cbrt(10 * rows), widths_for_gain * gain));
        const auto width =
            static_cast<size_t>(evidence.facts.across_sensors || too_few ? rows : std::max(3.0, std::round(wanted)));
        std::vector<double> sums{0};
        for (const Reading& point : points)
            sums.push_back(sums.back() + std::clamp(point.value - value, -reach, reach));
        std::vector<double> means;
        for (size_t i = 0; i < points.size(); ++i) {
            const size_t first = std::min(i - std::min(i, width / 2), points.size() - width);
            means.push_back((sums[first + width] - sums[first]) / static_cast<double>(width));
        }
        return {Distribution(std::move(means)), static_cast<double>(width), value};
    }

    static void allow_for_noise(Estimate& estimate, const Distribution& values, const Means& means,
                                const Evidence& evidence) {
        constexpr double most_left = 0.62;
        const Level& level = evidence.level;
        const double rows = evidence.tally.used;
        const double noise = evidence.tally.mean_variance();
        const double deviation = std::sqrt(noise);
        const double gain = std::max(1.0, evidence.gain);
        const double width = means.width;
        const auto mean_at = [&](double offset) { return means.distribution.quantile(evidence.parameter + offset); };
        // Running means still have some of the noise, and so some of its effect.
        const double left = width < rows ? std::min(std::sqrt(gain / width), most_left) : 0;
        const double distance = (estimate.value - means.origin - mean_at(0)) / (1 - left);
        // They also blur a step. If the quantile is on one, it could belong on either side.
        const double blurred = std::min(width / rows, 0.04);
        const double step = mean_at(blurred) - mean_at(-blurred);
        const double on_a_slope = 2 * blurred * (values.range() - (6 * deviation));
        const double on_step = step > std::max(deviation, 2.5 * on_a_slope) ? step : 0;
        const double near_step = std::abs(distance) > deviation / 4 ? std::min(step, std::abs(distance)) / gain : 0;

        const double near = std::max(1.0, values.count_near(estimate.value, 2.5 * deviation));
        const double random = noise * std::min(1.0, (1 + (4 * left)) * evidence.gain / near);
        const double shift = std::max(std::abs(distance), means.least_distance) + std::max(on_step, near_step);
        const double total = std::min(level.shifted(random, shift), noise * level.simultaneous_factor(near));
        const double lasting = std::min(total - random, level.lasting(random, usual_bias(distance, random, evidence)));
        estimate.variance = total - lasting;
        estimate.lasting += lasting;
    }

    // Skewed noise, or a quantile far from the middle, moves the result the same way every time.
    static double usual_bias(double distance, double random, const Evidence& evidence) {
        constexpr float memory_in_windows = 64;
        constexpr double largest_skew = 0.4;
        Memory& memory = evidence.memory;
        memory.learn_bias(distance, memory_in_windows);
        const double share = std::clamp(evidence.parameter, 0.5 / evidence.tally.used, 1 - (0.5 / evidence.tally.used));
        const double largest =
            (std::abs(normal_quantile(share)) + largest_skew) * std::sqrt(evidence.tally.mean_variance());
        return std::clamp(std::abs(memory.bias) - std::sqrt(random / memory.estimates), 0.0, largest);
    }

    static void allow_for_gaps(Estimate& estimate, const Distribution& values, const Moments& moments,
                               const Evidence& evidence) {
        constexpr double few = 10;
        const double rows = evidence.tally.used;
        const double spread = signal_spread(moments, evidence);
        const Blocks blocks = blocks_of(moments, evidence);
        const double blur = missing_share(evidence) + evidence.facts.misfit;
        if (blur <= 0) return;
        const double share = evidence.parameter;
        const double inner_share = std::clamp(share, 0.5 / rows, 1 - (0.5 / rows));
        const auto shift_by = [&](double variance_of_rank) {
            const double rank_error = evidence.level.confidence(variance_of_rank);
            return std::max(values.quantile(share + rank_error) - estimate.value,
                            estimate.value - values.quantile(share - rank_error));
        };
        const double reach = shift_by(inner_share * (1 - inner_share) * blur);
        const double noise_in_ranks = evidence.tally.mean_variance() * (1.5 + squared(normal_quantile(inner_share)));
        const double beyond_noise = std::max(0.0, evidence.level.variance(reach) - (noise_in_ranks * blur));
        // A block may hide values beyond those seen, or tip the quantile from one level of the signal to another.
        const double tipped = blocks.of_mean() > 0 ? evidence.level.variance(shift_by(blocks.of_rank(inner_share))) : 0;
        const double in_blocks =
            std::max(3 * std::pow(blocks.hiding(), 1.25) * blocks.of_mean(), std::min(tipped, blocks.of_extreme()));
        // A few values say little of those beyond them.
        add_gaps(estimate, std::max({beyond_noise, rows < few ? 2 * spread * blur : 0, in_blocks}), evidence);
    }
};

struct TimeAverage : Stored<PathSummary> {
    static constexpr std::string_view quality_rule = "as avg, with each value weighted by the time around it";

    Estimate finish(const Evidence& evidence) {
        if (const PathSummary* whole = summarise(evidence)) return from_summary(*whole, evidence);
        const auto span = static_cast<double>(points.back().time - points.front().time);
        double mean = points.front().value;
        double squares = 0;
        Steps steps;
        Moments moments;
        for (size_t i = 0; i < points.size(); ++i) {
            moments.add(points[i].time, points[i].value);
            const Duration around = points[std::min(i + 1, points.size() - 1)].time - points[i > 0 ? i - 1 : 0].time;
            const double weight = span > 0 ? static_cast<double>(around) / (2 * span) : 1 / evidence.tally.used;
            mean += weight * (points[i].value - points.front().value);
            squares += weight * weight;
            steps.add(points[i].time, points[i].value);
        }
        Estimate estimate = with_weights(mean, squares, evidence);
        const double speed = steps.squared_speed(evidence);
        const Blocks blocks = blocks_of(moments, evidence);
        if (!has_gaps(evidence)) return estimate;
        estimate.from_gaps = from_ends(mean, points.front(), points.back(), steps, speed, evidence);
        for (size_t i = 1; i < points.size(); ++i)
            estimate.from_gaps += from_jump(points[i - 1], points[i], speed, evidence);
        estimate.from_gaps = std::max(estimate.from_gaps, from_blocks(blocks));
        return estimate;
    }

    static Estimate from_summary(const PathSummary& whole, const Evidence& evidence) {
        const std::vector<Stretch>& parts = whole.stretches;
        Stretch all = parts.front();
        for (size_t i = 1; i < parts.size(); ++i) all.extend(parts[i]);
        const double span_s = to_seconds(all.last.time - all.first.time);
        const double mean = span_s > 0 ? all.first.value + (all.area / span_s) : std::midpoint(all.least, all.most);
        Estimate estimate = with_weights(mean, span_s > 0 ? all.steps.gap_squares() / squared(span_s) : 0, evidence);
        estimate.lasting += evidence.level.variance(span_s > 0 ? whole.area_doubt / span_s : all.most - mean);
        const double speed = all.steps.squared_speed(evidence);
        const Blocks blocks = blocks_of(whole.moments, evidence);
        if (!has_gaps(evidence)) return estimate;
        estimate.from_gaps = from_ends(mean, all.first, all.last, all.steps, speed, evidence);
        for (size_t i = 0; i < parts.size(); ++i) {
            if (i > 0) estimate.from_gaps += from_jump(parts[i - 1].last, parts[i].first, speed, evidence);
            // Inside a stretch, any change may have been a jump in its widest gap.
            estimate.from_gaps += in_gap(parts[i].steps.squares_beyond_noise(evidence), parts[i].widest_gap, evidence);
        }
        estimate.from_gaps = std::max(estimate.from_gaps, from_blocks(blocks));
        return estimate;
    }

    static Estimate with_weights(double mean, double squares, const Evidence& evidence) {
        // Uneven weights cost nothing where neighbours have the same error anyway.
        const double even = 1 / evidence.tally.used;
        Estimate estimate = weighted_sum(mean, 1, even, evidence);
        estimate.variance +=
            squares > even ? (squares - even) * evidence.tally.mean_variance() * evidence.step_gain : 0;
        return estimate;
    }

    // The line across a short block misses less than the window's mean would.
    static double from_blocks(const Blocks& blocks) {
        return std::lerp(0.8, 1.6, blocks.at_end()) * blocks.hiding() * blocks.of_mean();
    }

    static bool has_gaps(const Evidence& evidence) { return evidence.missing != 0 || evidence.tally.is_thinned(); }
    static double length_s(const Evidence& evidence) {
        return to_seconds(evidence.facts.span.end - evidence.facts.span.start);
    }

    // Where an end is missing, the mean lacks about the value next to it for that long.
    static double from_ends(double mean, const Reading& first, const Reading& last, const Steps& steps, double speed,
                            const Evidence& evidence) {
        const auto at_end = [&](double missed_s, const Reading& next_to_it) {
            if (evidence.tally.is_thinned()) missed_s = length_s(evidence) / evidence.tally.used;
            if (missed_s == 0) return 0.0;
            const double offset = std::max(0.0, squared(next_to_it.value - mean) - evidence.tally.mean_variance());
            return squared(missed_s / length_s(evidence)) * (offset + over(speed, missed_s, evidence)) / 3;
        };
        return at_end(steps.missed_before_s(evidence), first) + at_end(steps.missed_after_s(evidence), last);
    }

    static double from_jump(const Reading& before, const Reading& after, double speed, const Evidence& evidence) {
        constexpr double ratio_of_a_jump = 9;
        const Duration gap = after.time - before.time;
        const double expected =
            (2 * evidence.tally.mean_variance() * evidence.step_gain) + (speed * squared(to_seconds(gap)));
        const double jump = squared(after.value - before.value);
        return jump > ratio_of_a_jump * expected ? in_gap(jump, gap, evidence) : 0;
    }

    // A jump may have been anywhere in its gap.
    static double in_gap(double squared_jump, Duration gap, const Evidence& evidence) {
        return squared_jump * squared(whole_periods_s(gap - 1, evidence.facts) / length_s(evidence)) / 12;
    }
};

}  // namespace

std::vector<AggregateKind> stored_aggregates() {
    using enum Lineage::Kind;
    return {
        aggregate_of<Quantile>({.name = "median",
                                .parameter = 0.5,
                                .stores_values = true,
                                .biased = true,
                                .within_sensor = "median",
                                .lineage = rank}),
        aggregate_of<Quantile>({.name = "quantile",
                                .second = AggregateKind::Second::share,
                                .stores_values = true,
                                .biased = true,
                                .within_sensor = "median",
                                .lineage = rank}),
        aggregate_of<TimeAverage>({.name = "time_avg", .stores_values = true, .lineage = mean}),
        aggregate_of<Round<Quantile>>({.name = "median",
                                       .signal = SignalKind::angle,
                                       .parameter = 0.5,
                                       .stores_values = true,
                                       .biased = true,
                                       .within_sensor = "median",
                                       .lineage = rank}),
        aggregate_of<Round<TimeAverage>>(
            {.name = "time_avg", .signal = SignalKind::angle, .stores_values = true, .lineage = mean}),
        held_average(),
        increase_aggregate(),
    };
}

}  // namespace decant
