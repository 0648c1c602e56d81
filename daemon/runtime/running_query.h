// A query while it runs. It holds references to its own parts, so it never moves.
#pragma once

#include "daemon/runtime/fanout.h"
#include "daemon/runtime/publisher.h"
#include "daemon/runtime/query_quota.h"
#include "daemon/runtime/reject_counts.h"
#include "daemon/runtime/remote_search.h"
#include "daemon/runtime/saved.h"
#include "daemon/runtime/thread_pool.h"
#include "daemon/runtime/tuning_thread.h"
#include "lang/binder.h"
#include "optimizer/control/tuner.h"

namespace decant {

// What the queries of a runtime share.
struct QueryContext {
    TuningThread* thread = nullptr;              // With none, a round runs at once, inside the event that made it due.
    size_t mirror_bytes = limits::mirror_bytes;  // For each query.
    EventQueue events{};
    bool is_daemon = false;
    size_t workers = 1;
    bool keeps_causes = false;
    QuotaPool quota_pool{};
    ThreadPool pool{workers};
    std::vector<RemoteSearch*> remote_searches{};
};

class RunningQuery final {
public:
    using Sources = std::function<Fanout&(const std::string& name)>;

    // Its sources must outlive it, or it must be stopped first. So must `context`. `saved` may be null.
    RunningQuery(std::shared_ptr<const QuerySpec> definition, const Sources& sources, Publisher output,
                 RejectCounts counts, QueryContext& context, const SavedObject* saved);
    ~RunningQuery() { drop_round(); }

    // Closes its open windows, and stops reading.
    void stop();
    // Stops reading, and leaves its windows open.
    void detach();
    [[nodiscard]] bool is_stopped() const { return inputs_.empty(); }
    void alter(const command::Alter& alter);
    // Its goal is that of its statement again, and nothing is pinned or paused.
    void forget_alterations();
    [[nodiscard]] bool is_suspended() const { return quota_.is_suspended(); }
    // Takes in the fits that another thread has finished.
    void poll() const {
        if (!is_suspended()) pipeline->poll();
    }
    // Does what is due by the wall clock.
    void tick();
    // Sets the parameters as they were before a restart. They must be valid.
    void set_parameters(const Parameters& changed, const std::vector<uint8_t>& pinned);
    // Takes the verdict of a round that has ended, and starts one that is due.
    void tune();
    // The other process that runs its searches, or null.
    [[nodiscard]] RemoteSearch* remote_search() const;

    void save(SavedObject& saved);
    // Call once its sinks are attached, with what it was made from. Fails if its pipeline had to start afresh.
    Status finish_restoring(const SavedObject& saved);

    std::shared_ptr<const QuerySpec> spec;
    Status restored = Ok{};  // Why its pipeline could not be restored, if so.
    RejectCounts reject_counts;
    Fanout readers;
    Publisher publisher;
    std::unique_ptr<Pipeline> pipeline;
    Tuner tuner;
    std::vector<std::vector<double>> shown_front;  // What PICK picks from.
    // The changes of sensors' own values that a history has yet to note. Nothing, if there is no history.
    std::optional<OwnValues> unnoted;
    bool is_waiting = false;  // Its pipeline hears nothing, since it is to get the state of a warmed one.

private:
    // Where the rows of one source come in.
    class Input final : public Receiver {
    public:
        Input(RunningQuery& query, Fanout& from, Pipeline& to) : source(from), query_(query), pipeline_(to) {}

        void push(const Batch& batch) override;
        void advance(const Progress& progress) override;
        void lose(const Loss& loss) override;
        [[nodiscard]] Time oldest_usable() const override { return pipeline_.oldest_usable(); }
        [[nodiscard]] Time next_call() const override { return pipeline_.next_call(); }

        Fanout& source;

    private:
        [[nodiscard]] bool is_from() const { return &pipeline_ == query_.pipeline.get(); }

        RunningQuery& query_;
        Pipeline& pipeline_;
    };

    std::unique_ptr<Pipeline> make_pipeline(const SavedObject* saved);
    void step_tuner();
    void throttle_mirror();
    void drop_round();
    void start_round(RoundInput input);
    void finish_round();
    void announce_changes(bool has_new_caps);

    QueryContext& context_;
    QueryQuota quota_;
    std::shared_ptr<TuningJob> job_;
    std::optional<RoundResult> offer_;  // From another process, while `job_` checks it.
    bool has_new_goal_ = true;          // The allowance has yet to follow it.
    uint64_t rows_copied_ = 0;
    std::chrono::steady_clock::time_point copied_by_;
    std::deque<Input> inputs_;  // The input of its FROM comes last. Empty once it is stopped.
};

}  // namespace decant
