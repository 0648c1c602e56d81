// The aggregates that are made of sums, and so have a state of fixed size.
#include <numbers>

#include "cleaning/aggregates/accumulators.h"
#include "cleaning/aggregates/gaps.h"
#include "cleaning/aggregates/round.h"

namespace decant {
namespace {

// The squared error of a mean whose readings crowd into one end of a window that has a trend.
double squared_lopsidedness(const Moments& moments, const Evidence& evidence) {
    const WindowFacts& facts = evidence.facts;
    if (facts.across_sensors || facts.by_rows || facts.period_ns == 0 || moments.time_squares() == 0) return 0;
    const double off_centre_s =
        moments.mean_time_s(facts.span.start) - (to_seconds(facts.span.end - facts.span.start) / 2);
    const double beyond_phase_s = std::max(0.0, std::abs(off_centre_s) - (facts.period_ns / second / 2));
    const double slope_noise = evidence.tally.mean_variance() * evidence.gain * evidence.tally.weights /
                               (evidence.tally.used * moments.time_squares());
    return evidence.level.variance(beyond_phase_s) * std::max(0.0, squared(moments.slope()) - (4 * slope_noise));
}

struct WithMoments {
    Moments moments;

    [[gnu::always_inline]] void add(const Sample& sample) {
        moments.add(sample.time, sample.measurement.value, sample.measurement.weight);
    }
    void merge(const WithMoments& other) { moments.merge(other.moments); }
    void persist(Archive& archive) { archive(1, moments); }
};

// The ends of a trend are further from its mean than the average value is.
double from_misfit(double spread, const Evidence& evidence) {
    const double misfit = evidence.facts.misfit;
    return misfit > 0 ? ((3 * spread) + (evidence.tally.mean_variance() / 2)) * misfit : 0;
}

// The variance that missing values give to a mean.
double from_missing(const Moments& moments, double spread, const Evidence& evidence) {
    const Blocks blocks = blocks_of(moments, evidence);
    if (evidence.missing == 0) return 0;
    // After SAMPLE, a part of the signal's spread passes for noise.
    const double in_blocks = blocks.of_mean() * (evidence.tally.is_thinned() ? 1 + (0.2 * blocks.hiding()) : 1);
    return (spread * missing_share(evidence)) + std::max(squared_lopsidedness(moments, evidence), in_blocks);
}

struct Average : WithMoments {
    static constexpr std::string_view quality_rule =
        "the mean accuracy; noise shrinks with the number of values, and missing ones add the spread of the signal";

    [[nodiscard]] Estimate finish(const Evidence& evidence) const {
        const Tally& tally = evidence.tally;
        Estimate estimate = weighted_sum(moments.mean(), 1, tally.squares / squared(tally.weights), evidence);
        const double spread = signal_spread(moments, evidence);
        add_gaps(estimate, from_missing(moments, spread, evidence), evidence);
        estimate.from_gaps += from_misfit(spread, evidence);
        return estimate;
    }
};

// How many rows the window had, where SAMPLE's blocks reach over its edges, is known only if they came regularly.
double variance_at_edges(const Evidence& evidence) {
    const WindowFacts& facts = evidence.facts;
    constexpr float memory_in_windows = 32;
    constexpr double rare = 0.003;
    constexpr double for_one_row = 0.3;
    if (facts.misfit == 0) return 0;
    const double at_edges = std::sqrt(facts.misfit) * evidence.tally.weights * facts.stretch;
    if (facts.period_ns == 0) return at_edges;
    Memory& memory = evidence.memory;
    const double lost = evidence.missing / (evidence.missing + std::max(1.0, evidence.tally.present));
    memory.learn_bias(lost, memory_in_windows);
    return memory.bias > rare ? (2 * at_edges * memory.bias * (1 - memory.bias)) + for_one_row : 0;
}

// A WHERE after SAMPLE has judged each block by the one row that was kept.
double variance_of_count(const Evidence& evidence) {
    const Tally& tally = evidence.tally;
    if (!tally.is_thinned() || tally.unwanted == 0) return variance_at_edges(evidence);
    const double block = tally.present / tally.used;
    const double rows = tally.present + tally.unwanted;
    const double wanted = (tally.present + block) / (rows + (2 * block));
    return variance_at_edges(evidence) + ((block - 1) * rows * wanted * (1 - wanted));
}

struct Sum : WithMoments {
    static constexpr std::string_view quality_rule =
        "accuracies and variances add; it makes up for SAMPLE, and its bar reaches over missing values";
    double total = 0;

