// The streams and queries that are running. The daemon, `run` and `test` all use it, so they cannot disagree.
// It belongs to one thread, and meets the outside only through its options.
#pragma once

#include <memory>

#include "daemon/runtime/fit_timeline.h"
#include "daemon/runtime/health_board.h"
#include "daemon/runtime/recorder.h"
#include "daemon/runtime/running_query.h"
#include "daemon/runtime/running_stream.h"
#include "engine/ingest/decoder.h"
#include "lang/binder.h"

namespace decant {

constexpr std::string_view rejects_stream = "sys.rejects";
constexpr std::string_view tuning_stream = "sys.tuning";

struct Sink {
    EncodeOptions options;
    std::shared_ptr<Subscriber> subscriber;
    bool is_keyed = false;  // In place of its topic, each message has the planner's keys.

    bool operator==(const Sink&) const = default;
};

struct RuntimeOptions {
    std::function<Result<std::string>(const std::string& path)> read_file;
    WallClock wall = [] { return min_time; };
    std::optional<ByName<Sink>> sinks{};              // Not set: INTO is ignored.
    bool replay = false;                              // Every stream is a REPLAY.
    TuningThread* tuning_thread = nullptr;            // With none, rounds run in the caller's thread, on event time.
    size_t mirror_bytes = limits::all_mirrors_bytes;  // For all queries together.
    FittingThread* fitting_thread = nullptr;          // With none, models are fitted in the caller's thread.
    std::function<Status(const std::string& path, std::string_view content)> write_file{};
    bool is_daemon = false;  // Queries have an allowance, and recent rows are kept.
    size_t workers = 1;
};

inline const FitTimeline& timeline_of(const ModelSpec& spec) {
    return dynamic_cast<const FitTimeline&>(*spec.model->fits);
}

class Sharing;

class Runtime final : public DecodeTarget {
public:
    explicit Runtime(RuntimeOptions options);

    // Checks statements against what is running now, and changes nothing.
    [[nodiscard]] Result<std::vector<Command>> bind(std::string_view script, Sender sender = Sender::script) const;
    // Takes the commands of the last `bind`, in order. Those that only ask something do nothing here.
    void apply(const Command& command);
    // Both of the above.
    Result<std::vector<Command>> execute(std::string_view script);

    // Creates an object, or replaces a query.
    Status define(const Definition& definition);
    // Drops an object. If a query of its name is created before `dismiss_subscribers`, that gets its subscribers.
    void retire(const std::string& name);
    void dismiss_subscribers();
    // Every sink that a query names must be among them.
    void set_sinks(ByName<Sink> sinks);
    void set_mirror_bytes(size_t bytes);

    // Between events. It waits for fits that are under way.
    [[nodiscard]] SavedRuntime save();
    // Only for a runtime that has seen nothing yet. Gives a line for each object that is lost or starts afresh.
    std::vector<std::string> restore(const SavedRuntime& saved);
    // While a log is replayed, no query tunes itself.
    void set_recovering(bool is_recovering) { context_.quota_pool.is_recovering = is_recovering; }
    // Null: none.
    void record_to(Recorder* recorder) { recorder_ = recorder; }

    // Some of its streams run in parts. It must outlive all use of the runtime.
    void share(Sharing& sharing) { sharing_ = &sharing; }
    // The runtimes of the parts that have this stream or query.
    [[nodiscard]] std::vector<const Runtime*> parts_with(const std::string& name) const;
    // From now on its rejects and notices go to that one's sys.rejects and sys.health.
    void report_to(Runtime& whole) { whole_ = &whole; }

    // `name` is a stream or a query. The subscriber leaves by being destroyed.
    void subscribe(const std::string& name, const std::shared_ptr<Subscriber>& subscriber, EncodeOptions options);

    // With SINCE it first gets the rows that are still kept.
    void subscribe(const command::Tail& tail, const std::shared_ptr<Subscriber>& subscriber);
    // What its SINCE means now.
    [[nodiscard]] std::optional<Time> start_of(const command::Tail& tail) const;
    [[nodiscard]] bool has_rows_since(const std::string& name, Time time);

