#include "cleaning/aggregates/accumulators.h"

namespace decant {
namespace {

double expected_rows(const Tally& tally, const WindowFacts& facts) {
    const double lost = facts.lost ? std::max(*facts.lost, facts.planned > 0 ? 0.0 : 1.0) : 0;
    return std::max(facts.planned, tally.received + facts.shortfall + lost);
}

}  // namespace

uint32_t aggregates_fingerprint(const std::vector<AggregateSpec>& specs) {
    uint32_t all = 0;
    for (const AggregateSpec& spec : specs) {
        all = fingerprint_of(all, spec.kind->name, spec.field, spec.second_field, spec.plain_field, spec.parameter);
        if (spec.kind->signal != SignalKind::level) all = fingerprint_of(all, spec.kind->signal);
    }
    return all;
}

void Tally::merge(const Tally& later) {
    for (const auto sum :
         {&Tally::received, &Tally::unwanted, &Tally::present, &Tally::completeness, &Tally::used, &Tally::amount,
          &Tally::weights, &Tally::squares, &Tally::accuracy, &Tally::lasting, &Tally::variance, &Tally::young_squares})
        this->*sum += later.*sum;
    if (later.young_squares > 0) young_variance = later.young_variance;
}

Estimate weighted_sum(double value, double sizes, double squares, const Evidence& evidence) {
    const Tally& tally = evidence.tally;
    const double lasting = sizes * tally.lasting / tally.weights;
    return {value, sizes * tally.accuracy / tally.weights, squares * tally.mean_variance() * evidence.gain,
            lasting * lasting};
}

double missing_values(const Tally& tally, const WindowFacts& facts, bool banded) {
    constexpr double rounding = 1e-6;
    if (facts.across_sensors) return std::max(0.0, facts.reporting - tally.used);
    const double seen = tally.present + tally.unwanted;
    const double missing = (facts.by_rows ? tally.received : expected_rows(tally, facts)) - seen + rounding;
    if (banded && tally.present > 0) return std::floor(std::max(0.0, missing)) + tally.unwanted;
    // The missing rows would have been wanted as often as the others were.
    return seen > 0 && missing >= 1 ? std::floor(missing) * tally.present / seen : 0;
}

Measurement conclude(const Estimate& estimate, const Tally& tally, const WindowFacts& facts) {
    const double expected = expected_rows(tally, facts);
    const Basis settled = estimate.is_long_tailed ? Basis::long_tailed : Basis::settled;
    // What a limit takes is not missing at random, so the rest says nothing of it.
    const bool bounded = !facts.lost && std::isfinite(estimate.variance + estimate.from_gaps + estimate.lasting);
    return {.value = std::isfinite(estimate.value) ? estimate.value : null_real,
            .accuracy = or_unknown(estimate.accuracy),
            .variance = bounded ? estimate.variance + estimate.from_gaps : unknown,
            .lasting = bounded ? estimate.lasting : 0,
            .completeness = expected > 0 ? std::min(1.0, tally.completeness / expected) : 1,
            .amount = tally.amount,
            .basis = tally.used > 0 && tally.is_young() && !facts.lost ? Basis::young : settled};
}

}  // namespace decant
