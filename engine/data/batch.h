// Rows in columns. A batch is however many rows were at hand: nothing waits to fill one.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "engine/data/column.h"
#include "engine/data/delivery.h"
#include "engine/data/keys.h"
#include "engine/data/schema.h"
#include "engine/data/time.h"

namespace decant {

// A row that a stage removes travels on unseen, because later stages need it to work out completeness.
// Stored: add to the end only.
enum class RowState : uint8_t {
    kept,
    rejected,  // Dropped as bad: it lowers completeness.
    unwanted,  // Dropped on purpose: completeness stands.
};

// Where a row stands in time, relative to its own timestamp.
struct RowTiming {
    double centre_s = 0;   // The offset of its readings' mean time.
    double wait_s = 0;     // The offset of the moment it can leave, on the stream's clock.
    double readings = 1;   // The weight of `centre_s`.
    double period_ns = 0;  // The planned time to its sensor's next row; 0 if there is no plan.
    double span_ns = 0;    // The length of its window or block; 0 for a reading.
    double weight = 1;     // The rows that it stands for, after SAMPLE.
    double slots = 0;      // The rows expected in its block of SAMPLE, whose middle is then `centre_s`.

    // The time that it stands for best.
    [[nodiscard]] Time middle(Time time) const { return slots > 0 ? time + std::llround(centre_s * second) : time; }
    void persist(Archive& archive) {
        archive(1, centre_s, 2, wait_s, 3, readings, 4, period_ns, 5, span_ns, 6, weight, 7, slots);
    }
};

struct Batch {
    std::shared_ptr<KeyTable> keys;
    std::vector<Time> times;
    std::vector<SensorId> sensors;
    std::vector<RowState> states;
    Series centre_s{0};
    Series wait_s{0};
    Series readings{1};
    Series period_ns{0};
    Series span_ns{0};
    Series weight{1};
    Series slots{0};
    SeriesOf<Delivery> deliveries{delivery::unchecked};
    // 0 for a first row. A row that replaces the one with its time and keys counts from 1, and is negative if it
    // withdraws that row.
    SeriesOf<int64_t> revisions{0};
    std::vector<Column> columns;  // One for each field of the schema.

    Batch() = default;
    Batch(const Schema& schema, std::shared_ptr<KeyTable> table);

    [[nodiscard]] size_t size() const { return times.size(); }
    [[nodiscard]] bool empty() const { return times.empty(); }
    [[nodiscard]] bool kept(size_t row) const { return states[row] == RowState::kept; }
    [[nodiscard]] RowTiming timing(size_t row) const {
        return {centre_s[row], wait_s[row], readings[row], period_ns[row], span_ns[row], weight[row], slots[row]};
    }

    // The mean age of the row's readings. `now` is the wall time on a live stream, and `min_time` in a replay.
    [[nodiscard]] double timeliness_s(size_t row, Time now) const {
        return std::max(0.0, (now == min_time ? wait_s[row] : to_seconds(now - times[row])) - centre_s[row]);
    }

    // Where the longest of the lines to the row starts. With none, its own time.
    [[nodiscard]] Time line_start(size_t row) const;

    void set_timing(size_t row, const RowTiming& timing);
    // The caller then pushes one value onto every column.
    void start_row(Time time, SensorId sensor, RowState state, const RowTiming& timing);
    // These copy sensor ids as they are: mapping them is the caller's job where the tables differ. So is filling any
    // columns beyond those of `from`.
    void append(const Batch& from, size_t begin, size_t end);
    void append(const Batch& from, std::span<const uint32_t> rows);
    // Leaves only these rows, in this order.
    void retain(std::span<const uint32_t> rows);
    void retain(size_t begin, size_t end);
    void clear();
    // A batch with the same columns and keys, and no rows.
    [[nodiscard]] Batch blank() const;

    // Moves the rows to another table, which must have room for their keys.
    void move_keys_to(const std::shared_ptr<KeyTable>& table);

    // Checks a batch that was read from storage: it must have these columns, each with a value for every row.
    [[nodiscard]] bool fits(const Schema& schema) const;
    // Leaves out `keys`, which its owner persists.
    void persist(Archive& archive);
};

constexpr std::array<std::pair<Series Batch::*, double RowTiming::*>, 7> timing_parts{{
    {&Batch::centre_s, &RowTiming::centre_s},
    {&Batch::wait_s, &RowTiming::wait_s},
    {&Batch::readings, &RowTiming::readings},
    {&Batch::period_ns, &RowTiming::period_ns},
    {&Batch::span_ns, &RowTiming::span_ns},
    {&Batch::weight, &RowTiming::weight},
    {&Batch::slots, &RowTiming::slots},
}};

// One row outside its batch, without its sensor and state.
struct StoredRow {
    Time time = min_time;
    RowTiming timing;
    std::vector<Cell> cells;

    void take(const Batch& batch, size_t row);
    void write(Batch& out, SensorId sensor, RowState state = RowState::kept) const;
    void persist(Archive& archive) { archive(1, time, 2, timing, 3, cells); }
};

}  // namespace decant
