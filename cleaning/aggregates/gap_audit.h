// Tests the bars of means that lack a block. For a few windows a second mean is kept, from which a block is hidden, and
// its bar must hold the mean of the whole window.
#pragma once

#include <array>

#include "cleaning/aggregates/aggregate.h"
#include "engine/quality/audit.h"

namespace decant {

class GapAudit {
public:
    static bool suits(const AggregateKind& kind) {
        return kind.lineage == Lineage::Kind::mean && !kind.stores_values && !kind.is_circular;
    }

    GapAudit(const AggregateSpec& spec, const Level& level, AuditTally& tally);

    // The slot will hold this whole window.
    void open(uint32_t slot, Window window);
    void add(const Batch& batch, size_t first_row, std::span<const uint32_t> slots);
    [[nodiscard]] bool has(uint32_t slot) const { return slot != no_slot && slots_[slot % trials] == slot; }
    // `memory` is what the aggregate knew before this window.
    void judge(uint32_t slot, WindowFacts facts, const Memory& memory, const Measurement& whole);
    void drop(uint32_t slot);

private:
    static constexpr uint32_t trials = 32;

    Level level_;
    AuditTally& tally_;
    std::unique_ptr<Accumulators> means_;
    std::array<uint32_t, trials> slots_{};
    std::array<Window, trials> hidden_{};
    uint32_t open_ = 0;
    uint64_t turn_ = 0;
};

}  // namespace decant
