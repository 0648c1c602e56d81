#include "engine/data/batch.h"

#include <ranges>

namespace decant {
namespace {

using Range = std::ranges::iota_view<size_t, size_t>;

template <class T>
void copy_values(std::vector<T>& to, const std::vector<T>& from, const Range& rows) {
    const T* first = from.data() + rows.front();
    to.insert(to.end(), first, first + rows.size());
}

template <class T>
void copy_values(std::vector<T>& to, const std::vector<T>& from, std::span<const uint32_t> rows) {
    for (const uint32_t row : rows) to.push_back(from[row]);
}

void copy_rows(Batch& to, const Batch& from, const auto& rows) {
    if (rows.empty()) return;
    const size_t at = to.size();
    copy_values(to.times, from.times, rows);
    copy_values(to.sensors, from.sensors, rows);
    copy_values(to.states, from.states, rows);
    for (const auto series : {&Batch::centre_s, &Batch::wait_s, &Batch::readings, &Batch::period_ns})
        (to.*series).append(at, from.*series, rows);
    for (size_t i = 0; i < to.columns.size(); ++i) {
        Column& column = to.columns[i];
        const Column& source = from.columns[i];
        if (column.type == Type::text) {
            for (const size_t row : rows) column.texts.push_back(source.texts[row]);
        } else if (column.type != Type::real) {
            copy_values(column.ints, source.ints, rows);
        } else {
            copy_values(column.reals, source.reals, rows);
            for (const auto series :
                 {&Quality::accuracy, &Quality::variance, &Quality::long_run, &Quality::completeness, &Quality::amount})
                (column.quality.*series).append(at, source.quality.*series, rows);
        }
    }
}

}  // namespace

Batch::Batch(const Schema& schema, std::shared_ptr<KeyTable> table) : keys(std::move(table)) {
    for (const Field& field : schema.fields) columns.push_back({.type = field.type});
}

void Batch::start_row(Time time, SensorId sensor, RowState state, const RowTiming& timing) {
    const size_t row = size();
    times.push_back(time);
    sensors.push_back(sensor);
    states.push_back(state);
    centre_s.push(row, timing.centre_s);
    wait_s.push(row, timing.wait_s);
    readings.push(row, timing.readings);
    period_ns.push(row, timing.period_ns);
}

void Batch::append(const Batch& from, size_t begin, size_t end) {
    copy_rows(*this, from, Range(begin, end));
}

void Batch::append(const Batch& from, std::span<const uint32_t> rows) {
    copy_rows(*this, from, rows);
}

void Batch::retain(std::span<const uint32_t> rows) {
    Batch picked;
    picked.keys = keys;
    for (const Column& column : columns) picked.columns.push_back({.type = column.type});
    picked.append(*this, rows);
    *this = std::move(picked);
}

void Batch::clear() {
    times.clear();
    sensors.clear();
    states.clear();
    for (Series* none : {&centre_s, &wait_s, &period_ns}) none->fill(0);
    readings.fill(1);
    for (Column& column : columns) column.clear();
}

}  // namespace decant
