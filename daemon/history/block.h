// Rows as the history stores them: in compressed blocks of columns, each of a few sensors and a stretch of time.
// See docs/internals/stored-formats.md.
#pragma once

#include "daemon/runtime/kept_rows.h"

namespace decant::history {

// What is known of a block without reading it.
struct BlockInfo {
    int64_t id = 0;  // Rises in the order in which blocks are written.
    uint64_t shelf = 0;
    Time first = min_time;
    Time last = min_time;
    Time horizon = min_time;  // Without this block, its shelf is whole only from here on.
    uint64_t key_list = 0;    // A hash of its keys.
    uint32_t rows = 0;
    uint32_t bytes = 0;

    void persist(Archive& archive) {
        archive(1, id, 2, shelf, 3, first, 4, last, 5, horizon, 6, key_list, 7, rows, 8, bytes);
    }
};

struct PackedBlock {
    BlockInfo info;  // With no id, shelf or horizon yet.
    std::string bytes;
};

// Rows outside `usual` get blocks of their own, so that a straggler does not make a block span days.
std::vector<PackedBlock> pack_blocks(const Schema& schema, const Batch& rows, TimeRange usual);
bool reads_as(const Field& stored, const Field& field);
// The columns that none of the block reads as are null.
Result<Batch> unpack_block(std::string_view bytes, const Schema& schema);

}  // namespace decant::history
