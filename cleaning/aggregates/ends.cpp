// The aggregates that pick one of the values: the least, the greatest, the first and the last.
#include <numeric>

#include "cleaning/aggregates/accumulators.h"
#include "cleaning/aggregates/gaps.h"
#include "cleaning/aggregates/round.h"

namespace decant {
namespace {

template <int Sign>
struct Extreme {
    static constexpr std::string_view quality_rule =
        "the widest accuracy; an interval wide enough to hold for all the values at once; no bound after SAMPLE";
    double best = -unknown;
    double accuracy = 0;
    double variance = 0;
    double lasting = 0;
    Steps steps{};
    Moments moments{};
    // The values on both sides of the best, where the window has them.
    double before = null_real;
    double after = null_real;
    bool is_long_tailed = false;

    void add(const Sample& sample) {
        const Measurement& own = sample.measurement;
        take_widest({.best = Sign * own.value,
                     .accuracy = own.accuracy,
                     .variance = own.is_young() ? 0 : own.variance,
                     .lasting = own.lasting,
                     .is_long_tailed = own.basis == Basis::long_tailed},
                    own.value);
        steps.add(sample.time, own.value);
        moments.add(sample.time, own.value);
    }

    void merge(const Extreme& other) {
        if (other.best == -unknown) return;
        take_widest(other, other.steps.first());
        steps.merge(other.steps);
        moments.merge(other.moments);
    }

    void take_widest(const Extreme& other, double its_first) {
        if (other.best > best) {
            before = is_null(other.before) ? steps.last() : other.before;
            after = other.after;
        } else if (is_null(after)) {
            after = its_first;
        }
        is_long_tailed = is_long_tailed || other.is_long_tailed;
        for (const auto part : {&Extreme::best, &Extreme::accuracy, &Extreme::variance, &Extreme::lasting})
            this->*part = std::max(this->*part, other.*part);
    }

    [[nodiscard]] Estimate finish(const Evidence& evidence) const {
        const Tally& tally = evidence.tally;
        if (tally.is_thinned()) return {Sign * best, accuracy, unknown};
        const double noise = std::max(variance, tally.mean_variance());
        // The greatest of several errors is mostly above 0, so what the interval grows by does not average out.
        const double bias = tally.used > 1 && noise != unknown ? widest_variance(noise, evidence) - noise : 0;
        Estimate estimate{Sign * best, accuracy, noise, std::pow(std::sqrt(bias) + std::sqrt(lasting), 2)};
        estimate.is_long_tailed = is_long_tailed;
        const double missed = from_missing(evidence);
        // A missed extreme always lies beyond the one seen, so part of that error does not average out.
        if (missed > 0) estimate.lasting += missed / 4;
        add_gaps(estimate, missed, evidence);
        return estimate;
    }

    [[nodiscard]] double widest_variance(double noise, const Evidence& evidence) const {
        const Level& level = evidence.level;
        const double normal = noise * level.simultaneous_factor(evidence.tally.used);
        if (!is_long_tailed || (is_null(before) && is_null(after))) return normal;
        // Whatever the noise is like, the true extreme is no less than the truth beside the best value.
        const double beside = std::midpoint(is_null(before) ? after : before, is_null(after) ? before : after);
        double bar = best - (Sign * beside) + level.confidence(noise);
        // Other sensors may truly be far off, so there an exponential tail sets a limit.
        if (evidence.facts.across_sensors)
            bar = std::min(bar, std::sqrt(noise) * std::log(evidence.tally.used / (1 - level.probability())));
        return std::max(normal, level.variance(bar));
    }

    [[nodiscard]] double from_missing(const Evidence& evidence) const {
        if (evidence.facts.across_sensors) {
            const double spread = signal_spread(moments, evidence);
            return evidence.missing > 0 ? 2 * spread * evidence.missing / (evidence.tally.used + evidence.missing) : 0;
        }
        const double speed = steps.squared_speed(evidence);
        const double inside_s = evidence.missing > 0 ? evidence.facts.period_ns / second / 2 : 0;
        const double missed_s = std::max({steps.missed_before_s(evidence), steps.missed_after_s(evidence), inside_s});
        return std::max(over(speed, missed_s, evidence) / 2, blocks_of(moments, evidence).of_extreme() / 1.5);
    }
    void persist(Archive& archive) {
        archive(1, best, 2, accuracy, 3, variance, 4, lasting, 5, steps, 6, moments, 7, before, 8, after, 9,
                is_long_tailed);
    }
};

template <bool Last>
struct End {
    static constexpr std::string_view quality_rule =
        "the errors of that one value, and how far the signal moves in the readings that are missing at that end";
    Sample chosen;
    Steps steps;
    Moments moments;

    void add(const Sample& sample) {
        moments.add(sample.time, sample.measurement.value);
        choose(sample);
        steps.add(sample.time, sample.measurement.value);
    }