    RowBuilder* builder(std::string_view stream) override;
    void take(const RowBuilder& builder, const Batch& rows) override { push(builder.spec()->name, rows); }
    void reject_line(std::string_view stream, const Problem& problem, std::string_view raw) override;
    void pass_on(const std::string& sink, const Unmatched& messages) override;
    [[nodiscard]] Time arrival() const override { return options_.wall(); }
    // The batch has the columns of the stream, which must exist.
    void push(std::string_view stream, const Batch& batch);
    // An empty one is forgotten; and beyond the limit, those that sort last.
    void note(const SourceOffsets& changes);
    // So that no crash comes between readings and the notes about them.
    void together(const std::function<void()>& action) {
        return recorder_ != nullptr ? recorder_->together(action, options_.wall()) : action();
    }
    [[nodiscard]] const SourceOffsets& notes() const { return notes_; }
    // Call after feeding a decoder: the lines it rejected then show in sys.rejects. Swaps show in sys.tuning.
    void publish_events();

    void tick(bool input_waiting);
    // The soonest time of a reading at which a tuner wants to look at its mirror.
    [[nodiscard]] Time next_beat() const;
    // The model has the only fit that it is to have.
    void end_training(const std::string& model);
    // The input has ended.
    void flush_all();

    [[nodiscard]] const Catalog& catalog() const { return catalog_; }
    [[nodiscard]] const ByName<std::unique_ptr<RunningStream>>& streams() const { return streams_; }
    [[nodiscard]] const ByName<std::unique_ptr<RunningQuery>>& queries() const { return queries_; }
    // By model.
    [[nodiscard]] const ByName<std::unique_ptr<RunningQuery>>& trainings() const { return trainings_; }
    [[nodiscard]] const RuntimeOptions& options() const { return options_; }
    [[nodiscard]] const HealthBoard& health() const { return health_; }
    // Lines that no stream claimed.
    [[nodiscard]] const RejectCounts& unclaimed() const { return unclaimed_; }

private:
    void run(const command::CreateStream& create);
    void run(const command::CreateTable& create);
    void run(const command::CreateQueries& create);
    void run(const command::CreateModel& create);
    void run(const command::Alter& alter);
    void run(const command::Drop& drop);
    void run(const command::Flush& flush);
    void run(const auto& /*question*/) {}

    [[nodiscard]] Result<std::vector<Command>> bind(
        std::string_view script, Sender sender,
        const std::function<Result<std::string>(const std::string& path)>& read_file) const;
    void record(const Command& command);
    Status revive(const SavedObject& saved);
    void add_sinks(RunningQuery& query) const;
    void remove_sinks(RunningQuery& query) const;
    void start_query(const std::shared_ptr<const QuerySpec>& spec);
    Fanout& readers_of(const std::string& name);
    [[nodiscard]] Time reject_time() const;
    void hand_events_to(Runtime& whole);
    void publish_changes();
    void publish_health();
    void poll();
    void share_mirror_memory();

    RuntimeOptions options_;
    Catalog catalog_;
    RejectQueue rejects_;
    HealthBoard health_;
    QueryContext context_;
    RejectCounts unclaimed_{"", "", &rejects_};
    ByName<std::unique_ptr<RunningStream>> streams_;
    ByName<std::unique_ptr<RunningQuery>> queries_;
    ByName<std::unique_ptr<RunningQuery>> trainings_;
    SourceOffsets notes_;
    ByName<Publisher> retired_;
    const SavedObject* reviving_ = nullptr;
    Recorder* recorder_ = nullptr;
    Sharing* sharing_ = nullptr;
    Runtime* whole_ = nullptr;
    RunningStream* reject_stream_ = nullptr;
    Time newest_change_ = min_time;
    Time newest_reading_ = min_time;
};

}  // namespace decant
