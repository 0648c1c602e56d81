// The aggregates that need all the values of a window, in order. docs/quality.md explains each rule.
#include <algorithm>

#include "cleaning/aggregates/accumulators.h"

namespace decant {
namespace {

struct Stored {
    struct Point {
        Time time;
        double value;
    };
    std::vector<Point> points;

    void add(const Sample& sample) { points.push_back({sample.time, sample.measurement.value}); }
    void merge(const Stored& other) { points.insert(points.end(), other.points.begin(), other.points.end()); }
    void persist(Archive& archive) { archive(points); }
};

struct Quantile : Stored {
    static constexpr std::string_view quality_rule =
        "the mean accuracy; noise shrinks with the number of values near it, and missing ones blur its rank";

    Estimate finish(const Evidence& evidence) {
        std::ranges::sort(points, {}, &Point::value);
        const Tally& tally = evidence.tally;
        const double share = evidence.parameter;
        const double value = at(share);
        const double noise = tally.mean_variance();
        const double deviation = std::sqrt(noise);
        const auto near = static_cast<double>(std::ranges::count_if(
            points, [&](const Point& point) { return std::abs(point.value - value) <= 2 * deviation; }));

        // With few values, the quantile of their noise cannot lie further out than their extremes do.
        const double inner_share = std::clamp(share, 0.5 / tally.used, 1 - (0.5 / tally.used));
        const double score = normal_quantile(inner_share);
        const double inefficiency = inner_share * (1 - inner_share) / std::pow(normal_density(score), 2);
        const double of_mean = weighted_sum(value, 1, 1 / std::max(near, 1.0), evidence).variance;
        const double from_noise =
            tally.used <= 2 ? std::max(of_mean, noise * share_of_ends(share)) : inefficiency * of_mean;
        const double rank_error = evidence.level.confidence(inner_share * (1 - inner_share) *
                                                            ((1 / tally.used) - (1 / (tally.used + evidence.missing))));
        const double from_gaps = std::max(at(share + rank_error) - value, value - at(share - rank_error));
        const double bar = std::hypot(evidence.level.confidence(from_noise), from_gaps) + (std::abs(score) * deviation);
        const double variance = evidence.level.variance(bar);
        return {value, tally.accuracy / tally.used, variance, share == 0.5 ? variance : unknown};
    }

    // Linear between the two nearest ranks, as numpy and R do by default.
    [[nodiscard]] double at(double share) const {
        const double rank = std::clamp(share, 0.0, 1.0) * static_cast<double>(points.size() - 1);
        const auto below = static_cast<size_t>(rank);
        return std::lerp(points[below].value, points[std::min(below + 1, points.size() - 1)].value,
                         rank - std::floor(rank));
    }
    static double share_of_ends(double share) { return (share * share) + ((1 - share) * (1 - share)); }
};

struct TimeAverage : Stored {
    static constexpr std::string_view quality_rule = "as avg, with each value weighted by the time around it";

    Estimate finish(const Evidence& evidence) {
        std::ranges::stable_sort(points, {}, &Point::time);
        const auto span = static_cast<double>(points.back().time - points.front().time);
        double mean = 0;
        double squares = 0;
        for (size_t i = 0; i < points.size(); ++i) {
            const Duration around = points[std::min(i + 1, points.size() - 1)].time - points[i > 0 ? i - 1 : 0].time;
            const double weight = span > 0 ? static_cast<double>(around) / (2 * span) : 1 / evidence.tally.used;
            mean += weight * (points[i].value - points.front().value);
            squares += weight * weight;
        }
        return weighted_sum(points.front().value + mean, 1, squares, evidence);
    }
};

struct Increase : Stored {
    static constexpr std::string_view quality_rule = "the errors of the values at both ends, and before each reset";

    Estimate finish(const Evidence& evidence) {
        std::ranges::stable_sort(points, {}, &Point::time);
        double previous = is_null(evidence.memory.last) ? points.front().value : evidence.memory.last;
        double total = 0;
        double ends = 2;
        for (const Point& point : points) {
            const bool was_reset = point.value < previous;
            total += was_reset ? point.value : point.value - previous;
            ends += was_reset ? 1 : 0;
            previous = point.value;
            if (point.time < evidence.facts.next_start) evidence.memory.last = point.value;
        }
        return weighted_sum(total, ends, ends, evidence);
    }
};

}  // namespace

std::vector<AggregateKind> stored_aggregates() {
    return {
        aggregate_of<Quantile>({.name = "median", .parameter = 0.5, .stores_values = true, .within_sensor = "median"}),
        aggregate_of<Quantile>({.name = "quantile",
                                .second = AggregateKind::Second::share,
                                .stores_values = true,
                                .within_sensor = "median"}),
        aggregate_of<TimeAverage>({.name = "time_avg", .stores_values = true}),
        aggregate_of<Increase>({.name = "increase", .stores_values = true}),
    };
}

}  // namespace decant