    void add(const Sample& sample) {
        WithMoments::add(sample);
        total += sample.measurement.weight * sample.measurement.value;
    }
    void merge(const Sum& other) {
        WithMoments::merge(other);
        total += other.total;
    }

    [[nodiscard]] Estimate finish(const Evidence& evidence) const {
        const double stretch = evidence.facts.stretch;
        const double rows = stretch * evidence.tally.weights;
        Estimate estimate = weighted_sum(stretch * total, rows, squared(stretch) * evidence.tally.squares, evidence);
        const double spread = signal_spread(moments, evidence);
        estimate.from_gaps =
            (squared(rows) * from_misfit(spread, evidence)) + (squared(moments.mean()) * variance_of_count(evidence));
        const double of_mean = from_missing(moments, spread, evidence);
        if (evidence.missing == 0) return estimate;
        // The whole sum is the true mean times all the rows. This one falls short of it the same way each time.
        const double growth = 1 + (evidence.missing / evidence.tally.present);
        const double random =
            ((estimate.variance + estimate.from_gaps) * squared(growth)) + (squared(rows * growth) * of_mean);
        const double shortfall = (std::abs(estimate.value) + estimate.accuracy) * (growth - 1);
        estimate.lasting =
            squared((std::sqrt(estimate.lasting) * growth) + std::sqrt(evidence.level.lasting(random, shortfall)));
        estimate.from_gaps =
            evidence.level.shifted(random, shortfall) - evidence.level.lasting(random, shortfall) - estimate.variance;
        return estimate;
    }
    void persist(Archive& archive) { archive(1, moments, 2, total); }
};

struct Count {
    static constexpr std::string_view quality_rule = "exact for the rows that came";

    static void add(const Sample& /*sample*/) {}
    static void merge(const Count& /*other*/) {}
    static Estimate finish(const Evidence& evidence) {
        return {.value = std::round(evidence.facts.stretch * evidence.tally.weights),
                .from_gaps = variance_of_count(evidence)};
    }
    void persist(Archive& /*archive*/) {}
};

struct Deviation : WithMoments {
    static constexpr std::string_view quality_rule = "wide enough for the spread that noise alone adds to the values";

    [[nodiscard]] Estimate finish(const Evidence& evidence) const {
        const Tally& tally = evidence.tally;
        const double spread = signal_spread(moments, evidence);
        const Blocks blocks = blocks_of(moments, evidence);
        if (tally.used < 2) return {};
        const double rows = tally.used;
        const double seen = std::sqrt(moments.value_squares() / tally.weights * rows / (rows - 1));
        // Errors that are alike spread less, but by how much is known only roughly.
        const double apart = std::max(0.0, rows - evidence.gain) / (rows - 1);
        const double noise = tally.mean_variance() * (evidence.gain > 1 ? std::min(1.0, 2 * apart) : apart);
        const double wobble = noise * std::max(1.0, std::min(evidence.gain, rows - 1)) / (rows - 1);
        const double least_seen = std::max(0.0, seen - evidence.level.confidence(wobble));
        const double least_true = std::sqrt(std::max(0.0, squared(least_seen) - noise));
        const double bias = evidence.level.lasting(wobble, std::sqrt(squared(least_true) + noise) - least_true);
        const double variance =
            std::max(wobble * (least_true > 0 ? 1 : 0.5), evidence.level.variance(seen - least_true) - bias);
        const double lasting = bias + squared(tally.lasting / tally.weights);
        Estimate estimate{seen, tally.accuracy / tally.weights * std::sqrt(rows / (rows - 1)), variance, lasting};
        if (evidence.missing > 0)
            add_gaps(estimate,
                     (spread * missing_share(evidence) * rows / (rows - 1) / 2) + (blocks.hiding() * blocks.of_mean()),
                     evidence);
        estimate.from_gaps += from_misfit(spread, evidence);
        return estimate;
    }
};

struct Slope {
    static constexpr std::string_view quality_rule =
        "a constant offset cancels and a gain error scales it; noise shrinks with the spread of the times";
    Moments values;
    Moments accuracies;
    Moments biases;
    Moments noises;  // Moments of the times alone, weighted by the variances.

