// Puts back the readings that a line stands for, so that later stages need to know nothing of lines.
#pragma once

#include "engine/exec/sensor_states.h"

namespace decant {

class LineRebuilder final : public Operator {
public:
    struct Spec {
        Schema schema;
        // For a stream: the sender is elsewhere, so nothing holds time back while its lines are open.
        bool awaits_lines = false;
        bool is_replay = false;
    };
    static constexpr std::string_view quality_rule =
        "the rows on a line have the errors of the row that ends it, and share its amount";
    static FrameId state_id(const Spec& /*spec*/) { return {"rebuild", 1}; }

    LineRebuilder(Spec spec, const OperatorContext& context);

    void push(Batch& batch) override;
    void advance(const Progress& progress) override;
    void persist(Archive& archive) override { archive(1, senders_, 2, rows_, 3, heard_, 4, told_); }

private:
    // The time after `from`, up to `to`.
    struct Stretch {
        Time from = min_time;
        Time to = min_time;

        void persist(Archive& archive) { archive(1, from, 2, to); }
    };
    // The latest stretches whose readings have been put back. After a late reading the sender's new lines overlap them.
    struct Drawn {
        std::vector<Stretch> stretches;  // In order of time.

        [[nodiscard]] bool has(Time time, Duration step) const;
        void add(Stretch stretch, Duration step);
        void add(const LineSegment& line, Time end, Duration step);
        void persist(Archive& archive) { archive(1, stretches); }
    };
    struct Sender {
        std::vector<Time> ends;    // By column: where its last line ended, or `max_time`.
        uint64_t rows = 0;         // `rows_` at its last row.
        std::vector<Drawn> drawn;  // By column.
        std::vector<Cell> cells;   // Those of its last row, if some carry no quality.

        void persist(Archive& archive) { archive(1, ends, 2, rows, 3, drawn, 4, cells); }
    };

    void note_ends(const Batch& batch, size_t row);
    void share_out(const Batch& batch, size_t row);
    void draw(const Batch& batch, size_t row, size_t leading_field, const Sender& sender);
    void blank(size_t field, bool has_own_line, const Sender& sender);
    void note_drawn(const Batch& batch, size_t row, Sender& sender);
    [[nodiscard]] Time awaited_from(const Sender& sender, const Progress& progress) const;

    Spec spec_;
    RowRejects& rejects_;
    Duration forget_after_;
    SensorStates<Sender> senders_;
    uint64_t rows_ = 0;  // All that have left since the first line came.
    Time heard_ = min_time;
    Time told_ = min_time;
    StoredRow end_;
    StoredRow made_;
    std::vector<double> amounts_;  // By column: that of each row on the present line.
    Batch out_;
};

}  // namespace decant
