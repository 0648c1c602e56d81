#include "engine/data/column.h"

#include "engine/data/time.h"

namespace decant {

Value Column::value(size_t row) const {
    if (null_at(row)) return {};
    if (type == Type::real) return {.real = reals[row]};
    return type == Type::text ? Value::of_text(texts[row]) : Value{.integer = ints[row]};
}

bool Column::null_at(size_t row) const {
    if (type == Type::real) return is_null(reals[row]);
    return type == Type::text ? is_null(texts[row]) : is_null(ints[row]);
}

void Column::append_text(std::string& out, size_t row) const {
    if (null_at(row)) return;
    switch (type) {
        case Type::real: return append_number(out, reals[row]);
        case Type::integer: return append_number(out, ints[row]);
        case Type::time: return append_time(out, ints[row]);
        case Type::boolean: out += ints[row] != 0 ? "true" : "false"; return;
        case Type::text: out += texts[row]; return;
    }
}

void Column::push(const Measurement& measurement) {
    const size_t row = reals.size();
    reals.push_back(measurement.value);
    quality.accuracy.push(row, measurement.accuracy);
    quality.variance.push(row, measurement.variance);
    quality.long_run.push(row, measurement.long_run);
    quality.completeness.push(row, measurement.completeness);
    quality.amount.push(row, measurement.amount);
}

void Column::push(const Value& value) {
    if (type == Type::real)
        push(Measurement{.value = value.real});
    else if (type == Type::text)
        texts.push_back(value.text_view());
    else
        ints.push_back(value.integer);
}

void Column::clear() {
    reals.clear();
    ints.clear();
    texts.clear();
    for (Series* exact : {&quality.accuracy, &quality.variance, &quality.long_run}) exact->fill(0);
    quality.completeness.fill(1);
    quality.amount.fill(1);
}

}  // namespace decant
