// Keeps a query's rows on their way to its subscribers, and revises them when late readings or an edit call for it.
// It outlives the running query, so that one which takes its place can go on from it.
#pragma once

#include "daemon/history/backlog.h"
#include "daemon/history/job.h"
#include "daemon/history/open_lines.h"
#include "daemon/runtime/past.h"
#include "daemon/runtime/running_query.h"

namespace decant::history {

class QueryHistory final : public Receiver, public StreamFollower, private JobHost {
public:
    // What a query leaves to the one that takes its place.
    enum class Succession : uint8_t {
        none,        // Its windows close.
        warm,        // Its successor learns from the history.
        carry_over,  // Its successor takes its state.
    };

    QueryHistory(Store& store, WallClock wall) : store_(store), wall_(std::move(wall)) {}

    // For a query that has just been created. `link` comes next, and then `start`.
    void attach(RunningQuery& query, const RunningStream& stream, Chain chain);
    // The arguments must last until the next `link`, or `detach`.
    void link(Streams streams, std::vector<QueryHistory*> upstream, std::vector<QueryHistory*> sources);
    void start();
    // Before the query stops, or is dropped.
    void retire(Succession succession);
    // The running query is gone.
    void detach() {
        unlink();
        query_ = nullptr;
    }
    [[nodiscard]] bool is_attached() const { return query_ != nullptr; }
    [[nodiscard]] Succession succession() const { return succession_; }
    // Can a query of this chain, on these histories, be warmed in its place?
    [[nodiscard]] bool can_warm(const Chain& next, const Streams& streams) const;
    // Its subscribers may have had other rows for the readings before this time.
    void revise_only_before(Time time) { revisions_before_ = std::max(revisions_before_, time); }
    // Its rows before now were not kept.
    void start_now();

    // The rows of the live query.
    void push(const Batch& batch) override;
    void advance(const Progress& progress) override;

    [[nodiscard]] bool can_revise(Time time) const override;
    void foresee(size_t stream, const Batch& readings, Time oldest) override;
    void follow(size_t stream, const Batch& readings) override;
    void follow(size_t stream, const Progress& progress) override;

    void reprocess(TimeRange period);
    // Treats the readings that the edit bears on like late ones, as far as they are kept.
    void revise_for(const command::EditTable& edit, const Table& table);
    [[nodiscard]] bool is_beyond_reach(const command::EditTable& edit, const Table& table) const;
    // `at_once` does not wait for more late readings.
    [[nodiscard]] bool has_work(bool at_once) const;
    [[nodiscard]] bool is_warming() const { return is_attached() && query_->is_waiting; }
    [[nodiscard]] bool is_reprocessing() const { return reprocess_.has_value(); }
    // Starts a job if none is under way, and gives the end of its next step. Only if it has work.
    Time prepare_step(size_t readings);
    void step(Time to);
    size_t step_readings = 2'048;  // As many as make a step of the right length.

    [[nodiscard]] const Chain& chain() const override { return *chain_; }
    Ledger& ledger() override { return ledger_; }
    // It has all rows from this time on.
    [[nodiscard]] Time reach() const;
    [[nodiscard]] bool reads(const StreamHistory& stream) const { return std::ranges::count(streams(), &stream) > 0; }
    // No job needs the readings before this time.
    [[nodiscard]] Time oldest_needed() const;
    // An export that was asked for then should wait. Work that may not end soon is waited for only `briefly`.
    [[nodiscard]] bool has_work_from(std::chrono::steady_clock::time_point time, bool briefly) const;
    [[nodiscard]] PastFigures figures() const;

    void persist(Archive& archive);

private:
    static constexpr FrameId handover_id{"handover"};

    struct Links {
        Streams streams;                      // Empty if the query cannot be revised.
        std::vector<QueryHistory*> upstream;  // In the order of its chain's queries, and so with itself last.
        std::vector<QueryHistory*> sources;
        std::vector<QueryHistory*> readers;
    };
    // Where the query stood when it was replaced.
    struct Handover {
        Time from = min_time;       // The first row that it had not given.
        Time watermark = min_time;  // Of its stream.
        Duration span = 0;

