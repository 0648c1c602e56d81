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
    const size_t at = to.size();
    to.resize(at + rows.size());
    std::ranges::transform(rows, &to[at], [values = from.data()](uint32_t row) { return values[row]; });
}

void copy_rows(Batch& to, const Batch& from, const auto& rows) {
    if (rows.empty()) return;
    const size_t at = to.size();
    copy_values(to.times, from.times, rows);
    copy_values(to.sensors, from.sensors, rows);
    copy_values(to.states, from.states, rows);
    for (const auto& [series, part] : timing_parts) (to.*series).append(at, from.*series, rows);
    to.deliveries.append(at, from.deliveries, rows);
    to.revisions.append(at, from.revisions, rows);
    // A query that was stored before a built-in stream gained columns takes only those that it knows.
    for (size_t i = 0; i < std::min(from.columns.size(), to.columns.size()); ++i) {
        Column& column = to.columns[i];
        const Column& source = from.columns[i];
        if (column.type == Type::text) {
            for (const size_t row : rows) column.texts.push_back(source.texts[row]);
        } else if (column.type != Type::real) {
            copy_values(column.ints, source.ints, rows);
        } else {
            copy_values(column.reals, source.reals, rows);
            Quality::for_each_series(
                [&](auto series) { (column.quality.*series).append(at, source.quality.*series, rows); });
        }
    }
}

Batch picked_from(const Batch& from, const auto& rows) {
    Batch picked;
    picked.keys = from.keys;
    for (const Column& column : from.columns) picked.columns.push_back({.type = column.type});
    copy_rows(picked, from, rows);
    return picked;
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
    for (const auto& [series, part] : timing_parts) (this->*series).push(row, timing.*part);
    deliveries.push(row, delivery::unchecked);
    revisions.push(row, 0);
}

Time Batch::line_start(size_t row) const {
    double seconds = 0;
    for (const Column& column : columns) seconds = std::max(seconds, column.quality.line[row].seconds);
    return times[row] - std::llround(seconds * second);
}

void Batch::set_timing(size_t row, const RowTiming& timing) {
    for (const auto& [series, part] : timing_parts) (this->*series).set(row, size(), timing.*part);
}

void Batch::append(const Batch& from, size_t begin, size_t end) {
    copy_rows(*this, from, Range(begin, end));
}

void Batch::append(const Batch& from, std::span<const uint32_t> rows) {
    copy_rows(*this, from, rows);
}

void Batch::retain(std::span<const uint32_t> rows) {
    *this = picked_from(*this, rows);
}

void Batch::retain(size_t begin, size_t end) {
    if (begin == end) return clear();
    *this = picked_from(*this, Range(begin, end));
}

void Batch::clear() {
    times.clear();
    sensors.clear();
    states.clear();
    for (const auto& [series, part] : timing_parts) (this->*series).fill(RowTiming{}.*part);
    deliveries.fill(delivery::unchecked);
    revisions.fill(0);
    for (Column& column : columns) column.clear();
}

Batch Batch::blank() const {
    return picked_from(*this, Range(0, 0));
}

void Batch::move_keys_to(const std::shared_ptr<KeyTable>& table) {
    for (SensorId& sensor : sensors) sensor = table->intern(keys->key(sensor));
    keys = table;
}

bool Batch::fits(const Schema& schema) const {
    const auto is_whole = [&](const auto& series) { return series.fits(size()); };
    bool fitting = sensors.size() == size() && states.size() == size() && columns.size() == schema.fields.size() &&
                   is_whole(deliveries) && is_whole(revisions) &&
                   std::ranges::all_of(states, [](RowState state) { return state <= RowState::unwanted; });
    for (const auto& [series, part] : timing_parts) fitting = fitting && is_whole(this->*series);
    for (size_t i = 0; fitting && i < columns.size(); ++i) {
        const Column& column = columns[i];
        const size_t values = column.type == Type::real ? column.reals.size() : column.ints.size();
        fitting = column.type == schema.fields[i].type &&
                  (column.type == Type::text ? column.texts.fits(size()) : values == size());
        Quality::for_each_series([&](auto series) { fitting = fitting && is_whole(column.quality.*series); });
    }
    return fitting;
}

void Batch::persist(Archive& archive) {
    archive(1, times, 2, sensors, 3, states, 4, columns, 5, centre_s, 6, wait_s, 7, readings, 8, period_ns, 9, span_ns,
            10, weight, 11, slots, 12, deliveries, 13, revisions);
}

void StoredRow::take(const Batch& batch, size_t row) {
    time = batch.times[row];
    timing = batch.timing(row);
    cells.resize(batch.columns.size());
    for (size_t i = 0; i < cells.size(); ++i) batch.columns[i].copy_to(cells[i], row);
}

void StoredRow::write(Batch& out, SensorId sensor, RowState state) const {
    out.start_row(time, sensor, state, timing);
    for (size_t i = 0; i < cells.size(); ++i) out.columns[i].push(cells[i]);
}

}  // namespace decant
