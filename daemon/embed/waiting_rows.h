// The readings of one stream that wait to go on in order of time, then key.
#pragma once

#include <numeric>

#include "daemon/embed/own_limits.h"
#include "engine/data/batch.h"
#include "engine/ingest/superseded.h"

namespace decant {

// Rows of one time and key stay in the order in which they were added.
class WaitingRows {
public:
    explicit WaitingRows(const Schema& schema)
        : keys_(limits::waiting_readings), rows_(schema, keys_.table()), part_(rows_) {}

    // Gives how many rows there was room for.
    size_t add(const Batch& batch) {
        const size_t first = rows_.size();
        const size_t count = std::min(batch.size(), limits::waiting_readings - first);
        keys_.follow(batch.keys);
        rows_.append(batch, 0, count);
        for (SensorId& sensor : std::span(rows_.sensors).subspan(first)) sensor = keys_.map(sensor);
        return count;
    }

    [[nodiscard]] size_t size() const { return rows_.size() - taken_; }

    [[nodiscard]] std::span<const Time> times() const { return std::span(rows_.times).subspan(taken_); }

    // Call `upcoming` and `take_through` only between `sort` and `drop_taken`.
    void sort() {
        const auto precedes = [&](uint32_t one, uint32_t other) {
            if (rows_.times[one] != rows_.times[other]) return rows_.times[one] < rows_.times[other];
            return rows_.keys->key(rows_.sensors[one]) < rows_.keys->key(rows_.sensors[other]);
        };
        std::vector<uint32_t> order(rows_.size());
        std::iota(order.begin(), order.end(), 0);
        if (std::ranges::is_sorted(order, precedes)) return;
        std::ranges::stable_sort(order, precedes);
        rows_.retain(order);
    }

    // Call it straight after `sort`.
    void resolve_revisions(const SupersededAction& on_dropped) { drop_superseded(rows_, on_dropped); }

    // The time of the row that is `ahead` rows after the next; `max_time` if there is none.
    [[nodiscard]] Time upcoming(size_t ahead = 0) const {
        return ahead < size() ? rows_.times[taken_ + ahead] : max_time;
    }

    // A batch of the next rows, up to and including `time`. It lasts until the next call.
    const Batch& take_through(Time time) {
        size_t count = 0;
        while (count < std::min(size(), limits::batch_rows) && upcoming(count) <= time) ++count;
        part_.clear();
        part_.append(rows_, taken_, taken_ + count);
        taken_ += count;
        return part_;
    }

    void drop_taken() {
        if (taken_ == 0) return;
        rows_.retain(std::exchange(taken_, 0), rows_.size());
        for (const SensorId sensor : rows_.sensors) rows_.keys->keep(sensor);
        keys_.sweep();
    }

    void persist(Archive& archive) { archive(1, keys_, 2, rows_); }

private:
    KeyMapper keys_;
    Batch rows_;
    Batch part_;
    size_t taken_ = 0;
};

}  // namespace decant
