// Keeps a stream's readings on their way from its gate to its queries.
#pragma once

#include "daemon/history/shelf.h"
#include "daemon/runtime/running_stream.h"

namespace decant::history {

// A query that can be revised from the stream's history. `stream` is the stream's place in its chain.
class StreamFollower {
public:
    virtual ~StreamFollower() = default;

    [[nodiscard]] virtual bool can_revise(Time time) const = 0;
    // Before the live queries get the readings, of which `oldest` is the earliest.
    virtual void foresee(size_t stream, const Batch& readings, Time oldest) = 0;
    // After them.
    virtual void follow(size_t stream, const Batch& readings) = 0;
    virtual void follow(size_t stream, const Progress& progress) = 0;
};

// Where a stream's clock stands, also while the feed is silent. `min_time` before its first reading.
Time clock_of(const RunningStream& stream);
// The start of a history of this length. A clock that is ahead of the wall's takes no history away.
Time start_of_history(const RunningStream& stream, Duration length, Time wall);

class StreamHistory final : public Recorder {
public:
    // The store must outlive it.
    StreamHistory(Store& store, RunningStream& stream, WallClock wall);

    // The stream has been defined anew, with the same keys.
    void attach(RunningStream& stream);
    // The stream has had readings that were not kept.
    void start_now();

    void push(const Batch& batch) override;
    void advance(const Progress& progress) override;
    void scan_at(std::span<const Time> times, KeyFilter& keys, const RowVisitor& visit) override {
        shelf.scan_at(times, keys, visit);
    }

    [[nodiscard]] const RunningStream& stream() const { return *stream_; }
    [[nodiscard]] const Progress& progress() const { return stream_->gate.progress(); }
    // It has all readings from this time on.
    [[nodiscard]] Time reach() const;
    // It has all readings that the stream has ever accepted.
    [[nodiscard]] bool is_whole() const { return shelf.lost_until() == min_time && shelf.first() >= reach(); }
    // No reading has moved the clock since a FLUSH.
    [[nodiscard]] bool is_flushed() const {
        return progress().sealed != min_time && progress().sealed >= stream_->gate.clock();
    }
    // Just after its newest reading, unless that is from a wrong clock.
    [[nodiscard]] Time after_newest() const;
    // The usual time between a sensor's readings, around this time.
    [[nodiscard]] Duration period_at(Time time) const;

    // The columns of `next` that may have taken the place of others, whose values they lack.
    [[nodiscard]] std::vector<std::string> renamed_in(const Schema& next) const;
    void persist(Archive& archive) { archive(1, shelf, 2, renamed, 3, longest_line); }

    Shelf shelf;
    std::map<std::string, Time> renamed;  // Such columns, and since when they have had their names.
    Duration longest_line = 0;            // That its readings have ended.
    std::vector<std::pair<StreamFollower*, size_t>> followers;

private:
    RunningStream* stream_;
    WallClock wall_;
    Batch copy_;
};

}  // namespace decant::history