    void merge(const End& other) {
        if (!is_null(other.chosen.measurement.value)) choose(other.chosen);
        steps.merge(other.steps);
        moments.merge(other.moments);
    }

    void choose(const Sample& sample) {
        if (is_null(chosen.measurement.value) || (Last ? sample.time >= chosen.time : sample.time < chosen.time))
            chosen = sample;
    }

    [[nodiscard]] Estimate finish(const Evidence& evidence) const {
        const Measurement& own = chosen.measurement;
        const double noise = own.is_young() ? evidence.tally.mean_variance() : own.variance;
        const double missed_s = Last ? steps.missed_after_s(evidence) : steps.missed_before_s(evidence);
        // The row at the end of a block is as far from the block's mean as the one that SAMPLE kept.
        const double from_sampling = evidence.tally.is_thinned() ? 2 * noise : 0;
        const Blocks blocks = blocks_of(moments, evidence);
        const double in_block =
            std::min((Last ? blocks.of_last() : blocks.of_first()) * swings(evidence), blocks.of_change(1));
        const double from_missing = std::max(over(steps.squared_speed(evidence), missed_s, evidence), in_block);
        return {
            own.value, own.accuracy, noise, own.lasting, from_sampling + from_missing, own.basis == Basis::long_tailed};
    }

    // A long window has room for several swings of a signal that is no trend.
    [[nodiscard]] double swings(const Evidence& evidence) const {
        constexpr double rows_in_a_swing = 200;
        const double more = (evidence.tally.used / rows_in_a_swing) - 1;
        if (more <= 0 || !(moments.variance() > 0)) return 1;
        return 1 + (more * bend_of(moments, evidence).seen / moments.variance());
    }
    void persist(Archive& archive) { archive(1, chosen, 2, steps, 3, moments); }
};

// `first` and `last` of values that carry no quality.
class PlainEnd final : public Accumulators {
public:
    explicit PlainEnd(const AggregateSpec& spec) : field_(spec.plain_field), last_(spec.parameter == 1) {}

    void reset(uint32_t slot) override {
        if (slot == states_.size()) states_.emplace_back();
        states_[slot] = {};
    }

    void add(const Batch& batch, size_t first_row, std::span<const uint32_t> slots) override {
        const Column& column = batch.columns[field_];
        for (size_t i = 0, row = first_row; i < slots.size(); ++i, ++row)
            if (slots[i] != no_slot && batch.kept(row) && !column.null_at(row) &&
                beats(batch.times[row], states_[slots[i]]))
                states_[slots[i]] = {batch.times[row], column.value(row)};
    }

    void finish(std::span<const uint32_t> slots, const WindowFacts& /*facts*/, Outcome& outcome) override {
        State chosen;
        for (const uint32_t slot : slots)
            if (states_[slot].time != min_time && beats(states_[slot].time, chosen)) chosen = states_[slot];
        outcome = {{chosen.value, {}, {}}, chosen.time != min_time, !slots.empty()};
    }

    Memory& memory_of(SensorId /*owner*/) override { return no_memory_; }
    void forget(SensorId /*owner*/, std::string_view /*key*/) override {}
    void persist(Archive& archive) override {
        archive.framed({"plain_end"}, [&] { archive(1, states_); });
    }

private:
    struct State {
        Time time = min_time;
        Value value;

        void persist(Archive& archive) { archive(1, time, 2, value); }
    };

    [[nodiscard]] bool beats(Time time, const State& chosen) const {
        return chosen.time == min_time || (last_ ? time >= chosen.time : time < chosen.time);
    }

    size_t field_;
    bool last_;
    Memory no_memory_;
    std::vector<State> states_;
};

}  // namespace

std::vector<AggregateKind> extremes_and_ends() {
    std::vector kinds{
        aggregate_of<Extreme<-1>>({.name = "min", .biased = true}),
        aggregate_of<Extreme<1>>({.name = "max", .biased = true}),
        aggregate_of<End<false>>({.name = "first", .kernel = Kernel::pick}),
        aggregate_of<End<true>>({.name = "last", .parameter = 1, .kernel = Kernel::pick}),
        aggregate_of<Round<End<false>>>({.name = "first", .signal = SignalKind::angle, .kernel = Kernel::pick}),
        aggregate_of<Round<End<true>>>(
            {.name = "last", .signal = SignalKind::angle, .parameter = 1, .kernel = Kernel::pick}),
    };
    for (AggregateKind& kind : kinds) {
        kind.keeps_integers = true;
        kind.within_sensor = kind.name;
        kind.lineage = Lineage::Kind::pick;
    }
    return kinds;
}

std::unique_ptr<Accumulators> make_plain_end(const AggregateSpec& spec) {
    return std::make_unique<PlainEnd>(spec);
}

}  // namespace decant
