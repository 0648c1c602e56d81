// The streams, queries and models that are running, and the way in for their readings.
#pragma once

#include <memory>

#include "daemon/io/files.h"
#include "daemon/runtime/deliveries.h"
#include "daemon/runtime/fit_timeline.h"
#include "daemon/runtime/observers.h"
#include "daemon/runtime/running_query.h"
#include "daemon/runtime/running_stream.h"

namespace decant {

constexpr std::string_view rejects_stream = "sys.rejects";
constexpr std::string_view tuning_stream = "sys.tuning";
constexpr std::string_view health_stream = "sys.health";

// All that a runtime knows of the world outside it.
struct RuntimeOptions {
    FileReader read_file;
    WallClock wall = [] { return min_time; };
    bool replay = false;                              // Every stream is a REPLAY.
    TuningThread* tuning_thread = nullptr;            // With none, rounds run in the caller's thread, on event time.
    size_t mirror_bytes = limits::all_mirrors_bytes;  // For all queries together.
    JobThread* fitting_thread = nullptr;              // With none, models are fitted in the caller's thread.
    FileWriter write_file{};
    bool is_daemon = false;  // Queries have a quota, and recent rows are kept.
    size_t workers = 1;
    bool keeps_causes = false;  // The counts of causes are for a summary at the end, so they outlive their sensors.
    // A stream with no history looks for repeats among this many of its last readings. With 0 it keeps them all.
    size_t last_readings = 65'536;
};

inline const FitTimeline& timeline_of(const ModelSpec& spec) {
    return dynamic_cast<const FitTimeline&>(*spec.model->fits);
}

class Dataflow final : public DecodeTarget {
public:
    explicit Dataflow(RuntimeOptions options);

    // For the executor, which has checked the definitions. `saved` is the state to go on from, or null.
    void add_stream(const std::shared_ptr<const StreamSpec>& spec);
    void add_table(const std::shared_ptr<Table>& table);
    void edit_table(const std::string& name, const TableChange& change) { catalog_.tables.at(name)->apply(change); }
    void add_model(const std::shared_ptr<const ModelSpec>& spec, const SavedObject* saved);
    // It replaces a query of the same name, which must have been stopped.
    RunningQuery& add_query(const std::shared_ptr<const QuerySpec>& spec, Publisher output, const SavedObject* saved);
    // Closes the object's windows, and ends its subscriptions.
    void remove(const std::string& name);

    RowBuilder* builder(std::string_view stream) override;
    void take(const RowBuilder& builder, const Batch& rows) override { push(builder.spec()->name, rows); }
    void reject_line(std::string_view stream, const Problem& problem, std::string_view raw) override;
    void pass_on(const std::string& sink, const Unmatched& messages) override;
    [[nodiscard]] Time arrival() const override { return options_.wall(); }
    Delivery new_delivery() override { return next_delivery(); }
    // The batch has the columns of the stream, which must exist.
    void push(std::string_view stream, const Batch& batch);
    // For rows that were decoded a while ago. They are rejected if their stream has been dropped since.
    void push_if_current(const std::shared_ptr<const StreamSpec>& stream, const Batch& rows);
    // An empty offset is forgotten; and beyond the limit, those whose keys sort last.
    void commit_offsets(const SourceOffsets& changes);
    // No crash comes between the readings and the offsets that `action` gives.
    void transaction(const std::function<void()>& action) const;
    // Call after feeding a decoder: the lines it rejected then show in sys.rejects.
    void publish_events() const { observers.notify(&DataflowObserver::on_publish); }

    // While input is waiting, no feed counts as silent.
    void tick(bool input_waiting);
    // The soonest time of a reading at which a tuner wants to look at its mirror.
    [[nodiscard]] Time next_tuner_call() const;
    // Closes the stream's windows, and waits for the fits that this starts.
    void flush(const std::string& stream);
    // The input has ended.
    void flush_all();
    // The model has the only fit that it is to have.
    void end_training(const std::string& model);
    // Shares so many bytes out between the mirrors of the queries that now have one.
    void share_mirror_bytes(size_t bytes);
    // While a log is replayed, no query tunes itself.
    void set_recovering(bool is_recovering) { context_.quota_pool.is_recovering = is_recovering; }

