// Makes one batch from the rows of several.
#pragma once

#include "engine/data/batch.h"
#include "engine/exec/worker_pool.h"

namespace decant {

struct RowRange {
    uint32_t batch;
    uint32_t begin;
    uint32_t end;
};

// Fills `to`, which is empty and has the same columns. No range is empty. The workers take a few columns each.
void interleave(std::span<const Batch* const> batches, std::span<const RowRange> ranges, Batch& to, WorkerPool& pool);

}  // namespace decant
