// The figures of a goal: the values that its terms take on rows, or on a plan.
#pragma once

#include <vector>

#include "engine/base/collect.h"
#include "engine/data/batch.h"
#include "engine/plan/goal.h"
#include "engine/quality/level.h"
#include "optimizer/replay/graph.h"

namespace decant {

// For a term that each row has. Null if the row does not count. `now` is as for `Batch::timeliness_s`.
double figure_of_row(const Term& term, const Batch& batch, size_t row, const Level& level, Time now);

// The quantile that this share of `figures` equals or betters. It reorders them; null if there are none.
double figure_kept_by(double share, const Term& term, std::vector<double>& figures);

// For volume, work and quality_window, from the rows a second that leave each node. `fixed` counts the head's work.
double figure_of_plan(const Term& term, const Graph& graph, std::span<const double> rows_per_s,
                      std::span<const double> parameters, bool fixed = true);

// One term's statistics over the rows of a replay.
struct Figure {
    double mean = null_real;
    double usual = null_real;     // The quantile that a limit is held against.
    double cautious = null_real;  // A stricter quantile, which searches aim at.
    double bounded = null_real;   // The stricter quantile, over only the rows that have an error bound.
};

// The terms of the limits, and then those of the objectives.
std::vector<Term> terms_of(const Goal& goal);

}  // namespace decant
