// What a measured value carries beside itself. Variances stay inside; intervals are derived at the edge.
#pragma once

#include <limits>

#include "engine/data/cause.h"
#include "engine/data/colour.h"
#include "engine/data/line_segment.h"
#include "engine/data/series.h"
#include "engine/data/value.h"

namespace decant {

// No valid bound exists. It absorbs whatever is added to it, and leaves the process as null.
constexpr double unknown = std::numeric_limits<double>::infinity();

inline double or_unknown(double error) {
    return std::isfinite(error) ? error : unknown;
}

// Where a value's errors come from. Stored: add to the end only.
enum class Basis : uint8_t {
    settled,
    young,  // Noise that has been learned from few readings: the estimate of a later row is better for this one too.
    // These last only from the input to the step that measures it. The sender has stated:
    accuracy_stated,
    confidence_stated,
    both_stated,

    long_tailed,  // Settled noise whose large errors are far more common than a normal distribution's.
};

constexpr bool states_accuracy(Basis basis) {
    return basis == Basis::accuracy_stated || basis == Basis::both_stated;
}
constexpr bool states_confidence(Basis basis) {
    return basis == Basis::confidence_stated || basis == Basis::both_stated;
}

struct Measurement {
    double value = null_real;
    double accuracy = 0;      // Bound on the systematic error.
    double variance = 0;      // The variance of the random error that changes from row to row.
    double lasting = 0;       // The variance of the error that may stay the same, and so does not average out.
    double completeness = 1;  // Share of the expected readings that were measured.
    double amount = 1;        // Raw readings behind the value.
    double weight = 1;        // The values that it stands for, after SAMPLE.
    Basis basis = Basis::settled;
    Cause cause = Cause::none;
    double mended = unknown;  // The reading that was taken for a spike, which its group may yet confirm.

    [[nodiscard]] double total_variance() const { return variance + lasting; }
    [[nodiscard]] bool is_young() const { return basis == Basis::young; }
    void persist(Archive& archive) {
        archive(1, value, 2, accuracy, 3, variance, 4, lasting, 5, completeness, 6, amount, 7, weight, 8, basis, 9,
                cause, 10, mended);
    }
};

// The parts of `Measurement` for a whole column. Where the value is null, only the cause means anything.
struct Quality {
    Series accuracy{0};
    Series variance{0};
    Series lasting{0};
    Series completeness{1};
    Series amount{1};
    Series weight{1};
    Series mended{unknown};
    SeriesOf<Basis> basis{Basis::settled};
    SeriesOf<Cause> cause{Cause::none};
    SeriesOf<Colour> colour{white};  // The colour of the error that `variance` measures.
    // No part of a `Measurement`, so that no value which is made from this one can take it over.
    SeriesOf<LineSegment> line{LineSegment()};

    // Calls `action` with a pointer to each member.
    static void for_each_series(const auto& action) {
        for (const auto number : {&Quality::accuracy, &Quality::variance, &Quality::lasting, &Quality::completeness,
                                  &Quality::amount, &Quality::weight, &Quality::mended})
            action(number);
        action(&Quality::basis);
        action(&Quality::cause);
        action(&Quality::colour);
        action(&Quality::line);
    }

    void persist(Archive& archive) {
        archive(1, accuracy, 2, variance, 3, lasting, 4, completeness, 5, amount, 6, weight, 7, basis, 8, colour, 9,
                cause, 10, mended, 11, line);
    }
};

}  // namespace decant
