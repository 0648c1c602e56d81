#include "engine/data/column.h"

#include "engine/data/time.h"

namespace decant {
namespace {

void for_each_part(Quality& quality, const Measurement& measurement, const Colour& colour, const auto& action) {
    action(quality.accuracy, measurement.accuracy);
    action(quality.variance, measurement.variance);
    action(quality.lasting, measurement.lasting);
    action(quality.completeness, measurement.completeness);
    action(quality.amount, measurement.amount);
    action(quality.weight, measurement.weight);
    action(quality.basis, measurement.basis);
    action(quality.cause, measurement.cause);
    action(quality.mended, measurement.mended);
    action(quality.colour, colour);
}

}  // namespace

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

bool has_same_value(const Cell& one, const Cell& other) {
    return one.plain.integer == other.plain.integer && one.plain.text == other.plain.text &&
           (one.measurement.value == other.measurement.value ||
            (is_null(one.measurement.value) && is_null(other.measurement.value)));
}

void Column::copy_to(Cell& cell, size_t row) const {
    if (type != Type::real) {
        cell.plain = value(row);
        return;
    }
    cell.measurement = measurement(row);
    if (cell.colour != quality.colour[row]) cell.colour = quality.colour[row];
}

void Column::set(size_t row, const Measurement& measurement, const Colour& colour) {
    reals[row] = measurement.value;
    for_each_part(quality, measurement, colour,
                  [&](auto& series, const auto& part) { series.set(row, reals.size(), part); });
}

void Column::push(const Measurement& measurement, const Colour& colour) {
    for_each_part(quality, measurement, colour,
                  [&](auto& series, const auto& part) { series.push(reals.size(), part); });
    quality.line.push(reals.size(), {});
    reals.push_back(measurement.value);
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
    for_each_part(quality, Measurement{}, white, [](auto& series, const auto& part) { series.fill(part); });
    quality.line.fill({});
}

}  // namespace decant
