// Rows in order of time, then key, however many they are: what memory cannot hold waits in a temporary file.
#pragma once

#include "daemon/io/descriptor.h"
#include "engine/data/batch.h"

namespace decant {

// Rows of one time and key stay in the order in which they were added.
class SortedRuns {
public:
    explicit SortedRuns(const Schema& schema);

    Status add(const Batch& batch);
    // Call once, when all has been added.
    Status finish();
    // Appends the next rows, and none at the end.
    Status take(Batch& out);

    [[nodiscard]] const std::shared_ptr<KeyTable>& keys() const { return keys_.table(); }

private:
    using Place = std::pair<Time, uint32_t>;

    // Sorted rows in the file, which are read a block at a time.
    struct Run {
        uint64_t offset = 0;
        std::deque<size_t> block_bytes{};
        Batch block{};
        size_t next = 0;
    };

    void rank_keys();
    [[nodiscard]] Place place_of(const Batch& rows, size_t row) const {
        return {rows.times[row], ranks_[rows.sensors[row]]};
    }
    void sort_rows();
    Status spill();
    Status read_block(Run& run) const;
    Status gather_from_runs();

    KeyMapper keys_;
    std::vector<uint32_t> ranks_;  // By id.
    Batch rows_;
    std::vector<uint32_t> order_;
    size_t taken_ = 0;
    Descriptor file_;
    uint64_t file_bytes_ = 0;
    std::vector<Run> runs_;
};

}  // namespace decant
