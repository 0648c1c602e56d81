// The aggregates that need all the values of a window, in order.
#include <algorithm>

#include "cleaning/aggregates/accumulators.h"
#include "cleaning/aggregates/gaps.h"
#include "cleaning/kernels/track.h"

namespace decant {
namespace {

struct Stored {
    std::vector<Reading> points;

    void add(const Sample& sample) { points.push_back({sample.time, sample.measurement.value}); }
    void merge(const Stored& other) { points.insert(points.end(), other.points.begin(), other.points.end()); }
    void persist(Archive& archive) { archive(1, points); }

    void sort_by_time() {
        if (!std::ranges::is_sorted(points, {}, &Reading::time)) std::ranges::stable_sort(points, {}, &Reading::time);
    }
};

// Linear between the two nearest ranks, as numpy and R do by default.
double quantile_of(const std::vector<double>& sorted, double share) {
    const double rank = std::clamp(share, 0.0, 1.0) * static_cast<double>(sorted.size() - 1);
    const auto below = static_cast<size_t>(rank);
    return std::lerp(sorted[below], sorted[std::min(below + 1, sorted.size() - 1)], rank - std::floor(rank));
}

struct Quantile : Stored {
    static constexpr std::string_view quality_rule =
        "the mean accuracy; its distance from the same quantile of the values with less noise; missing ones blur its "
        "rank";

    Estimate finish(const Evidence& evidence) {
        sort_by_time();
        std::vector<double> sorted;
        Moments moments;
        for (const Reading& point : points) {
            sorted.push_back(point.value);
            moments.add(point.time, point.value);
        }
        std::ranges::sort(sorted);
        const double value = quantile_of(sorted, evidence.parameter);
        Estimate estimate = weighted_sum(value, 1, 1 / evidence.tally.used, evidence);
        const bool is_a_mean = points.size() == 1 || (points.size() == 2 && evidence.parameter == 0.5);
        if (!is_a_mean && std::isnormal(estimate.variance)) allow_for_noise(estimate, evidence);
        allow_for_gaps(estimate, sorted, signal_spread(moments, evidence), evidence);
        return estimate;
    }

    // Running means of `width` values, less `value`, in order. Far values are pulled in, since they never mattered.
    [[nodiscard]] std::vector<double> with_less_noise(double value, double reach, size_t width) const {
        std::vector<double> sums{0};
        for (const Reading& point : points)
            sums.push_back(sums.back() + std::clamp(point.value - value, -reach, reach));
        std::vector<double> means;
        for (size_t i = 0; i < points.size(); ++i) {
            const size_t first = std::min(i - std::min(i, width / 2), points.size() - width);
            means.push_back((sums[first + width] - sums[first]) / static_cast<double>(width));
        }
        std::ranges::sort(means);
        return means;
    }

