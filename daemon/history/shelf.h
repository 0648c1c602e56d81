// The history of one stream or query: its newest rows in memory, and the others in the store.
#pragma once

#include "daemon/history/store.h"
#include "daemon/runtime/row_buffer.h"

namespace decant::history {

// Hears of the rows that are added to a shelf.
class ShelfWatcher {
public:
    virtual ~ShelfWatcher() = default;
    virtual void on_added(const Batch& rows) = 0;
};

class Shelf final : public KeptRows {
public:
    static constexpr size_t most_step_rows = 131'072;

    // The store must outlive it. `clock` gives the time on the stream that its rows come from.
    Shelf(Store& store, Schema schema, std::function<Time()> clock);

    // Its rows leave the store. It is of no use afterwards.
    void discard() { store_.remove_shelf(id_); }
    // The rows now have these fields, and the same keys.
    void follow(const Schema& schema);

    // A row with a revision replaces the earlier rows of its time and keys.
    void add(const Batch& rows);
    // Moves the rows that are in memory to the store.
    void seal();
    // Drops them.
    void give_up();
    void expire(Time before);
    // Rows before this time were never added.
    void start_at(Time time) { store_.lose_until(id_, time, ""); }
    void watch(const std::shared_ptr<ShelfWatcher>& watcher) { watchers_.push_back(watcher); }

    // The rows as they now stand, by time and then by key, and the withdrawals that stand in place of others.
    Batch read(TimeRange range, KeyFilter& keys);
    // Visits all rows in the range, and others with them, in no useful order.
    void scan(TimeRange range, KeyFilter& keys, const RowVisitor& visit);
    void scan_at(std::span<const Time> times, KeyFilter& keys, const RowVisitor& visit) override;

    // About how many rows lie in the range.
    [[nodiscard]] double estimate(TimeRange range) const;
    // The time up to which reading, from `from` on, takes about so many rows. `max_time` if there are no more.
    [[nodiscard]] Time end_of_step(Time from, size_t rows, const KeyFilter& keys) const;

    [[nodiscard]] const Schema& schema() const { return schema_; }
    // Of all rows that it has ever had.
    [[nodiscard]] Time first() const { return first_; }
    [[nodiscard]] Time last() const { return last_; }
    // The time of its first row from `from` on, or a little less. `max_time` if there is none.
    [[nodiscard]] Time first_from(Time from) const;
    [[nodiscard]] Time lost_until() const { return store_.listing(id_).lost_until; }
    [[nodiscard]] uint64_t stored_bytes() const { return store_.listing(id_).bytes; }
    [[nodiscard]] size_t bytes_in_memory() const { return newest_.bytes(); }

    // To restore a shelf: restore the store, `delist`, read the shelf if it was saved, and `enlist`.
    void persist(Archive& archive);
    void delist() { id_ = 0; }
    // True if the store did not know it.
    bool enlist();
    [[nodiscard]] uint64_t id() const { return id_; }

private:
    // So many rows between two times.
    struct Stretch {
        Time first;
        Time last;
        double rows;

        [[nodiscard]] double rows_in(TimeRange range) const;
    };

    void scan_where(Time from, const std::function<bool(Time first, Time last)>& is_wanted, KeyFilter& keys,
                    const RowVisitor& visit);
    [[nodiscard]] std::vector<Stretch> stretches(TimeRange range, const KeyFilter& keys) const;
    [[nodiscard]] Time horizon_of(Time last) const;

    Store& store_;
    uint64_t id_;
    Schema schema_;
    std::function<Time()> clock_;
    RowBuffer newest_;
    Time first_ = max_time;
    Time last_ = min_time;
    Time usual_from_ = min_time;  // A row before this is a straggler.
    size_t failed_at_bytes_ = 0;  // The size of `newest_` when it last could not be sealed.
    std::vector<std::weak_ptr<ShelfWatcher>> watchers_;
};

// Leaves out the withdrawals.
void keep_standing(Batch& rows);
// By time, then by key, and else in the order that they have.
std::vector<uint32_t> in_order(const Batch& rows);
// Where the rows of the time and keys of `row` end, in a batch that is in order.
size_t end_of_group(const Batch& rows, size_t row);

}  // namespace decant::history
