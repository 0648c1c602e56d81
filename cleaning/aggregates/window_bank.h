// The running state of all the aggregates of a stage, in slots. The stage says which slot each row belongs to and which
// slots make a window; the bank does the arithmetic, a column at a time.
#pragma once

#include "cleaning/aggregates/aggregate.h"

namespace decant {

class WindowBank {
public:
    WindowBank(const std::vector<AggregateSpec>& specs, const Level& level);

    uint32_t open_slot();
    void free_slot(uint32_t slot);
    // What is at its limit, or null if there is room for another row.
    [[nodiscard]] const char* full(bool needs_slot) const;

    // Give every row of a batch a slot (or `no_slot`) in turn, between `begin` and `end`.
    void begin(const Batch& batch);
    void assign(uint32_t slot);
    void end();

    // What the rows of a window were like, whatever their values.
    struct Rows {
        double kept = 0;
        double rejected = 0;
        double unwanted = 0;
        double readings = 0;
        double centre_sum_s = 0;  // Of the readings' times since `origin`.
        double period_ns = 0;
        Time origin = dawn;
        Time first = doomsday;  // Of the kept rows.
        Time last = dawn;
        Time ready = dawn;  // When the last of them could leave the stage above.

        double longest_ns = 0;  // Of their spans.
        // If they stand for blocks of SAMPLE: the time of those, and that of each row in them.
        Window covered{doomsday, dawn};
        double slot_ns = 0;

        [[nodiscard]] bool is_sampled() const { return covered.end != dawn; }
        void add_span(Time time, const RowTiming& timing);
        void merge(const Rows& other);
    };
    [[nodiscard]] Rows rows_in(std::span<const uint32_t> slots) const;

    struct Label {
        Time time;
        Time ready;  // When the window can leave.
        double period_ns;
        double span_ns;
        bool even_if_empty = false;
        double windows_in_block = 1;
    };
    // Adds the window's row to `out`, filling its last columns. If nothing in it was usable, the row is marked as
    // rejected or unwanted. False if there is not even that to say, and so no row.
    bool close(std::span<const uint32_t> slots, const WindowFacts& facts, const Label& label, Batch& out);

    void forget(SensorId owner);
    void persist(Archive& archive);

private:
    void catch_up();

    std::vector<std::unique_ptr<Accumulators>> aggregates_;
    bool stores_values_ = false;
    std::vector<Rows> slots_;
    std::vector<uint32_t> free_;
    uint64_t stored_rows_ = 0;

    const Batch* batch_ = nullptr;
    size_t added_rows_ = 0;
    std::vector<uint32_t> pending_;  // The slots of the rows from `added_rows_` on.
    std::vector<Outcome> outcomes_;
};

}  // namespace decant
