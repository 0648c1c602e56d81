// What a measured value carries beside itself. Variances stay inside; intervals are derived at the edge.
#pragma once

#include <limits>

#include "engine/data/series.h"
#include "engine/data/value.h"

namespace decant {

// No valid bound exists. It absorbs whatever is added to it, and leaves the process as null.
constexpr double unknown = std::numeric_limits<double>::infinity();

struct Measurement {
    double value = null_real;
    double accuracy = 0;      // Bound on the systematic error.
    double variance = 0;      // Of the random error.
    double long_run = 0;      // What the error adds when averaged with its neighbours in time: at least `variance`.
    double completeness = 1;  // Share of the expected readings that were measured.
    double amount = 1;        // Raw readings behind the value.
};

// The same for a column. Where the value is null, these mean nothing.
struct Quality {
    Series accuracy{0};
    Series variance{0};
    Series long_run{0};
    Series completeness{1};
    Series amount{1};

    void persist(Archive& archive) { archive(accuracy, variance, long_run, completeness, amount); }
};

}  // namespace decant
