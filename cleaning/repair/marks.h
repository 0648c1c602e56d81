// How every stage that repairs a value says so.
#pragma once

#include "engine/base/collect.h"
#include "engine/data/quality.h"
#include "engine/plan/registry.h"

namespace decant {

struct RepairedColumn {
    std::string name;
    size_t field;
    size_t mark;  // The field `x_repaired`.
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

}  // namespace decant