    [[nodiscard]] const RuntimeOptions& options() const { return options_; }
    [[nodiscard]] const Catalog& catalog() const { return catalog_; }
    [[nodiscard]] const ByName<std::unique_ptr<RunningStream>>& streams() const { return streams_; }
    [[nodiscard]] const ByName<std::unique_ptr<RunningQuery>>& queries() const { return queries_; }
    // The queries that feed the models, by model.
    [[nodiscard]] const ByName<std::unique_ptr<RunningQuery>>& trainings() const { return trainings_; }
    // `name` is a stream or a query.
    [[nodiscard]] Fanout& readers_of(const std::string& name) const;
    // Counts the lines that no stream claimed.
    [[nodiscard]] const RejectCounts& unclaimed() const { return unclaimed_; }
    [[nodiscard]] const SourceOffsets& offsets() const { return offsets_; }
    // The latest time that any stream's clock has shown after a reading.
    [[nodiscard]] Time newest_reading() const { return newest_reading_; }
    // An error while the queries hold so much memory that senders must wait.
    [[nodiscard]] Status memory_status() const { return context_.quota_pool.status(); }
    [[nodiscard]] EventQueue& events() { return context_.events; }
    [[nodiscard]] std::vector<RemoteSearch*>& remote_searches() { return context_.remote_searches; }

    [[nodiscard]] bool is_recovering() const { return context_.quota_pool.is_recovering; }
    // The time on the clock of the stream behind this stream or query.
    [[nodiscard]] Time time_of(const command::Moment& moment, const std::string& name) const;

    Observers<DataflowObserver> observers;
    Past* past = nullptr;
    // Streams whose readings are all rejected, each with the reason to give.
    ByName<std::string> closed_streams;

private:
    friend struct Runtime;  // Saves and restores it.

    std::unique_ptr<RunningQuery> start_query(const std::shared_ptr<const QuerySpec>& spec, const std::string& name,
                                              Publisher output, const SavedObject* saved);
    void find_sleepers();
    void poll_fits();
    void settle_rule_rejects();
    Time read_wall();
    void tick_streams(Time wall, bool input_waiting);

    RuntimeOptions options_;
    Catalog catalog_;
    QueryContext context_;
    RejectCounts unclaimed_{"", "", &context_.events};
    ByName<std::unique_ptr<RunningStream>> streams_;
    ByName<std::unique_ptr<RunningQuery>> queries_;
    ByName<std::unique_ptr<RunningQuery>> trainings_;
    std::vector<RunningQuery*> sleepers_;  // The queries that SAMPLE AT SOURCE.
    SourceOffsets offsets_;
    Time newest_reading_ = min_time;
    Time last_wall_ = min_time;
    uint64_t ticks_ = 0;
};

// Passes all that a decoder gives on to a dataflow, which must outlive it. A subclass overrides what it wants to see.
class DataflowProxy : public DecodeTarget {
public:
    explicit DataflowProxy(Dataflow& dataflow) : dataflow_(dataflow) {}

    RowBuilder* builder(std::string_view stream) override { return dataflow_.builder(stream); }
    void take(const RowBuilder& builder, const Batch& rows) override { dataflow_.take(builder, rows); }
    void reject_line(std::string_view stream, const Problem& problem, std::string_view raw) override {
        dataflow_.reject_line(stream, problem, raw);
    }
    void pass_on(const std::string& sink, const Unmatched& messages) override { dataflow_.pass_on(sink, messages); }
    [[nodiscard]] Time arrival() const override { return dataflow_.arrival(); }
    Delivery new_delivery() override { return dataflow_.new_delivery(); }
    [[nodiscard]] Dataflow& dataflow() const { return dataflow_; }

private:
    Dataflow& dataflow_;
};

}  // namespace decant
