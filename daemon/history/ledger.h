// The rows that a query has given: it publishes them, and keeps them as they now stand.
#pragma once

#include "daemon/history/shelf.h"
#include "daemon/runtime/publisher.h"

namespace decant::history {

class Ledger {
public:
    // For rows that nobody has had yet.
    void publish(const Batch& rows);
    // For what a job has found. `blanked` of the revisions lack a value that the row which they replace had.
    void amend(const Batch& firsts, const Batch& revisions, size_t blanked);

    // For each row: has a row of its keys been given for a time that it covers? With `before`, also one that starts
    // up to so much earlier and covers its start.
    [[nodiscard]] std::vector<bool> overlaps(const Batch& rows, Duration before = 0);

    std::optional<Shelf> shelf;  // None under HISTORY NONE.
    Publisher* publisher = nullptr;
    std::function<void(const Batch&)> on_amended;
    // Gives the rows that may go out now, if some must wait for a job.
    std::function<std::optional<Batch>(const Batch&)> without_withheld;
    Time newest = min_time;  // The latest time of any row.
    uint64_t revised = 0;

private:
    void give(const Batch& rows);

    Batch kept_;
};

// Wants the keys that these rows have. The rows must outlive it.
KeyFilter keys_of(const Batch& rows);
// Appends a row with the time and keys of this one, and no values. The caller gives it its revision.
void add_withdrawal(Batch& revisions, const Batch& rows, size_t row);
// Just after the time that the row stands for.
inline Time end_of(const Batch& rows, size_t row) {
    return rows.times[row] + std::max<Duration>(1, std::llround(rows.span_ns[row]));
}

}  // namespace decant::history
