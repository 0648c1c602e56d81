// The aggregates whose state has a fixed size, however long the window. docs/quality.md explains each rule.
#include <numbers>

#include "cleaning/aggregates/accumulators.h"
#include "cleaning/kernels/moments.h"

namespace decant {
namespace {

// The variance of the true values in a window, averaged over recent windows: one window alone says too little.
double pooled_spread(const Moments& moments, const Evidence& evidence) {
    constexpr double memory_in_freedom = 100;
    Memory& memory = evidence.memory;
    const Tally& tally = evidence.tally;
    const double noise = tally.mean_variance() == unknown ? 0 : tally.mean_variance();
    double freedom = tally.used - 1;
    double squares = moments.value_squares();
    if (freedom == 0 && !is_null(memory.last) && (evidence.missing > 0 || memory.spread_weight > 0)) {
        freedom = memory.spread_weight > 0 && evidence.facts.across_sensors ? 0 : 1;
        squares = std::pow(moments.mean() - memory.last, 2) / 2;
    }
    memory.last = moments.mean();
    if (freedom > 0 && std::isfinite(squares)) {
        memory.spread_weight = std::min(memory.spread_weight, memory_in_freedom) + freedom;
        memory.spread += ((squares / freedom) - noise - memory.spread) * freedom / memory.spread_weight;
    }
    return memory.spread_weight > 0 ? std::max(0.0, memory.spread) : unknown;
}

// The squared error of a mean whose readings crowd into one end of a window that has a trend.
double squared_lopsidedness(const Moments& moments, const Evidence& evidence) {
    const WindowFacts& facts = evidence.facts;
    if (facts.across_sensors || facts.period_ns == 0 || moments.time_squares() == 0) return 0;
    const double off_centre_s =
        moments.mean_time_s(facts.span.start) - (to_seconds(facts.span.end - facts.span.start) / 2);
    const double beyond_phase_s = std::max(0.0, std::abs(off_centre_s) - (facts.period_ns / second / 2));
    const double slope_noise = evidence.tally.mean_variance() / moments.time_squares();
    const double real_slope_squared = std::max(0.0, std::pow(moments.slope(), 2) - (4 * slope_noise));
    return evidence.level.variance(beyond_phase_s) * real_slope_squared;
}

struct Average {
    static constexpr std::string_view quality_rule =
        "the mean accuracy; noise shrinks with the number of values, and missing ones add the spread of the others";
    Moments moments;

    void add(const Sample& sample) { moments.add(sample.time, sample.measurement.value); }
    void merge(const Average& other) { moments.merge(other.moments); }
    [[nodiscard]] Estimate finish(const Evidence& evidence) const {
        const double used = evidence.tally.used;
        Estimate estimate = weighted_sum(moments.mean(), 1, 1 / used, evidence);
        const double spread = pooled_spread(moments, evidence);
        if (evidence.missing == 0) return estimate;
        const double from_gaps =
            (spread * ((1 / used) - (1 / (used + evidence.missing)))) + squared_lopsidedness(moments, evidence);
        estimate.variance += from_gaps;
        // The sensor that is missing now will most likely be missing from the next window too.
        estimate.long_run += evidence.facts.across_sensors && from_gaps > 0 ? unknown : from_gaps;
        return estimate;
    }
};

struct Sum {
    static constexpr std::string_view quality_rule = "accuracies and variances add; missing values are not made up for";
    double total = 0;

    void add(const Sample& sample) { total += sample.measurement.value; }
    void merge(const Sum& other) { total += other.total; }
    [[nodiscard]] Estimate finish(const Evidence& evidence) const {
        return weighted_sum(total, evidence.tally.used, evidence.tally.used, evidence);
    }
};

struct Count {
    static constexpr std::string_view quality_rule = "exact for the rows that came";
    static constexpr bool defined_when_empty = true;
    uint64_t rows = 0;

    void add(const Sample& /*sample*/) { ++rows; }
    void merge(const Count& other) { rows += other.rows; }
    [[nodiscard]] Estimate finish(const Evidence& /*evidence*/) const { return {static_cast<double>(rows)}; }
};

template <int Sign>
struct Extreme {
    static constexpr std::string_view quality_rule =
        "the widest accuracy; an interval wide enough to hold for all the values at once";
    double best = -unknown;
    double accuracy = 0;
    double variance = 0;

    void add(const Sample& sample) {
        merge({Sign * sample.measurement.value, sample.measurement.accuracy, sample.measurement.variance});
    }
    void merge(const Extreme& other) {
        best = std::max(best, other.best);
        accuracy = std::max(accuracy, other.accuracy);
        variance = std::max(variance, other.variance);
    }
    [[nodiscard]] Estimate finish(const Evidence& evidence) const {
        const double widest = evidence.learning_noise ? evidence.tally.mean_variance() : variance;
        return {Sign * best, accuracy, widest * evidence.level.simultaneous_factor(evidence.tally.used), unknown};
    }
};

template <bool Last>
struct End {
    static constexpr std::string_view quality_rule = "the errors of that one value";
    Sample chosen;

