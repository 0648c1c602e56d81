// The events since a checkpoint, as bytes, and back. See docs/internals/stored-formats.md.
#pragma once

#include "daemon/runtime/runtime.h"

namespace decant {

// Stored: add to the end only.
enum class RecordKind : uint8_t {
    readings,
    bad_line,
    create,
    drop,
    flush,
    swap,
    offsets,
    transaction,
    unmatched,
    past,
    edit
};

// One event. A record stores the first four fields, and those of its kind.
struct LogRecord {
    // The last tick with input waiting, and the last without. They wait for another event, so that an idle daemon
    // writes nothing.
    std::vector<std::tuple<Time, bool>> ticks;
    RecordKind kind = RecordKind::readings;
    std::string name;
    Time time = min_time;
    std::string keys;  // The keys of `rows`, end to end.
    Batch rows;
    ColumnUnits::ByField units;       // Those that the stream of `rows` has settled on.
    std::string reason, detail, raw;  // Of a bad line.
    bool keeps_row = false;
    std::string key;  // Of a bad line's reading, with its time.
    Time seen = min_time;
    Definition definition;
    Swap swap;
    SourceOffsets offsets;
    std::string inner;  // The records of a transaction.
    Unmatched messages;
    PastEvent event;
    TableChange change;

    void persist(Archive& archive);
};

// Hears of all that changes a runtime, from its construction to its destruction.
class LogWriter final : private DataflowObserver, private ExecutorObserver {
public:
    // `seal` is known only to the state folder, so no text in a reading can pass for a record.
    LogWriter(Runtime& runtime, const std::string& seal, std::function<void()> on_full);
    LogWriter(const LogWriter&) = delete;
    LogWriter& operator=(const LogWriter&) = delete;
    ~LogWriter() override;

    // Gives the whole records that have been made since the last call.
    std::string take() { return std::exchange(records_, {}); }
    void forget_ticks() { next_.ticks.clear(); }
    // Adds a record that changes nothing, so that the log's file gets a new time.
    void touch() { on_offsets({}); }

private:
    void on_readings(std::string_view stream, const Batch& batch, Time wall) override;
    void on_bad_line(std::string_view stream, const Problem& problem, std::string_view raw) override;
    void on_unmatched(const std::string& sink, const Unmatched& messages) override;
    void on_offsets(const SourceOffsets& changes) override;
    void on_tick(Time wall, bool input_waiting) override;
    void on_past(const PastEvent& event) override;
    void on_swap(std::string_view query, const Swap& swap) override;
    void on_transaction_begin() override { transaction_start_ = records_.size(); }
    void on_transaction_end() override;
    void after(const Command& command) override;

    [[nodiscard]] Time now() const { return runtime_.dataflow.arrival(); }
    // Appends `next_`, whose fields of this kind are set.
    void add(RecordKind kind, std::string_view name, Time wall);

    Runtime& runtime_;
    Archive archive_;
    Archive inner_archive_;  // For the records inside a transaction.
    std::function<void()> on_full_;
    std::string records_;
    std::optional<size_t> transaction_start_;  // Its place in `records_`, while a transaction is open.
    LogRecord next_;
    std::vector<SensorId> places_;  // By sensor id: its place among the keys of `next_`.
};

struct LogTally {
    uint64_t records = 0;
    uint64_t damaged = 0;  // Stretches that could not be used, apart from a torn end.
};

// `wall` is what the runtime takes for the time of day. Fails at a record that a later Decant wrote.
Result<LogTally> replay_log(std::string_view log, const std::string& seal, Runtime& runtime, Time& wall);

}  // namespace decant
