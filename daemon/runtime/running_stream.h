// A stream while it runs. It holds references to its own parts, so it never moves.
#pragma once

#include <memory>

#include "daemon/runtime/fanout.h"
#include "daemon/runtime/publisher.h"
#include "daemon/runtime/reject_counts.h"
#include "daemon/runtime/saved.h"
#include "engine/clock/watermark_gate.h"
#include "engine/exec/loss_reporter.h"
#include "engine/exec/pipeline.h"
#include "engine/health/health.h"
#include "lang/catalog.h"

namespace decant {

class RunningStream {
public:
    RunningStream(const std::shared_ptr<const StreamSpec>& spec, const WallClock& wall, EventQueue* rejects,
                  bool keeps_recent_rows);

    [[nodiscard]] const std::shared_ptr<const StreamSpec>& spec() const { return builder.spec(); }
    void subscribe(const std::shared_ptr<Subscriber>& subscriber, const EncodeOptions& options);
    // Stops giving readings their quality once nobody tails the stream itself.
    void drop_idle_tail();
    [[nodiscard]] bool is_read() const { return readers.has_readers() || tail_ != nullptr; }

    [[nodiscard]] uint64_t received() const { return gate.accepted() + reject_counts.readings(); }

    void save(SavedObject& saved);
    // Only for a stream that has seen nothing yet.
    Status restore(const SavedObject& saved);

    RowBuilder builder;
    RejectCounts reject_counts;
    Fanout readers;
    Health health;
    LossReporter gate_rejects;
    WatermarkGate gate;
    Publisher publisher;

private:
    RejectCounts tail_reject_counts_{"", "", nullptr};  // What a tail cannot show is no loss to the stream.
    std::unique_ptr<Pipeline> tail_;
};

}  // namespace decant