    void allow_for_noise(Estimate& estimate, const Evidence& evidence) const {
        constexpr double reach_in_deviations = 5;
        constexpr double most_left = 0.62;
        const Level& level = evidence.level;
        const double rows = evidence.tally.used;
        const double noise = evidence.tally.mean_variance();
        const double deviation = std::sqrt(noise);
        const double gain = std::max(1.0, evidence.gain);
        const bool too_few = rows < 6 || rows < 3 * gain;
        // In a long window, wide means would flatten the signal's own peaks. But they must outlast errors that are
        // alike.
        const double wanted = std::min(std::sqrt(rows), std::max(std::cbrt(10 * rows), 1.7 * gain));
        const double width = evidence.facts.across_sensors || too_few ? rows : std::max(3.0, std::round(wanted));
        const std::vector<double> means =
            with_less_noise(estimate.value, reach_in_deviations * deviation, static_cast<size_t>(width));
        // Running means still have some of the noise, and so some of its effect.
        const double left = width < rows ? std::min(std::sqrt(gain / width), most_left) : 0;
        const double distance = -quantile_of(means, evidence.parameter) / (1 - left);
        // They also blur a step. If the quantile is on one, it could belong on either side.
        const double blurred = std::min(width / rows, 0.04);
        const double step =
            quantile_of(means, evidence.parameter + blurred) - quantile_of(means, evidence.parameter - blurred);
        const auto [least, most] = std::ranges::minmax(points, {}, &Reading::value);
        const double on_a_slope = 2 * blurred * (most.value - least.value - (6 * deviation));
        const double on_step = step > std::max(deviation, 2.5 * on_a_slope) ? step : 0;
        const double near_step = std::abs(distance) > deviation / 4 ? std::min(step, std::abs(distance)) / gain : 0;

        const auto is_near = [&](const Reading& point) {
            return std::abs(point.value - estimate.value) <= 2.5 * deviation;
        };
        const double near = std::max(1.0, static_cast<double>(std::ranges::count_if(points, is_near)));
        const double random = noise * std::min(1.0, (1 + (4 * left)) * evidence.gain / near);
        const double total = std::min(level.shifted(random, std::abs(distance) + std::max(on_step, near_step)),
                                      noise * level.simultaneous_factor(near));
        const double lasting = std::min(total - random, level.lasting(random, usual_bias(distance, random, evidence)));
        estimate.variance = total - lasting;
        estimate.lasting += lasting;
    }

    // Skewed noise, or a quantile far from the middle, moves the result the same way every time.
    static double usual_bias(double distance, double random, const Evidence& evidence) {
        constexpr float memory_in_windows = 64;
        constexpr double largest_skew = 0.4;
        Memory& memory = evidence.memory;
        memory.estimates = std::min(memory.estimates + 1, memory_in_windows);
        memory.bias += (distance - memory.bias) / memory.estimates;
        const double share = std::clamp(evidence.parameter, 0.5 / evidence.tally.used, 1 - (0.5 / evidence.tally.used));
        const double largest =
            (std::abs(normal_quantile(share)) + largest_skew) * std::sqrt(evidence.tally.mean_variance());
        return std::clamp(std::abs(memory.bias) - std::sqrt(random / memory.estimates), 0.0, largest);
    }

    static void allow_for_gaps(Estimate& estimate, const std::vector<double>& sorted, double spread,
                               const Evidence& evidence) {
        constexpr double few = 10;
        const double rows = evidence.tally.used;
        const double blur = missing_share(evidence) + evidence.facts.misfit;
        if (blur <= 0) return;
        const double share = evidence.parameter;
        const double inner_share = std::clamp(share, 0.5 / rows, 1 - (0.5 / rows));
        const double rank_error = evidence.level.confidence(inner_share * (1 - inner_share) * blur);
        const double reach = std::max(quantile_of(sorted, share + rank_error) - estimate.value,
                                      estimate.value - quantile_of(sorted, share - rank_error));
        const double noise_in_ranks = evidence.tally.mean_variance() * (1.5 + squared(normal_quantile(inner_share)));
        const double beyond_noise = std::max(0.0, evidence.level.variance(reach) - (noise_in_ranks * blur));
        // A few values say little of those beyond them.
        add_gaps(estimate, std::max(beyond_noise, rows < few ? 2 * spread * blur : 0), evidence);
    }
};

struct TimeAverage : Stored {
    static constexpr std::string_view quality_rule = "as avg, with each value weighted by the time around it";

    Estimate finish(const Evidence& evidence) {
        sort_by_time();
        const auto span = static_cast<double>(points.back().time - points.front().time);
        double mean = points.front().value;
        double squares = 0;
        Steps steps;
        for (size_t i = 0; i < points.size(); ++i) {
            const Duration around = points[std::min(i + 1, points.size() - 1)].time - points[i > 0 ? i - 1 : 0].time;
            const double weight = span > 0 ? static_cast<double>(around) / (2 * span) : 1 / evidence.tally.used;
            mean += weight * (points[i].value - points.front().value);
            squares += weight * weight;
            steps.add(points[i].time, points[i].value);
        }
        // Uneven weights cost nothing where neighbours have the same error anyway.
        const double even = 1 / evidence.tally.used;
        Estimate estimate = weighted_sum(mean, 1, even, evidence);
        estimate.variance +=
            squares > even ? (squares - even) * evidence.tally.mean_variance() * evidence.step_gain : 0;
        estimate.from_gaps = from_gaps(mean, steps, evidence);
        return estimate;
    }

