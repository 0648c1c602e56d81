// A query with all that it reads, and how far the effect of one reading goes in it.
#pragma once

#include "engine/exec/window_grid.h"
#include "lang/catalog.h"

namespace decant::history {

class Chain {
public:
    Chain(const Catalog& catalog, const std::shared_ptr<const QuerySpec>& query);

    [[nodiscard]] const Plan& plan() const { return *queries.back()->plan; }
    // The time of the first row whose window holds a reading of this time.
    [[nodiscard]] Time first_affected(Time time) const;
    // One of its stages may read this column of a stream.
    [[nodiscard]] bool may_read(const std::string& column) const;
    // The values of `keys` in a key of this schema. Nothing, if it lacks one of them.
    [[nodiscard]] std::optional<std::string> partition_of(const Schema& schema, std::string_view key) const;

    std::vector<std::shared_ptr<const StreamSpec>> streams;  // That of its FROMs comes last.
    std::vector<std::shared_ptr<const QuerySpec>> queries;   // Each after those that it reads.
    // The keys that no stage crosses. Readings that differ in one are in different partitions, and never meet.
    std::vector<std::string> keys;
    std::string obstacle;  // Why its rows cannot be worked out again, if so.

    bool is_pointwise = true;         // Each reading gives its own row, whenever it comes.
    bool starts_tumbling = false;     // It takes readings in any order, for as long as their window is open.
    bool follows_own_clocks = false;  // All its stages go by each sensor's own time.
    bool is_stale = false;            // A row may come long after the time that the query has told.
    bool learns_noise = false;        // Its error bars depend on earlier readings.
    bool learns = false;              // So do its values.
    bool lasts = false;               // A reading may bear on rows at any distance.
    bool moves = false;               // A reading changes which later rows there are.
    bool has_twins = false;           // Its accuracy is learned.
    bool bridges = false;             // A row draws a line from its sensor's reading before, however long ago that was.
    bool conserves = false;           // The row after a gap has all the increase of the gap.
    bool waits_for_all = false;       // A sensor that is away holds back the rows of all others.
    Duration span = 0;                // The time that the readings of one row's windows may cover.
    Duration forget_after = 0;
    Duration within = 0;  // The longest of its joins.

private:
    void take_in(const Plan& plan, bool is_branch);
    void take_in(const Stage& stage, bool is_branch);

    std::vector<WindowGrid> grids_;  // The windows on the way from its FROM, up to the first that is not fixed.
    Duration unfixed_span_ = 0;      // Of the other windows.
    bool has_join_ = false;
    bool combines_sensors_ = false;
};

// The two differ only in what they let through and in their tables, so one can go on from the other's state.
bool is_alike(const Plan& one, const Plan& other);

}  // namespace decant::history
