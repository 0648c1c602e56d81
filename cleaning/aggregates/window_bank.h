// The running state of all the aggregates of a stage, in slots. The stage says which slot each row belongs to and which
// slots make a window; the bank does the arithmetic, a column at a time.
#pragma once

#include <map>

#include "cleaning/aggregates/gap_audit.h"

namespace decant {

class WindowBank {
public:
    // `Rows::first` and `Rows::last` are kept only with `tracks_ends`.
    WindowBank(const std::vector<AggregateSpec>& specs, const Level& level, bool tracks_ends = false);

    // Has the gaps of an aggregate audited, in the slots for which `holds_window` is called.
    void audit(size_t aggregate, const AggregateSpec& spec, const Level& level, AuditTally& tally);
    void holds_window(uint32_t slot, Window window) {
        for (auto& [aggregate, audit] : audits_) audit.open(slot, window);
    }

    // For readings whose period may change inside a window. With their mean, each counts for the time that it covers.
    void average_periods() { averages_periods_ = true; }

    uint32_t open_slot();
    void free_slot(uint32_t slot);
    [[nodiscard]] bool is_full() const {
        return (slots_.size() - free_.size()) * aggregates_.size() >= limits::open_panes;
    }
    // For a stage whose windows may have any number of rows, each time it opens a slot. The more owners share the bank
    // and the more slots make a window, the fewer values a slot stores before it sums them up.
    void share_with(SensorId owner, size_t slots_in_window);

    // Give every row of a batch a slot (or `no_slot`) in turn, between `begin` and `end`.
    void begin(const Batch& batch);
    void assign(uint32_t slot) { pending_.push_back(slot); }
    void end();

    // What the rows of a window were like, whatever their values. It is in parts, since most slots need only one.
    struct Sums {
        Time origin = min_time;
        Time ready = min_time;  // When the last of them could leave the stage above.
        double readings = 0;
        double centre_sum_s = 0;  // The sum of the readings' times since `origin`.
        double period_ns = 0;

        void merge(const Sums& other, bool averages_periods);
        void persist(Archive& archive) { archive(1, origin, 2, ready, 3, readings, 4, centre_sum_s, 5, period_ns); }
    };
    struct Ends {
        Time first = max_time;  // The time of the first kept row.
        Time last = min_time;

        void persist(Archive& archive) { archive(1, first, 2, last); }
    };
    struct Spans {
        double longest_ns = 0;
        // If they stand for blocks of SAMPLE: the time of those, and that of each row in them.
        Window covered{max_time, min_time};
        double slot_ns = 0;

        [[nodiscard]] bool is_sampled() const { return covered.end != min_time; }
        void merge(const Spans& other);
        void persist(Archive& archive) { archive(1, longest_ns, 2, covered, 3, slot_ns); }
    };
    struct Rows : Sums, Ends, Spans {
        bool any_unwanted = false;
    };
    [[nodiscard]] Rows rows_in(std::span<const uint32_t> slots);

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

    void forget(SensorId owner, std::string_view key = {});
    void persist(Archive& archive);

private:
    void catch_up();
    void finish(size_t aggregate, std::span<const uint32_t> slots, const WindowFacts& facts);
    void set_capacity(size_t capacity);
    void add_ends_and_spans();

    std::vector<std::unique_ptr<Accumulators>> aggregates_;
    std::map<size_t, GapAudit> audits_;  // Audits by aggregate.
    size_t storing_ = 0;                 // The aggregates that store values.
    bool tracks_ends_;
    bool averages_periods_ = false;
    std::vector<Sums> slots_;
    std::vector<uint8_t> any_unwanted_;
    std::vector<Ends> ends_;
    std::vector<Spans> spans_;
    std::vector<uint32_t> free_;
    std::vector<uint8_t> is_owner_;  // By id, if an aggregate stores values.
    uint64_t owners_ = 0;
    size_t capacity_ = SIZE_MAX;

    const Batch* batch_ = nullptr;
    size_t added_rows_ = 0;
    std::vector<uint32_t> pending_;  // The slots of the rows from `added_rows_` on.
    std::vector<Outcome> outcomes_;
};

}  // namespace decant
