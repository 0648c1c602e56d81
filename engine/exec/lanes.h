// How workers share a batch: each lane has some of the sensors. Rows that the lanes give are put back into the order
// that one thread would have given.
#pragma once

#include <bit>
#include <deque>

#include "engine/data/reject.h"
#include "engine/exec/worker_pool.h"

namespace decant {

// Rows of what one lane has given.
struct RowRange {
    uint32_t lane;
    uint32_t begin;
    uint32_t end;
};

class LaneSplit {
public:
    // Rows that follow each other, and are of one lane.
    struct Run {
        uint32_t begin;
        uint32_t end;
    };

    // There are more lanes than threads, so that a slow thread holds nobody up for long.
    explicit LaneSplit(const WorkerPool& pool) : runs_(std::bit_ceil(16 * pool.size())) {}

    void split(const Batch& batch);

    [[nodiscard]] size_t lanes() const { return runs_.size(); }
    [[nodiscard]] size_t lane_of(SensorId id) const { return (id >> shift_) & (runs_.size() - 1); }
    [[nodiscard]] std::span<const Run> runs_of(size_t lane) const { return runs_[lane]; }
    [[nodiscard]] std::span<const Run> all_runs() const { return all_runs_; }

private:
    std::vector<std::vector<Run>> runs_;
    std::vector<Run> all_runs_;
    uint32_t shift_ = 0;
};

// Lanes are aligned so that no two threads write to one cache line.
class alignas(128) Lane final : public RowRejects {
public:
    explicit Lane(Batch blank) : out(std::move(blank)) {}

    void reject(Reason reason, const std::function<std::string()>& detail, const Schema& schema, const Batch& batch,
                size_t row) override;
    void notice(const HealthNotice& notice) override { notices_.push_back(notice); }
    void count(const CauseChange& change) override {
        changes_.push_back({std::string(change.key), std::string(change.column), change.before, change.now});
    }

    // What `out` has gained since the last of these calls was due to the lane's next row, or to a deadline that was
    // met before that row of the batch.
    void end_row() { of_rows_.push_back(take_gain()); }
    void end_deadline(uint32_t row, Time deadline, SensorId sensor) {
        of_deadlines_.push_back({row, deadline, out.keys->key(sensor), take_gain()});
    }

    // Empties the lanes into `to`, which is empty, and `notices`.
    static void merge(std::deque<Lane>& lanes, const LaneSplit& split, const Batch& input, Batch& to,
                      RowRejects& notices, WorkerPool& pool);

    Batch out;

private:
    struct Gain {
        uint32_t begin;
        uint32_t end;
    };
    struct Deadline {
        uint32_t row;
        Time time;
        std::string_view key;
        Gain gain;
    };
    struct KeptChange {
        std::string key;
        std::string column;
        Cause before;
        Cause now;
    };

    static std::vector<RowRange> in_order(const std::deque<Lane>& lanes, const LaneSplit& split, const Batch& input);
    Gain take_gain() { return {std::exchange(marked_, static_cast<uint32_t>(out.size())), marked_}; }

    uint32_t marked_ = 0;
    std::vector<Gain> of_rows_;
    std::vector<Deadline> of_deadlines_;
    std::vector<HealthNotice> notices_;
    std::vector<KeptChange> changes_;  // Those of one batch.
};

}  // namespace decant