    [[nodiscard]] double from_gaps(double mean, const Steps& steps, const Evidence& evidence) const {
        constexpr double ratio_of_a_jump = 9;
        const WindowFacts& facts = evidence.facts;
        const double speed = steps.squared_speed(evidence);
        const double noise = evidence.tally.mean_variance();
        if (evidence.missing == 0 && !evidence.tally.is_thinned()) return 0;
        const double length_s = to_seconds(facts.span.end - facts.span.start);
        // Where an end is missing, the mean lacks about the value next to it for that long.
        const auto at_end = [&](double missed_s, const Reading& next_to_it) {
            if (evidence.tally.is_thinned()) missed_s = length_s / evidence.tally.used;
            if (missed_s == 0) return 0.0;
            const double offset = std::max(0.0, squared(next_to_it.value - mean) - noise);
            return squared(missed_s / length_s) * (offset + (speed * squared(missed_s))) / 3;
        };
        double variance = at_end(steps.missed_before_s(evidence), points.front()) +
                          at_end(steps.missed_after_s(evidence), points.back());
        for (size_t i = 1; i < points.size(); ++i) {
            const double gap_s = to_seconds(points[i].time - points[i - 1].time);
            const double expected = (2 * noise * evidence.step_gain) + (speed * squared(gap_s));
            const double jump = squared(points[i].value - points[i - 1].value);
            if (jump > ratio_of_a_jump * expected)
                variance +=
                    jump * squared(whole_periods_s(points[i].time - points[i - 1].time - 1, facts) / length_s) / 12;
        }
        return variance;
    }
};

struct Increase : Stored {
    static constexpr std::string_view quality_rule =
        "the errors of the values at both ends and before each reset, and what readings missing at an end put off";

    Estimate finish(const Evidence& evidence) {
        sort_by_time();
        Memory& memory = evidence.memory;
        const Reading before = memory.last_time == min_time ? points.front() : Reading{memory.last_time, memory.last};
        double previous = before.value;
        double total = 0;
        double ends = 2;
        for (const Reading& point : points) {
            const bool was_reset = point.value < previous;
            total += was_reset ? point.value : point.value - previous;
            ends += was_reset ? 1 : 0;
            previous = point.value;
            if (point.time < evidence.facts.next_start)
                std::tie(memory.last_time, memory.last) = std::pair(point.time, point.value);
        }
        Estimate estimate = weighted_sum(total, ends, ends, evidence);
        const Duration covered = points.back().time - before.time;
        const double surplus_s = surplus_seconds(before.time, evidence);
        if (surplus_s == 0) return estimate;
        const double surplus = covered > 0 ? surplus_s / to_seconds(covered) : unknown;
        // What is made up from the rate has the rate's noise too.
        const double noise = estimate.variance * squared(std::max(1.0, 1 - surplus));
        estimate.from_gaps = evidence.level.shifted(noise, total * surplus) - estimate.variance;
        return estimate;
    }

    // By how much the time that the increase covers is longer than it would be with every reading.
    [[nodiscard]] double surplus_seconds(Time since, const Evidence& evidence) const {
        const WindowFacts& facts = evidence.facts;
        if (facts.by_rows) return 0;
        return whole_periods_s(facts.span.start - 1 - since, facts) - whole_periods_s(since - facts.span.start, facts) -
               whole_periods_s(facts.span.end - 1 - points.back().time, facts);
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
        aggregate_of<Increase>({.name = "increase", .stores_values = true, .kernel = Kernel::ends}),
    };
}

}  // namespace decant
