#include "cleaning/aggregates/aggregate.h"

#include <algorithm>

#include "cleaning/aggregates/accumulators.h"

namespace decant {
namespace {

double expected_rows(const Tally& tally, const WindowFacts& facts) {
    return std::max(facts.planned, tally.received + facts.shortfall);
}

double or_unknown(double error) {
    return std::isfinite(error) ? error : unknown;
}

}  // namespace

void Tally::merge(const Tally& other) {
    for (const auto sum : {&Tally::received, &Tally::unwanted, &Tally::used, &Tally::completeness, &Tally::amount,
                           &Tally::accuracy, &Tally::variance, &Tally::long_run, &Tally::deviation})
        this->*sum += other.*sum;
}

Estimate weighted_sum(double value, double sizes, double squares, const Evidence& evidence) {
    const Tally& tally = evidence.tally;
    const double long_run = squares * tally.mean_long_run();
    const double if_all_alike = std::pow(sizes * tally.deviation / tally.used, 2);
    // Different sensors do not share their noise, however slowly each one's noise moves.
    const bool independent = evidence.facts.across_sensors && long_run != unknown;
    const double variance = independent ? squares * tally.mean_variance() : std::min(long_run, if_all_alike);
    return {value, sizes * tally.accuracy / tally.used, variance, long_run};
}

double missing_values(const Tally& tally, const WindowFacts& facts) {
    if (facts.across_sensors) return std::max(0.0, facts.reporting - tally.used);
    const double present = tally.used + tally.unwanted;
    if (present == 0) return 0;
    // The missing rows would have been wanted as often as the others were.
    return std::floor(expected_rows(tally, facts) - present) * tally.used / present;
}

Outcome conclude(const Estimate& estimate, const Tally& tally, const WindowFacts& facts) {
    const double expected = expected_rows(tally, facts);
    const double variance = or_unknown(estimate.variance);
    const Measurement measurement{
        .value = std::isfinite(estimate.value) ? estimate.value : null_real,
        .accuracy = or_unknown(estimate.accuracy),
        .variance = variance,
        .long_run = std::max(variance, or_unknown(estimate.long_run) * facts.overlap),
        .completeness = expected > 0 ? std::min(1.0, tally.completeness / expected) : 1,
        .amount = tally.amount,
    };
    return {measurement, tally.used > 0, tally.received > 0};
}

}  // namespace decant
