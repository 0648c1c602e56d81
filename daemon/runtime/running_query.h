// A query while it runs. It holds references to its own parts, so it never moves.
#pragma once

#include "daemon/runtime/fanout.h"
#include "daemon/runtime/ledger.h"
#include "daemon/runtime/publisher.h"
#include "daemon/runtime/tuning_thread.h"
#include "lang/binder.h"
#include "optimizer/tuner.h"

namespace decant {

// What the queries of a runtime share for their tuning.
struct TuningContext {
    TuningThread* thread = nullptr;              // With none, a round runs at once, inside the event that made it due.
    size_t mirror_bytes = limits::mirror_bytes;  // For each query.
    std::vector<std::pair<std::shared_ptr<const QuerySpec>, Change>> changes{};  // On their way to sys.tuning.
};

class RunningQuery final : private Receiver {
public:
    using Sources = std::function<Fanout&(const std::string& name)>;

    // Its sources must outlive it, or it must be stopped first. So must `tuning`.
    RunningQuery(std::shared_ptr<const QuerySpec> definition, const Sources& sources, Publisher output, Ledger account,
                 TuningContext& tuning);
    RunningQuery(const RunningQuery&) = delete;
    RunningQuery& operator=(const RunningQuery&) = delete;
    ~RunningQuery() override { drop_round(); }

    // Closes its open windows, and stops reading.
    void stop();
    void alter(const command::Alter& alter);
    // Takes the verdict of a round that has ended, and starts one that is due.
    void tune();

    std::shared_ptr<const QuerySpec> spec;
    Ledger ledger;
    Fanout readers;
    Publisher publisher;
    std::unique_ptr<Pipeline> pipeline;
    Tuner tuner;
    std::vector<std::vector<double>> shown_front;  // What PICK picks from.

private:
    void push(const Batch& batch) override { pipeline->push(batch); }
    void advance(const Progress& progress) override;
    [[nodiscard]] Time oldest_usable() const override { return pipeline->oldest_usable(); }
    [[nodiscard]] Time next_call() const override { return pipeline->next_call(); }
    void spare_ingest();
    void drop_round();

    TuningContext& tuning_;
    std::shared_ptr<TuningJob> job_;
    uint64_t rows_copied_ = 0;
    std::chrono::steady_clock::time_point copied_by_;
    std::vector<std::pair<Fanout*, Receiver*>> inputs_;  // That of its FROM is the last.
};

}  // namespace decant