    void add(const Sample& sample) {
        if (is_null(chosen.measurement.value) || (Last ? sample.time >= chosen.time : sample.time < chosen.time))
            chosen = sample;
    }
    void merge(const End& other) {
        if (!is_null(other.chosen.measurement.value)) add(other.chosen);
    }
    [[nodiscard]] Estimate finish(const Evidence& evidence) const {
        const Measurement& own = chosen.measurement;
        if (!evidence.learning_noise) return {own.value, own.accuracy, own.variance, own.long_run};
        return {own.value, own.accuracy, evidence.tally.mean_variance(), evidence.tally.mean_variance()};
    }
};

struct Deviation {
    static constexpr std::string_view quality_rule = "wide enough for the spread that noise alone adds to the values";
    Moments moments;

    void add(const Sample& sample) { moments.add(sample.time, sample.measurement.value); }
    void merge(const Deviation& other) { moments.merge(other.moments); }
    [[nodiscard]] Estimate finish(const Evidence& evidence) const {
        const Tally& tally = evidence.tally;
        if (tally.used < 2) return {};
        const double seen = std::sqrt(moments.value_squares() / (tally.used - 1));
        const double noise = tally.mean_variance();
        const double wobble = evidence.level.confidence(std::min(tally.mean_long_run() / (tally.used - 1), 2 * noise));
        const double lowest = std::sqrt(std::max(0.0, std::pow(std::max(0.0, seen - wobble), 2) - noise));
        const double accuracy = tally.accuracy / std::sqrt(tally.used * (tally.used - 1));
        return {seen, accuracy, evidence.level.variance(std::max(seen - lowest, wobble)), unknown};
    }
};

struct Slope {
    static constexpr std::string_view quality_rule =
        "a constant offset cancels and a gain error scales it; noise shrinks with the spread of the times";
    Moments values;
    Moments accuracies;

    void add(const Sample& sample) {
        values.add(sample.time, sample.measurement.value);
        accuracies.add(sample.time, sample.measurement.accuracy);
    }
    void merge(const Slope& other) {
        values.merge(other.values);
        accuracies.merge(other.accuracies);
    }
    [[nodiscard]] Estimate finish(const Evidence& evidence) const {
        const double time_squares = values.time_squares();
        if (time_squares == 0) return {};
        Estimate estimate =
            weighted_sum(values.slope(), std::sqrt(evidence.tally.used / time_squares), 1 / time_squares, evidence);
        estimate.accuracy = std::abs(accuracies.slope());
        return estimate;
    }
};

struct CircularAverage {
    static constexpr std::string_view quality_rule = "as avg, and wider the more the directions cancel";
    static constexpr double radians_per_degree = std::numbers::pi / 180;
    double east = 0;
    double north = 0;
    double weights = 0;
    double squared_weights = 0;

    void add(const Sample& sample) {
        const double angle = std::remainder(sample.measurement.value, 360) * radians_per_degree;
        const double weight = sample.weight;
        merge({weight * std::sin(angle), weight * std::cos(angle), weight, weight * weight});
    }
    void merge(const CircularAverage& other) {
        east += other.east;
        north += other.north;
        weights += other.weights;
        squared_weights += other.squared_weights;
    }
    [[nodiscard]] Estimate finish(const Evidence& evidence) const {
        constexpr double rounding = 1e10;
        const double length = std::hypot(east, north);
        if (length * rounding <= weights) return {};
        // Rounded, so that due north is 0 and never 359.99999999999994.
        const double degrees = std::round(std::atan2(east, north) / radians_per_degree * rounding) / rounding;
        return weighted_sum(degrees < 0 ? degrees + 360 : degrees, weights / length,
                            squared_weights / (length * length), evidence);
    }
};

}  // namespace

std::vector<AggregateKind> running_aggregates() {
    return {
        aggregate_of<Average>({.name = "avg", .within_sensor = "avg"}),
        aggregate_of<Sum>({.name = "sum", .within_sensor = "avg"}),
        aggregate_of<Count>({.name = "count", .within_sensor = "count"}),
        aggregate_of<Extreme<-1>>({.name = "min", .within_sensor = "min"}),
        aggregate_of<Extreme<1>>({.name = "max", .within_sensor = "max"}),
        aggregate_of<End<false>>({.name = "first", .within_sensor = "first"}),
        aggregate_of<End<true>>({.name = "last", .within_sensor = "last"}),
        aggregate_of<Deviation>({.name = "stddev", .within_sensor = "avg"}),
        aggregate_of<Slope>({.name = "slope"}),
        aggregate_of<CircularAverage>({.name = "circular_avg",
                                       .second = AggregateKind::Second::optional_weight,
                                       .within_sensor = "circular_avg"}),
    };
}

}  // namespace decant
