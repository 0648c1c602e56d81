// Keeps a runtime and its sinks recoverable: a checkpoint now and then, and a log of all that has happened since.
#pragma once

#include "daemon/state/checkpoint.h"
#include "daemon/state/input_log.h"
#include "daemon/state/journal.h"
#include "daemon/state/recovery.h"

namespace decant {

class Checkpointer {
public:
    // The runtime and the sinks must outlive it. After a fault, `repair` must write the rest of the folder before a
    // checkpoint is tried.
    Checkpointer(const std::filesystem::path& folder, const Recovered& recovered, Runtime& runtime, const Sinks& sinks,
                 std::function<Status()> repair)
        : folder_(folder),
          seal_(recovered.seal),
          runtime_(runtime),
          sinks_(sinks),
          repair_(std::move(repair)),
          journal_(folder, recovered.checkpoint) {}

    // Call often.
    void tick();
    // When these two return, all that has happened is on the disk.
    Status sync();
    Status checkpoint();

    // Calls `then` on another thread, once all that has happened is on the disk, or cannot be put there.
    void when_synced(std::function<void(const Status&)> then);

    // Fails from the first write to the folder that has failed, until a checkpoint succeeds.
    [[nodiscard]] Status status() const { return journal_.status(); }
    // For a write to the folder that has failed elsewhere.
    void fail(const Error& error);

    // Tells this state folder from any other, across restarts.
    [[nodiscard]] std::string identity() const { return seal_.substr(0, 8); }
    // What is `synced` of each stream, and any `fault`.
    [[nodiscard]] Json report() const;

private:
    using Clock = std::chrono::steady_clock;
    using Counts = std::map<std::shared_ptr<const StreamSpec>, uint64_t>;

    void hand_over_log();
    void pass_logged_rows();
    void start_sync();
    void start_checkpoint();
    [[nodiscard]] bool is_checkpoint_due() const;
    // Gives a function that reports the present counts as synced.
    std::function<void()> synced_counts_setter();
    [[nodiscard]] uint64_t rows_delivered() const;

    std::filesystem::path folder_;
    std::string seal_;
    Runtime& runtime_;
    const Sinks& sinks_;
    std::function<Status()> repair_;
    LogWriter log_{runtime_, seal_, [this] { hand_over_log(); }};

    size_t unsynced_bytes_ = 0;
    size_t logged_bytes_ = 0;
    size_t checkpoint_bytes_ = 0;
    uint64_t delivered_ = 0;
    bool holds_spool_files_ = false;  // Files of delivered chunks are still on the disk.
    ByName<uint64_t> first_chunks_;   // By sink: the first chunk that waited at the last checkpoint.
    Clock::time_point synced_at_;
    Clock::time_point checkpoint_at_;

    mutable std::mutex mutex_;
    Counts synced_;
    std::atomic<bool> rows_await_log_ = false;
    Journal journal_;
};

}  // namespace decant
