// What a job is to work out again, and which readings that takes.
#pragma once

#include <boost/unordered/unordered_flat_set.hpp>

#include "daemon/history/chain.h"
#include "daemon/history/partitions.h"
#include "daemon/history/stream_history.h"

namespace decant::history {

using Streams = std::vector<StreamHistory*>;  // In the order of a chain's.
// Hashes of the keys and times of rows.
using RowPrints = boost::unordered_flat_set<uint64_t>;
uint64_t print_of_place(const Batch& rows, size_t row);

struct Order {
    // Stored: add to the end only.
    enum class Purpose : uint8_t { late, reprocess, warm };

    Purpose purpose = Purpose::late;
    Partitions partitions{};
    TimeRange rows{};    // For late readings: only the earliest time at which a row may change.
    TimeRange late{};    // The times of the late readings.
    RowPrints unseen{};  // Those that the live query has turned away, so that it has not counted what they break.
    TimeRange covers{max_time, min_time};  // Rows that it must work out, whatever their readings.
    Time revisions_before = min_time;
    Time given_until = max_time;  // The live query has given its rows before this.
    bool is_hasty = false;        // Its stages get no readings to learn from.
    bool has_revisions = false;   // Some of the late readings replace others.
    bool has_edits = false;       // Some are late only in that a table has been edited.

    void persist(Archive& archive) {
        archive(1, purpose, 2, partitions, 3, rows, 4, late, 5, unseen, 6, revisions_before, 7, has_revisions, 8,
                given_until, 9, covers, 10, has_edits);
    }
};

// Which readings are played before the rows of an order, so that the stages are as they were.
struct Lead {
    Time from = min_time;
    // Until this time only the sensors that are not `present` are played. Stages remember those that have been away.
    Time all_from = min_time;
    std::vector<std::set<std::string, std::less<>>> present;  // By stream.
    // Where rows follow from the count of readings, a sensor starts at one of the rows that it has given.
    std::map<std::string, Time, std::less<>> starts;
    bool is_whole = false;  // It has all readings that the streams have ever had.

    void persist(Archive& archive) { archive(1, from, 2, all_from, 3, present, 4, starts); }
};

// Readings stay in the store for a while after they have left their stream's HISTORY.
enum class Reach : uint8_t { promised, stored };
// Rows from this time on have all their input in the histories. `min_time` if all rows have.
Time whole_from(const Chain& chain, const Streams& streams, Reach reach = Reach::promised);
// Wants the keys of this schema that are in the partitions. The arguments must outlive it.
KeyFilter filter_for(const Chain& chain, const Schema& schema, const Partitions& partitions);

// The first row that late readings of these partitions may change.
Time first_row_for(const Order& order, const Chain& chain, const Streams& streams);
// For how long after a reading the stages that learn still show it.
Duration memory_of(const Chain& chain, const Streams& streams, Time time);
// Has the stream had a later reading of these partitions than the late ones?
bool has_gone_past(const Order& order, const Chain& chain, const Streams& streams);
// For rows that had other windows: a range that cuts neither one of those nor a new one, and starts no earlier than
// `earliest`. Otherwise readings at its ends would count twice, or not at all.
TimeRange widen_to_both_grids(TimeRange range, const Order& order, const Chain& chain, Time earliest, Duration old_span,
                              Shelf& given);
// `given` may be null.
Lead lead_before(Time time, const Order& order, const Chain& chain, const Streams& streams, Shelf* given);

}  // namespace decant::history