        void persist(Archive& archive) { archive(1, from, 2, watermark, 3, span); }
    };

    [[nodiscard]] const Streams& streams() const override { return links_.streams; }
    [[nodiscard]] Rerun::Present present() const override;
    RejectCounts& reject_counts() override { return query_->reject_counts; }
    [[nodiscard]] bool is_overtaken(const Batch& rows, size_t row) const override {
        return job_ && job_->has_given(rows, row);
    }
    [[nodiscard]] bool is_owed(const Batch& rows, size_t row) const override;
    void offer(const Batch& rows) override;
    void offer_warmed(const Batch& all) override;
    bool take_late(const Schema& schema, const Batch& rows, size_t row, bool is_unseen) override;

    void foresee_lines(size_t stream, const Batch& readings, Time in_time);
    void add_to_backlog(const std::optional<std::string>& partition, TimeRange times, bool is_revision = false);
    void revisit(const Schema& schema, std::string_view key, Time from, Time to);
    // The live query may be waiting for this very reading, which it will never get.
    [[nodiscard]] bool is_held_up(Time time) const { return chain_->waits_for_all && time >= frontier_; }
    // The times of its readings that can be revised.
    [[nodiscard]] TimeRange revisable_times() const;
    void unlink();
    void keep_rows_of(const QuerySpec& spec);
    void note_tuning();
    [[nodiscard]] Time warms_from(const Chain& next) const;
    [[nodiscard]] Time in_time_from(size_t stream) const;
    [[nodiscard]] bool guards(const Batch& rows) const;
    // For a row that the live query has turned away, and so for the queries that read it too.
    bool take_turned_away(const Schema& schema, const Batch& rows, size_t row, bool is_unseen);
    void count_late(const Schema& schema, const Batch& rows, size_t row);
    void pass_to_readers(const Batch& rows);
    std::optional<Batch> without_withheld(const Batch& rows);
    // Gives up the open lines, and works out the rows that waited for them.
    void give_withheld();

    // A hasty job warms only the open windows.
    void start_job(bool is_hasty = false);
    [[nodiscard]] std::optional<Order> order_for_backlog();
    [[nodiscard]] TimeRange on_both_grids(TimeRange range, const Order& order);
    void count_lost(size_t readings);
    [[nodiscard]] Order order_to_reprocess(TimeRange period) const;
    void hand_over();
    void adopt_as_patch();
    void abandon_job();
    void restore_jobs(const std::string& job, const std::vector<std::string>& patches);

    Store& store_;
    WallClock wall_;
    RunningQuery* query_ = nullptr;
    const RunningStream* stream_ = nullptr;
    std::unique_ptr<Chain> chain_;
    Links links_;
    Succession succession_ = Succession::none;
    std::string carried_;  // The state of the query that it takes over from.

    Ledger ledger_;
    Backlog backlog_;
    OpenLines open_lines_{backlog_};
    std::deque<Tuning> tunings_;
    size_t noted_changes_ = 0;  // Those of single sensors, in all tunings but the first.
    std::optional<TimeRange> reprocess_;
    Handover handover_;
    Time frontier_ = min_time;        // The live query has given all rows before this.
    Time newest_reading_ = min_time;  // That the live query has had.
    Time guard_until_ = min_time;     // A live row before this may have been given already.
    Time edited_at_ = min_time;       // Rows before this are of another query, and are revised only where they must be.
    Time revisions_before_ = min_time;  // Rows before this had other windows.
    Duration old_span_ = 0;             // The longest of those.
    Time cold_until_ = min_time;        // The live query lacks readings before this, or had them by another definition.
    std::unique_ptr<Job> job_;
    OpenLines::Maker maker_ = OpenLines::Maker::other;  // Of the rows that are being published.
    // The jobs that follow the present. Each gives the rows of its partitions in place of the live query.
    std::vector<std::unique_ptr<Job>> patches_;
};

}  // namespace decant::history
