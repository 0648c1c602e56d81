// A sink: rows wait in a bounded spool, and a thread of its own delivers them, so that it holds up nothing else.
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "daemon/connectors/spool/file_mark.h"
#include "daemon/connectors/spool/query_shapes.h"
#include "daemon/connectors/spool/spool_files.h"
#include "daemon/runtime/subscriber.h"

namespace decant {

// The revisions that a sink which overwrites could not carry out.
struct Unrevised {
    uint64_t withdrawn = 0;
    uint64_t blanked = 0;
    uint64_t withheld = 0;

    void persist(Archive& archive) { archive(1, withdrawn, 2, blanked, 3, withheld); }
};

// A sink at a checkpoint.
struct SavedSink {
    uint64_t written = 0;
    uint64_t lost = 0;
    uint64_t bytes = 0;
    uint64_t next_number = 0;
    std::vector<Chunk> waiting{};
    FileMark mark{};         // The end of its file before the first waiting chunk.
    bool is_closed = false;  // The sink had stopped, so nothing was written after the mark.
    Unrevised unrevised{};
    std::string outlet{};  // A snapshot.
    uint64_t overwritten = 0;

    [[nodiscard]] uint64_t first_number() const { return waiting.empty() ? next_number : waiting.front().number; }
    void persist(Archive& archive) {
        archive(1, written, 2, lost, 3, bytes, 4, next_number, 5, waiting, 6, mark, 7, is_closed, 8, unrevised, 9,
                outlet, 10, overwritten);
    }
};

class SpooledSink final : public Subscriber, private Backlog {
public:
    struct Counts {
        uint64_t written = 0;
        uint64_t queued = 0;
        uint64_t lost = 0;
        uint64_t bytes = 0;  // The size of the written rows.
        std::string fault;   // Empty while it takes rows.
        Unrevised unrevised{};
        uint64_t overwritten = 0;
        std::string refusal{};  // Why the last row that the destination refused is lost.
    };

    // With no state folder the spool is in memory. Nothing is delivered before `start`.
    // The catalog is needed only for a sink that `has_shapes`, and must outlast the last write.
    SpooledSink(const SinkConfig& config, const std::filesystem::path& state, const Catalog* catalog = nullptr);
    ~SpooledSink() override { stop(0); }

    void start();
    // Goes on delivering for so long, and then lets the delivery that is under way finish.
    void stop(Duration patience);
    // Takes new settings. Rows that wait go to the new destination.
    void follow(const SinkConfig& config);

    [[nodiscard]] bool has_room() const override;
    void write(const std::string& header, std::string_view lines, size_t rows) override;
    void miss(size_t rows) override;
    void cannot_erase(size_t withdrawn, size_t blanked) override;

    // After a crash, a row whose causes the log has missed may come out otherwise, and nothing would revise the one
    // that was sent. So once this has been called, the rows of a network sink that takes revisions wait for the log.
    // Call it when the log has all that had happened at the last call. True if rows still wait.
    bool pass_logged_rows();

    [[nodiscard]] Counts counts() const;
    // The spool is half full, so a source that can wait should.
    [[nodiscard]] bool is_crowded() const;
    // Such a source cannot stop the windows that one reading closes, so their rows may go so far beyond the spool's
    // size.
    void allow_bursts(size_t bytes) { burst_bytes_ = bytes; }
    // The `bytes` of its counts, once all that it has been given is delivered.
    [[nodiscard]] uint64_t bytes_taken() const;
    [[nodiscard]] const SinkConfig& config() const { return config_; }
    [[nodiscard]] const SpoolFiles& files() const { return files_; }
    [[nodiscard]] std::vector<FileStart> file_starts() const { return outlet_->file_starts(); }

    // The caller must still secure the mark.
    SavedSink save();
    // Call before `start`.
    void restore(const SavedSink& saved);
    // Would a crash now find its file other than as it was last saved?
    [[nodiscard]] bool has_moved() const;

private:
    using Clock = std::chrono::steady_clock;

    [[nodiscard]] uint64_t last_number() const override;
    [[nodiscard]] Chunk copy_of(uint64_t number) const override;

    void make_outlet(const SinkConfig& config);
    void accept(const std::string& header, std::string_view lines, size_t rows);
    void enqueue(const std::string& header, std::string_view lines, size_t rows);
    void pass_unlogged(size_t chunks);
    void work();
    Result<Receipt> deliver(const Chunk& chunk);
    void settle(const Result<Receipt>& receipt);
    void set_fault(const std::string& fault);
    void count_rows(Chunk& chunk, uint64_t rows, uint64_t refused, uint64_t withheld = 0);

    SinkConfig config_;
    const SpoolFiles files_;
    const Catalog* catalog_;
    ShapeHeader shapes_;
    std::unique_ptr<Outlet> outlet_;
    FileMark saved_mark_;
    size_t burst_bytes_ = 0;

    mutable std::mutex mutex_;
    mutable std::condition_variable changed_;
    std::deque<Chunk> queue_;
    bool waits_for_log_ = false;
    std::deque<Chunk> unlogged_;
    size_t being_logged_ = 0;  // The first so many of them.
    size_t unlogged_bytes_ = 0;
    uint64_t next_number_ = 0;
    size_t queued_bytes_ = 0;
    size_t bytes_in_memory_ = 0;
    mutable Counts counts_;
    std::optional<FileMark> before_front_;  // The end of the file before the first chunk, once that has been tried.
    std::optional<Clock::time_point> stop_by_;
    std::thread thread_;
};

}  // namespace decant
