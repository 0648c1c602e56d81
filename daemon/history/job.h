// Works some of a query's rows out again from the history, a step at a time. If the effect of late readings reaches
// the present, the job then follows the live streams, and gives those rows in place of the live query.
#pragma once

#include "daemon/history/comparer.h"
#include "daemon/history/rerun.h"
#include "daemon/history/scope.h"
#include "daemon/runtime/reject_counts.h"

namespace decant::history {

// The query that a job works for.
class JobHost {
public:
    virtual ~JobHost() = default;

    [[nodiscard]] virtual const Chain& chain() const = 0;
    [[nodiscard]] virtual const Streams& streams() const = 0;
    [[nodiscard]] virtual Rerun::Present present() const = 0;
    virtual Ledger& ledger() = 0;
    virtual RejectCounts& reject_counts() = 0;
    // The job that is catching up has given this row already, with readings that the patches lack.
    [[nodiscard]] virtual bool is_overtaken(const Batch& rows, size_t row) const = 0;
    // It has waited for a line, so no row for its time has gone out.
    [[nodiscard]] virtual bool is_owed(const Batch& rows, size_t row) const = 0;
    // For rows that may have been given already.
    virtual void offer(const Batch& rows) = 0;
    // For the rows of a job that warms the query.
    virtual void offer_warmed(const Batch& all) = 0;
    // The row is late even for a job that follows the present. False if no other job can use it.
    virtual bool take_late(const Schema& schema, const Batch& rows, size_t row, bool is_unseen) = 0;
};

class Job final : private Receiver {
public:
    enum class Outcome : uint8_t {
        goes_on,
        done,
        caught_up,  // It has played all readings, and has more rows to give.
        lost,       // The history has lost readings that it needs.
    };

    // The host must outlive it. Either `start` or `restore` comes next.
    explicit Job(JobHost& host) : host_(host), produced_(host.chain().plan().output.schema) {}
    void start(Order order);
    Status restore(std::string_view saved);
    [[nodiscard]] std::string save();

    // Where a step over about so many readings ends: `max_time` for the last.
    [[nodiscard]] Time end_of_step(size_t readings) const;
    Outcome step(Time to);

    // Once it has caught up.
    void follow(size_t stream, const Batch& readings);
    void follow(size_t stream, const Progress& progress);
    // The live query has turned this row away, and this job is about to get it.
    void take_over(const Batch& rows, size_t row, bool is_unseen);
    // It gives this row, which is the live query's, in its place.
    bool owns(const Batch& rows, size_t row);
    [[nodiscard]] bool has_given(const Batch& rows, size_t row) const { return comparer_.has_passed(rows, row); }
    void give_up(const Partitions& partitions);
    [[nodiscard]] bool is_done() const {
        return order_.partitions.empty() || comparer_.settled() >= comparer_.range.to;
    }

    // It gives rows at least up to this time.
    void hold_until(Time time) { held_until_ = time; }
    [[nodiscard]] const Order& order() const { return order_; }
    [[nodiscard]] TimeRange rows() const { return comparer_.range; }
    // It has played the readings before this time.
    [[nodiscard]] Time cursor() const { return cursor_; }
    // The last progress of its rows.
    [[nodiscard]] const Progress& progress() const { return progress_; }
    [[nodiscard]] Rerun& rerun() { return *rerun_; }
    // The last that its stages have said of each sensor and column.
    [[nodiscard]] std::vector<HealthNotice> notices() const;

    void persist(Archive& archive);

private:
    // Counts only what the live query could not.
    class Rejects final : public RowRejects {
    public:
        Rejects(Job& job, bool is_own) : job_(job), is_own_(is_own) {}

        void reject(Reason reason, const std::function<std::string()>& detail, const Schema& schema, const Batch& batch,
                    size_t row) override;
        void reject_by_rule(const std::string& rule, const Schema& schema, const Batch& batch, size_t row) override;
        void revisit(const Schema& schema, std::string_view key, Time from, Time to) override;
        void notice(const HealthNotice& notice) override;

    private:
        [[nodiscard]] bool is_unseen(const Batch& batch, size_t row) const;

        Job& job_;
        bool is_own_;
    };

    void push(const Batch& batch) override { produced_.add(batch); }
    void advance(const Progress& progress) override { progress_ = progress; }

    Status make_rerun(Rerun::Saved saved);
    void make_filters();
    void play(Time to);
    void catch_up();
    void await_sensors(size_t stream, const Batch& readings);
    void find_end(Time at_least);
    void publish();

    JobHost& host_;
    Order order_;
    Lead lead_;
    Comparer comparer_;
    Time cursor_ = min_time;
    Progress progress_;
    // The sensors of the late stretch that have had no reading since, by stream. A stage may forget them at another
    // time than the live one, so the rows differ until they are back or forgotten.
    std::vector<std::set<std::string, std::less<>>> awaited_;
    Time back_at_ = min_time;  // The latest time at which one came back.
    Duration memory_ = 0;
    Time held_until_ = min_time;
    Time newest_ = min_time;  // Of its own rows, and of those that the live query had for its partitions.
    std::map<std::pair<std::string, std::string>, std::tuple<HealthEvent, Time, std::string>> notices_;

    Rejects own_rejects_{*this, true};
    Rejects other_rejects_{*this, false};
    std::unique_ptr<Rerun> rerun_;
    RowBuffer produced_;
    std::vector<KeyFilter> all_sensors_;     // By stream.
    std::vector<KeyFilter> absent_sensors_;  // By stream.
    KeyFilter own_rows_;
    std::vector<SensorMemo> own_sensors_;  // By stream, and last for the query's rows.
};

}  // namespace decant::history
