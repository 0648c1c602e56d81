// Makes rows between a sensor's own, for SAMPLE and RESAMPLE. Each column is drawn through its own values, so a row
// waits while a column that is null may yet come back.
#pragma once

#include "engine/exec/operator.h"
#include "engine/quality/signal_motion.h"

namespace decant {

// A column's last value.
struct Anchor {
    Time time = min_time;
    Cell cell;
    bool is_interrupted = false;  // A null or a rejected row has come since.

    void persist(Archive& archive) { archive(1, time, 2, cell, 3, is_interrupted); }
};

// A sensor's last two rows.
struct RowPair {
    StoredRow from;
    StoredRow to;
    std::vector<SignalMotion> motions;
    std::vector<Anchor> anchors;     // By column, as of `to`.
    std::vector<StoredRow> waiting;  // Rows that have been made, and still lack a column.

    [[nodiscard]] bool has_end() const { return to.time != min_time; }
    [[nodiscard]] bool has_start() const { return from.time != min_time; }
    void persist(Archive& archive) { archive(1, from, 2, to, 3, motions, 4, anchors, 5, waiting); }
};

class Interpolator {
public:
    struct Rules {
        Duration grid = 0;  // If set, the row nearest to a reading counts as measured.
        bool holds_steps = true;
        Duration longest_hold = longest_duration;
    };
    Interpolator(const Schema& schema, Rules rules, const OperatorContext& context);

    // Takes the sensor's next row. A column is not drawn across more than `max_gap`.
    void extend(RowPair& pair, const Batch& batch, size_t row, Duration max_gap);
    // For a row that is not taken, since it has nothing to use.
    void pass_over(RowPair& pair, const Batch& batch, size_t row) const;

    // Adds to the waiting rows the one at `time`, which is after the start and no later than the end. Its neighbours
    // will be `spacing` away. Values that are not measurements are held. Call it only just after `extend`.
    StoredRow& add_row(RowPair& pair, Time time, double spacing_ns);
    // Writes the rows that have nothing more to wait for.
    void release(RowPair& pair, SensorId id, Batch& out) const;
    // The next row will not be joined to these.
    void cut(RowPair& pair, SensorId id, Batch& out) const;

private:
    [[nodiscard]] bool is_held(size_t field) const {
        return rules_.holds_steps && schema_.fields[field].kind == SignalKind::steps;
    }
    [[nodiscard]] bool is_drawn(size_t field) const;
    void take_column(RowPair& pair, size_t field);
    void fill(const RowPair& pair, size_t field, Time time, double spacing_ns, Cell& cell) const;
    void draw(const RowPair& pair, size_t field, Time time, double spacing_ns, Cell& cell) const;
    void write_first(RowPair& pair, size_t count, SensorId id, Batch& out) const;

    const Schema& schema_;
    Rules rules_;
    std::vector<FillErrors::Auditor> auditors_;
    SignalMotion still_;
    // For the row that was taken last.
    std::vector<Anchor> starts_;
    Duration max_gap_ = 0;
};

}  // namespace decant
