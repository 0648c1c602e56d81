#include "cleaning/aggregates/shared_increase.h"

#include "cleaning/aggregates/accumulators.h"

namespace decant {
namespace {

// What the readings themselves say of a window: its completeness, and the errors of the values at its two ends.
struct CounterEnds {
    static void add(const Sample& /*sample*/) {}
    static void merge(const CounterEnds& /*other*/) {}
    static Estimate finish(const Evidence& evidence) { return weighted_sum(0, 2, 2, evidence); }
    void persist(Archive& /*archive*/) {}
};

class SharedIncrease final : public Accumulators {
public:
    SharedIncrease(const AggregateSpec& spec, const Level& level)
        : first_part_(spec.second_field), level_(level), readings_({.kind = spec.kind, .field = spec.field}, level) {}

    void reset(uint32_t slot) override {
        readings_.reset(slot);
        if (slot == sums_.size()) sums_.emplace_back();
        sums_[slot] = {};
    }

    void add(const Batch& batch, size_t first_row, std::span<const uint32_t> slots) override {
        readings_.add(batch, first_row, slots);
        const auto column = [&](SharePart part) -> const Column& {
            return batch.columns[first_part_ + static_cast<size_t>(part)];
        };
        for (size_t i = 0, row = first_row; i < slots.size(); ++i, ++row) {
            const Measurement share = column(SharePart::rise).measurement(row);
            if (slots[i] == no_slot || is_null(share.value)) continue;
            sums_[slots[i]].merge({share.value, std::sqrt(share.variance), std::sqrt(share.lasting),
                                   column(SharePart::seconds).reals[row], column(SharePart::pace).reals[row], true});
        }
    }

    void finish(std::span<const uint32_t> slots, const WindowFacts& facts, Outcome& outcome) override {
        constexpr double rounding = 1e-9;
        constexpr double may_be_faster = 1.5;
        readings_.finish(slots, facts, outcome);
        Sums all;
        for (const uint32_t slot : slots) all.merge(sums_[slot]);
        if (!all.has_shares && !outcome.had_values) return;
        Measurement& result = outcome.cell.measurement;
        if (!outcome.had_values) result.completeness = 0;
        outcome.had_values = outcome.had_rows = true;
        double& pace = memory_of(facts.owner).last;
        if (all.has_shares && (all.pace > 0 || is_null(pace))) pace = all.pace;
        // Before the first reading, after the last, and in an outage that the window could not wait out.
        const double length_s = to_seconds(facts.span.end - facts.span.start);
        const double unseen_s = std::abs(length_s - all.seconds);
        const double unseen = unseen_s > rounding * length_s ? or_unknown(may_be_faster * pace * unseen_s) : 0;
        result.value = all.rise;
        result.variance = or_unknown(result.variance + squared(all.when + std::sqrt(level_.variance(unseen))));
        result.lasting = result.variance == unknown ? 0 : result.lasting + squared(all.whether);
    }

    Memory& memory_of(SensorId owner) override { return readings_.memory_of(owner); }
    void forget(SensorId owner, std::string_view key) override { readings_.forget(owner, key); }
    void persist(Archive& archive) override {
        archive.framed({"shared_increase"}, [&] {
            archive(1, sums_);
            readings_.persist(archive);
        });
    }

private:
    struct Sums {
        double rise = 0;
        double when = 0;  // Standard deviations, which add up in full.
        double whether = 0;
        double seconds = 0;
        double pace = 0;
        bool has_shares = false;

        void merge(const Sums& other) {
            for (const auto sum : {&Sums::rise, &Sums::when, &Sums::whether, &Sums::seconds}) this->*sum += other.*sum;
            pace = std::max(pace, other.pace);
            has_shares = has_shares || other.has_shares;
        }
        void persist(Archive& archive) { archive(1, rise, 2, when, 3, whether, 4, seconds, 5, pace, 6, has_shares); }
    };

    size_t first_part_;
    Level level_;
    AccumulatorsOf<CounterEnds> readings_;
    std::vector<Sums> sums_;
};

}  // namespace

const AggregateKind& shared_increase() {
    static const AggregateKind kind{
        .name = "increase",
        .kernel = Kernel::ends,
        .make = [](const AggregateSpec& spec, const Level& level) -> std::unique_ptr<Accumulators> {
            return std::make_unique<SharedIncrease>(spec, level);
        }};
    return kind;
}

}  // namespace decant
