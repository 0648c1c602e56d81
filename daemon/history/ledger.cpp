#include "daemon/history/ledger.h"

namespace decant::history {

KeyFilter keys_of(const Batch& rows) {
    std::vector<bool> is_there(rows.keys->id_bound());
    for (const SensorId sensor : rows.sensors) is_there[sensor] = true;
    return {[&rows, is_there = std::move(is_there)](std::string_view key) {
        const SensorId id = rows.keys->find(key);
        return id < is_there.size() && is_there[id];
    }};
}

void add_withdrawal(Batch& revisions, const Batch& rows, size_t row) {
    revisions.start_row(rows.times[row], revisions.keys->intern(rows.keys->key(rows.sensors[row])), RowState::kept, {});
    for (Column& column : revisions.columns) column.push(Value());
}

void Ledger::publish(const Batch& rows) {
    const std::optional<Batch> rest = without_withheld(rows);
    give(rest ? *rest : rows);
}

void Ledger::give(const Batch& rows) {
    if (rows.empty()) return;
    publisher->push(rows);
    const Batch* kept = &rows;
    if (std::ranges::any_of(rows.states, [](RowState state) { return state != RowState::kept; })) {
        std::vector<uint32_t> picked;
        for (uint32_t row = 0; row < rows.size(); ++row)
            if (rows.kept(row)) picked.push_back(row);
        if (picked.empty()) return;
        kept_ = rows.blank();
        kept_.append(rows, picked);
        kept = &kept_;
    }
    newest = std::max(newest, std::ranges::max(kept->times));
    if (shelf) shelf->add(*kept);
}

void Ledger::amend(const Batch& firsts, const Batch& revisions, size_t blanked) {
    if (!revisions.empty()) {
        publisher->amend(revisions, blanked);
        revised += revisions.size();
        newest = std::max(newest, std::ranges::max(revisions.times));
        if (shelf) shelf->add(revisions);
        on_amended(revisions);
    }
    publish(firsts);
    if (!firsts.empty()) on_amended(firsts);
}

std::vector<bool> Ledger::overlaps(const Batch& rows, Duration before) {
    std::vector<bool> found(rows.size());
    if (!shelf) {
        for (size_t row = 0; row < rows.size(); ++row) found[row] = rows.times[row] <= newest;
        return found;
    }
    TimeRange range{max_time, min_time};
    for (size_t row = 0; row < rows.size(); ++row)
        range = {std::min(range.from, rows.times[row] - before), std::max(range.to, end_of(rows, row))};
    KeyFilter keys = keys_of(rows);
    const Batch given = shelf->read(range, keys);
    std::vector<std::vector<TimeRange>> by_sensor(rows.keys->id_bound());
    for (size_t row = 0; row < given.size(); ++row)
        by_sensor[rows.keys->find(given.keys->key(given.sensors[row]))].push_back(
            {given.times[row], end_of(given, row)});
    for (size_t row = 0; row < rows.size(); ++row) {
        const std::vector<TimeRange>& own = by_sensor[rows.sensors[row]];
        const auto next = std::ranges::lower_bound(own, rows.times[row], {}, &TimeRange::from);
        found[row] = (next != own.end() && next->from < end_of(rows, row)) ||
                     (before > 0 && next != own.begin() && std::prev(next)->to > rows.times[row]);
    }
    return found;
}

}  // namespace decant::history
