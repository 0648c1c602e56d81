// How every stage that repairs a value says so.
#pragma once

#include "engine/base/collect.h"
#include "engine/data/quality.h"
#include "engine/plan/registry.h"
#include "engine/quality/level.h"

namespace decant {

struct RepairedColumn {
    std::string name;
    size_t field;
    size_t mark;  // The field `x_repaired`.
    SignalKind kind = SignalKind::level;
    GoodValues good{};  // Those stay as they came, and so do such nulls.
};

// Adds a column of the type with this value in every row, unless the rows have it already. Returns its field.
Result<size_t> add_mark(Plan& plan, const std::string& name, Type type, int64_t value, Span span);
// The marks for the method's columns.
Result<std::vector<RepairedColumn>> add_marks(Plan& plan, const MethodRequest& request);
// The method and its columns, as EXPLAIN shows them.
std::string text_of(const MethodRequest& request);

// `shared` is the part of the variance that the repairs around this one have too.
inline Measurement repaired(double value, double accuracy, double variance, double shared, double weight) {
    const bool is_bounded = variance != unknown;
    return {.value = value,
            .accuracy = accuracy,
            .variance = is_bounded ? variance * (1 - shared) : unknown,
            .lasting = is_bounded ? variance * shared : 0,
            .completeness = 0,
            .amount = 0,
            .weight = weight};
}

// A value that an earlier stage has marked or blanked keeps that cause, unless it now proves faulty.
constexpr Cause graver(Cause before, Cause now) {
    const bool is_mild = now == Cause::none || now == Cause::filled || now == Cause::doubtful;
    return is_mild && before != Cause::none ? before : now;
}

// Widens the bar of a reading that is kept, until it reaches the other value that the truth may be.
inline void doubt(Measurement& measurement, double alternative, double its_variance, const Level& level) {
    const double reach = level.shifted(or_unknown(its_variance), alternative - measurement.value);
    if (!std::isfinite(reach))
        measurement.variance = unknown;
    else if (reach > measurement.total_variance())
        measurement.lasting = reach - measurement.variance;
}

}  // namespace decant
