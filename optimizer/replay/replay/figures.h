// The measures of a goal, as taken from rows.
#pragma once

#include <vector>

#include "engine/data/batch.h"
#include "engine/plan/goal.h"
#include "engine/quality/level.h"
#include "optimizer/replay/replay/graph.h"

namespace decant {

// For a term that is of rows. Null if the row has no say in it. `now` is as for `Batch::timeliness_s`.
double figure_of_row(const Term& term, const Batch& batch, size_t row, const Level& level, Time now);

// The figure that this share of `figures` equals or betters. It reorders them; null if there are none.
double figure_kept_by(double share, const Term& term, std::vector<double>& figures);

// For a term that is not of rows, from the rows a second that leave each node. `fixed`: with the work of the head.
double figure_of_plan(const Term& term, const Graph& graph, std::span<const double> rows_per_s,
                      std::span<const double> parameters, bool fixed = true);

struct Figure {
    double mean = null_real;
    double usual = null_real;     // What a limit is held against.
    double cautious = null_real;  // What still more rows keep.
    double bounded = null_real;   // The same, of the rows that have a bound at all.
};

// The terms of the limits, and then those of the objectives.
std::vector<Term> terms_of(const Goal& goal);

}  // namespace decant
