// The aggregates that pick one of the values: the least, the greatest, the first and the last.
#include "cleaning/aggregates/accumulators.h"
#include "cleaning/aggregates/gaps.h"

namespace decant {
namespace {

double over(double squared_speed, double seconds) {
    return seconds > 0 ? squared_speed * seconds * seconds : 0;
}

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

    void add(const Sample& sample) {
        const Measurement& own = sample.measurement;
        take_widest({Sign * own.value, own.accuracy, own.is_young() ? 0 : own.variance, own.lasting});
        steps.add(sample.time, own.value);
        moments.add(sample.time, own.value);
    }

    void merge(const Extreme& other) {
        take_widest(other);
        steps.merge(other.steps);
        moments.merge(other.moments);
    }

    void take_widest(const Extreme& other) {
        for (const auto part : {&Extreme::best, &Extreme::accuracy, &Extreme::variance, &Extreme::lasting})
            this->*part = std::max(this->*part, other.*part);
    }

    [[nodiscard]] Estimate finish(const Evidence& evidence) const {
        const Tally& tally = evidence.tally;
        if (tally.is_thinned()) return {Sign * best, accuracy, unknown};
        const double noise = std::max(variance, tally.mean_variance());
        // The greatest of several errors is mostly above 0, so what the interval grows by does not average out.
        const double bias = tally.used > 1 ? noise * (evidence.level.simultaneous_factor(tally.used) - 1) : 0;
        Estimate estimate{Sign * best, accuracy, noise, std::pow(std::sqrt(bias) + std::sqrt(lasting), 2)};
        const double missed = from_missing(evidence);
        // A missed extreme always lies beyond the one seen, so part of that error does not average out.
        if (missed > 0) estimate.lasting += missed / 4;
        add_gaps(estimate, missed, evidence);
        return estimate;
    }

    [[nodiscard]] double from_missing(const Evidence& evidence) const {
        if (evidence.facts.across_sensors) {
            const double spread = signal_spread(moments, evidence);
            return evidence.missing > 0 ? 2 * spread * evidence.missing / (evidence.tally.used + evidence.missing) : 0;
        }
        const double speed = steps.squared_speed(evidence);
        const double inside_s = evidence.missing > 0 ? evidence.facts.period_ns / second / 2 : 0;
        return over(speed, std::max({steps.missed_before_s(evidence), steps.missed_after_s(evidence), inside_s})) / 2;
    }
    void persist(Archive& archive) { archive(1, best, 2, accuracy, 3, variance, 4, lasting, 5, steps, 6, moments); }
};

template <bool Last>
struct End {
    static constexpr std::string_view quality_rule =
        "the errors of that one value, and how far the signal moves in the readings that are missing at that end";
    Sample chosen;
    Steps steps;

    void add(const Sample& sample) {
        choose(sample);
        steps.add(sample.time, sample.measurement.value);
    }

    void merge(const End& other) {
        if (!is_null(other.chosen.measurement.value)) choose(other.chosen);
        steps.merge(other.steps);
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
        return {own.value, own.accuracy, noise, own.lasting,
                from_sampling + over(steps.squared_speed(evidence), missed_s)};
    }
    void persist(Archive& archive) { archive(1, chosen, 2, steps); }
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

    void forget(SensorId /*owner*/) override {}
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
    std::vector<State> states_;
};

}  // namespace

std::vector<AggregateKind> extremes_and_ends() {
    std::vector kinds{
        aggregate_of<Extreme<-1>>({.name = "min", .biased = true}),
        aggregate_of<Extreme<1>>({.name = "max", .biased = true}),
        aggregate_of<End<false>>({.name = "first", .kernel = Kernel::pick}),
        aggregate_of<End<true>>({.name = "last", .parameter = 1, .kernel = Kernel::pick}),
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