    void add(const Sample& sample) {
        const Measurement& measurement = sample.measurement;
        values.add(sample.time, measurement.value);
        accuracies.add(sample.time, measurement.accuracy);
        biases.add(sample.time, std::sqrt(measurement.lasting));
        if (measurement.variance != unknown) noises.add(sample.time, 0, measurement.variance);
    }

    void merge(const Slope& other) {
        for (const auto part : {&Slope::values, &Slope::accuracies, &Slope::biases, &Slope::noises})
            (this->*part).merge(other.*part);
    }

    [[nodiscard]] Estimate finish(const Evidence& evidence) const {
        const Tally& tally = evidence.tally;
        const double time_squares = values.time_squares();
        if (time_squares == 0) return {};
        const bool settled = tally.young_squares == 0 && tally.variance != unknown;
        const double noise = settled ? noises.time_squares_about(values) / time_squares : tally.mean_variance();
        // A bias that stays cancels. But it may change with the signal, by about a quarter.
        const double from_bias = squared(biases.slope()) + (squared(biases.mean() / 4) * tally.used / time_squares);
        // An error within a band may be low at one end of the window and high at the other.
        const double tilt = evidence.accuracy_wanders ? accuracies.mean() * std::sqrt(tally.used / time_squares) : 0;
        return {values.slope(), std::abs(accuracies.slope()) + tilt, noise * evidence.gain / time_squares, from_bias,
                from_gaps(evidence)};
    }

    // On a straight line, no value is missed.
    [[nodiscard]] double from_gaps(const Evidence& evidence) const {
        const double rows = evidence.tally.used;
        const double time_squares = values.time_squares();
        const MeanSquare own = bend_of(values, evidence);
        evidence.memory.signal.learn(own);
        const double bend = std::max(evidence.memory.signal.pooled(), own.clear_excess());
        const double lost = evidence.missing / (evidence.tally.present + evidence.missing);
        // The ends of a curve are furthest from its line, and have the most say in the slope.
        // That matters less in a long window, which has room for many curves.
        const double singly = (rows < 200 ? 3 : 1.8) * bend * (lost + (rows * evidence.facts.misfit));
        // What a block hides tilts the line of the whole window. It does so most where a parabola lacks one end.
        const double whole_squares = squared(to_seconds(evidence.facts.span.end - evidence.facts.span.start)) / 12;
        const Blocks blocks = blocks_of(values, own, evidence);
        const double leverage =
            std::lerp(0.9, 8.0, blocks.hiding() * std::max(squared(blocks.hiding()), blocks.at_end()));
        const double in_blocks = leverage * blocks.of_mean() * std::sqrt(1 - lost);
        return std::max(
            {singly / time_squares, in_blocks > 0 ? in_blocks / whole_squares : 0, from_turning(lost, evidence)});
    }

    // A curve that is too slight for one window shows in how the slope changes from each to the next.
    [[nodiscard]] double from_turning(double lost, const Evidence& evidence) const {
        constexpr float memory_in_windows = 32;
        constexpr double largest_ratio = 4;
        constexpr double little = 0.3;
        const WindowFacts& facts = evidence.facts;
        if (facts.across_sensors || facts.by_rows) return 0;
        Memory& memory = evidence.memory;
        const double length_s = to_seconds(facts.span.end - facts.span.start);
        const double noise = 2 * evidence.tally.mean_variance() * evidence.gain / values.time_squares();
        // Sliding windows are compared only once they have parted.
        if (lost < little && facts.span.start >= memory.last_time && std::isfinite(noise + values.slope())) {
            if (memory.last_time != min_time &&
                facts.span.start - memory.last_time < facts.span.end - facts.span.start) {
                const double change = std::min(squared(values.slope() - memory.last),
                                               largest_ratio * (noise + std::max<double>(0, memory.bias)));
                memory.learn_bias(change - noise, memory_in_windows);
            }
            memory.last = values.slope();
            memory.last_time = facts.span.end;
        }
        if (evidence.missing == 0) return 0;
        return std::max<double>(0, memory.bias) * squared((values.mean_time_s(facts.span.start) / length_s) - 0.5);
    }
    void persist(Archive& archive) { archive(1, values, 2, accuracies, 3, biases, 4, noises); }
};

// Follows the direction from each reading to the next, through any number of turns.
struct TurningRate : Slope {
    double first = null_real;
    double last = null_real;

