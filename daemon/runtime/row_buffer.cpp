#include "daemon/runtime/row_buffer.h"

namespace decant {

void RowBuffer::add(const Batch& rows) {
    const size_t at = rows_.size();
    keys_.follow(rows.keys);
    rows_.append(rows, 0, rows.size());
    keys_.map_all(std::span(rows_.sensors).subspan(at));
    note_rows_from(at);
}

void RowBuffer::note_rows_from(size_t row) {
    // Measuring costs as much as adding a few rows.
    const bool starts_zone = row == 0 || (row - 1) / zone_rows != (rows_.size() - 1) / zone_rows;
    if (starts_zone || rows_.size() < zone_rows || row % 16 == 0) bytes_ = Archive::measure(rows_);
    while (row < rows_.size()) {
        if (row % zone_rows == 0) zones_.push_back({max_time, min_time});
        Zone zone = zones_.back();
        for (const size_t end = std::min(rows_.size(), zones_.size() * zone_rows); row < end; ++row)
            zone = {std::min(zone.first, rows_.times[row]), std::max(zone.last, rows_.times[row])};
        zones_.back() = zone;
    }
}

// The sensors that it had are likely to come again.
void RowBuffer::clear() {
    if (rows_.keys->size() > limits::batch_rows) {
        for (const SensorId sensor : rows_.sensors) rows_.keys->keep(sensor);
        keys_.sweep();
    }
    rows_.clear();
    zones_.clear();
    bytes_ = 0;
}

void RowBuffer::persist(Archive& archive, const Schema& schema) {
    archive(1, keys_, 2, rows_);
    if (!archive.reading()) return;
    const auto is_known = [&](SensorId sensor) { return sensor < keys_.table()->id_bound(); };
    if (!rows_.fits(schema) || !std::ranges::all_of(rows_.sensors, is_known)) rows_ = Batch(schema, keys_.table());
    zones_.clear();
    note_rows_from(0);
}

}  // namespace decant
