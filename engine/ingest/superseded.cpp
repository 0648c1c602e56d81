#include "engine/ingest/superseded.h"

namespace decant {

void drop_superseded(Batch& rows, const SupersededAction& on_dropped) {
    if (rows.revisions.is_all(0)) return;
    std::vector<uint32_t> standing;
    for (uint32_t begin = 0, end = 0; begin < rows.size(); begin = end) {
        uint32_t highest = begin;
        for (; end < rows.size() && rows.times[end] == rows.times[begin] && rows.sensors[end] == rows.sensors[begin];
             ++end)
            if (std::abs(rows.revisions[end]) >= std::abs(rows.revisions[highest])) highest = end;
        const int64_t revision = rows.revisions[highest];
        for (uint32_t row = begin; row < end; ++row) {
            if (revision == 0 || (row == highest && revision > 0))
                standing.push_back(row);
            else
                on_dropped(rows, row, revision < 0 ? "the row has been withdrawn" : "a revision replaces the row");
        }
    }
    rows.retain(standing);
    rows.revisions.fill(0);
}

}  // namespace decant
