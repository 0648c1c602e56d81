// A stream while it runs. It holds references to its own parts, so it never moves.
#pragma once

#include <memory>
#include <set>

#include "daemon/runtime/fanout.h"
#include "daemon/runtime/publisher.h"
#include "daemon/runtime/reject_counts.h"
#include "daemon/runtime/repeat_filter.h"
#include "daemon/runtime/saved.h"
#include "engine/clock/watermark_gate.h"
#include "engine/exec/loss_reporter.h"
#include "engine/exec/pipeline.h"
#include "engine/health/health.h"
#include "lang/catalog.h"

namespace decant {

// Stands between a stream's gate and its health, and keeps the readings that pass.
class Recorder : public Receiver, public KeptRows {};

class RunningStream {
public:
    RunningStream(const std::shared_ptr<const StreamSpec>& spec, const WallClock& wall, EventQueue* rejects,
                  bool keeps_recent_rows, size_t last_readings);

    // Gives the readings with the verdicts of the repeat filter, which those of a log have already.
    const Batch& judge(const Batch& readings, bool is_judged);
    const Batch& judge(const Batch&& readings, bool is_judged) = delete;
    void admit(const Batch& judged, Time wall);

    [[nodiscard]] const std::shared_ptr<const StreamSpec>& spec() const { return builder.spec(); }
    void subscribe(const std::shared_ptr<Subscriber>& subscriber, const EncodeOptions& options);
    // Stops giving readings their quality once nobody tails the stream itself.
    void drop_idle_tail();
    [[nodiscard]] bool is_read() const { return readers.has_readers() || tail_ != nullptr; }

    [[nodiscard]] uint64_t received() const { return gate.accepted() + reject_counts.readings(); }

    // The readings that share their time and keys with an earlier one, and differ from it.
    [[nodiscard]] uint64_t conflicting() const { return conflicting_; }

    void save(SavedObject& saved);
    // Only for a stream that has seen nothing yet.
    Status restore(const SavedObject& saved);

    RowBuilder builder;
    RejectCounts reject_counts;
    Fanout readers;
    Health health;
    RepeatFilter repeats;
    Recorder* recorder = nullptr;  // Null with no history.
    WatermarkGate gate;
    Publisher publisher;

private:
    // Where the gate's rows go.
    class Accepted final : public Receiver {
    public:
        explicit Accepted(RunningStream& stream) : stream_(stream) {}

        void push(const Batch& batch) override;
        void advance(const Progress& progress) override;
        [[nodiscard]] Time oldest_usable() const override { return stream_.health.oldest_usable(); }
        [[nodiscard]] Time next_call() const override { return stream_.health.next_call(); }

    private:
        RunningStream& stream_;
    };

    // Where its rejects go.
    class Refused final : public RowRejects {
    public:
        explicit Refused(RunningStream& stream) : counts_(stream.reject_counts, stream.readers) {}

        void reject(Reason reason, const std::function<std::string()>& detail, const Schema& schema, const Batch& batch,
                    size_t row) override;

        std::set<std::string> were_ahead;  // The keys of readings whose times the repeat filter must take back.

    private:
        LossReporter counts_;
    };

    Accepted accepted_{*this};
    Refused refused_{*this};
    bool checks_repeats_;
    LastReadings last_readings_;
    uint64_t conflicting_ = 0;
    Batch admitted_;
    RejectCounts tail_reject_counts_{"", "", nullptr};  // What a tail cannot show is no loss to the stream.
    std::unique_ptr<Pipeline> tail_;
};

}  // namespace decant