    void add(Sample sample) {
        double& angle = sample.measurement.value;
        if (is_null(first)) first = last = angle;
        last = angle = last + turn_between(last, angle);
        Slope::add(sample);
    }
    void merge(TurningRate later) {
        if (is_null(later.first)) return;
        if (is_null(first)) first = last = later.first;
        const double turns = last + turn_between(last, later.first) - later.first;
        later.values.raise(turns);
        last = later.last + turns;
        Slope::merge(later);
    }
    void persist(Archive& archive) { archive(1, static_cast<Slope&>(*this), 2, first, 3, last); }
};

struct CircularAverage {
    static constexpr std::string_view quality_rule = "as avg, and wider the more the directions cancel";
    static constexpr double radians_per_degree = std::numbers::pi / 180;
    double east = 0;
    double north = 0;
    double weights = 0;
    double squared_weights = 0;
    Moments times{};

    void add(const Sample& sample) {
        times.add(sample.time, 0);
        const double angle = std::remainder(sample.measurement.value, 360) * radians_per_degree;
        const double weight = sample.second * sample.measurement.weight;
        merge({weight * std::sin(angle), weight * std::cos(angle), weight, weight * weight});
    }

    void merge(const CircularAverage& other) {
        east += other.east;
        north += other.north;
        weights += other.weights;
        squared_weights += other.squared_weights;
        times.merge(other.times);
    }

    [[nodiscard]] Estimate finish(const Evidence& evidence) const {
        constexpr double rounding = 1e10;
        const double length = std::hypot(east, north);
        if (length * rounding <= weights) return {};
        // Rounded, so that due north is 0 and never 359.99999999999994.
        const double degrees = std::round(std::atan2(east, north) / radians_per_degree * rounding) / rounding;
        Estimate estimate = weighted_sum(degrees < 0 ? degrees + 360 : degrees, weights / length,
                                         squared_weights / squared(length), evidence);

        // Two points that are as far apart as the directions are spread.
        const double deviation = std::sqrt(std::max(0.0, -2 * std::log(length / weights))) / radians_per_degree;
        const double last = evidence.memory.last;
        const double centre = is_null(last) ? degrees : last + std::remainder(degrees - last, 360);
        Moments turned;
        for (const double side : {-deviation, deviation}) turned.add(0, centre + side, evidence.tally.weights / 2);
        const double spread = signal_spread(turned, evidence) * squared(weights / length);
        const Blocks blocks = blocks_of(times, spread_of(turned, evidence), evidence);
        if (evidence.missing > 0)
            add_gaps(estimate, (spread * missing_share(evidence)) + (blocks.of_mean() * squared(weights / length)),
                     evidence);
        estimate.from_gaps += from_misfit(spread, evidence);
        return estimate;
    }
    void persist(Archive& archive) { archive(1, east, 2, north, 3, weights, 4, squared_weights, 5, times); }
};

}  // namespace

std::vector<AggregateKind> sums_and_means() {
    using enum Lineage::Kind;
    return {
        aggregate_of<Average>({.name = "avg", .within_sensor = "avg", .lineage = mean}),
        aggregate_of<Sum>({.name = "sum", .keeps_integers = true, .within_sensor = "avg", .lineage = sum}),
        aggregate_of<Count>({.name = "count", .counts = true, .within_sensor = "count"}),
        aggregate_of<Deviation>({.name = "stddev", .biased = true, .within_sensor = "avg"}),
        aggregate_of<Slope>({.name = "slope", .lineage = slope, .kernel = Kernel::ramp}),
        aggregate_of<CircularAverage>({.name = "circular_avg",
                                       .second = AggregateKind::Second::optional_weight,
                                       .is_circular = true,
                                       .within_sensor = "circular_avg",
                                       .lineage = mean}),
        aggregate_of<CircularAverage>(
            {.name = "avg", .signal = SignalKind::angle, .is_circular = true, .within_sensor = "avg", .lineage = mean}),
        aggregate_of<Round<Deviation>>(
            {.name = "stddev", .signal = SignalKind::angle, .biased = true, .within_sensor = "avg"}),
        aggregate_of<TurningRate>(
            {.name = "slope", .signal = SignalKind::angle, .lineage = slope, .kernel = Kernel::ramp}),
    };
}

}  // namespace decant
