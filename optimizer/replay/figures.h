// The figures of a goal: the values that its terms take on rows, or on a plan.
#pragma once

#include <vector>

#include "engine/base/collect.h"
#include "engine/data/batch.h"
#include "engine/plan/goal.h"
#include "engine/quality/level.h"
#include "optimizer/replay/error_meter.h"

namespace decant {

// For a term that each row has. Null if the row does not count. `now` is as for `Batch::timeliness_s`.
// `rule` matters only to an error, and one that is measured comes from an `ErrorMeter` instead.
double figure_of_row(const Term& term, ErrorPath::Rule rule, const Batch& batch, size_t row, const Level& level,
                     Time now);

// The quantile that this share of `figures` equals or betters. It reorders them; null if there are none.
double figure_kept_by(double share, const Term& term, std::vector<double>& figures);

// How many of one sensor's rows may miss by chance, if this share of them keeps a limit in the long run.
inline double misses_by_chance(double rows, double share = required_share) {
    const double expected = (1 - share) * rows;
    return std::floor(expected + (3 * std::sqrt(expected)) + 1.5);
}

// For flows and quality_window, from the rows a second that leave each node. `fixed` counts the head's work.
double figure_of_plan(const Term& term, const Graph& graph, std::span<const double> rows_per_s,
                      std::span<const double> parameters, double row_bytes = 0, bool fixed = true);

// One term's statistics over the rows of a replay.
struct Figure {
    double mean = null_real;
    double usual = null_real;     // The quantile that a limit is held against.
    double cautious = null_real;  // A stricter quantile, which searches aim at.
    double bounded = null_real;   // The stricter quantile, over only the rows that have an error bound.

    void persist(Archive& archive) { archive(1, mean, 2, usual, 3, cautious, 4, bounded); }
};

// Of finite values.
struct Mean {
    double sum = 0;
    double count = 0;

    void add(double value) {
        if (!std::isfinite(value)) return;
        sum += value;
        ++count;
    }
    [[nodiscard]] double value() const { return count > 0 ? sum / count : null_real; }
};

// The terms of the limits, and then those of the objectives.
std::vector<Term> terms_of(const Goal& goal);

}  // namespace decant
