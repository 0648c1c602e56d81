// Counts the values to which one query has given a cause, by sensor and column. A sensor with none takes no memory.
#pragma once

#include <map>
#include <memory>
#include <numeric>

#include "engine/data/reject.h"
#include "engine/exec/flow.h"

namespace decant {

struct CauseTally {
    std::array<uint64_t, cause_names.size()> counts{};  // By cause.

    [[nodiscard]] uint64_t total() const { return std::accumulate(counts.begin(), counts.end(), uint64_t{0}); }
    // The causes that have occurred, with their names.
    [[nodiscard]] std::vector<std::pair<std::string_view, uint64_t>> occurred() const;
    CauseTally& operator+=(const CauseTally& other);
    void persist(Archive& archive);
};

class CauseCounts {
public:
    // The share of a sensor's readings that something has happened to, over about the last hundred.
    class RecentShare {
    public:
        explicit RecentShare(uint32_t readings = 0) : readings_(readings) {}

        void add() { ++causes_; }
        void take_back() { causes_ -= std::min<uint32_t>(causes_, 1); }
        void hear(uint32_t readings);
        [[nodiscard]] double share() const;

    private:
        float share_ = 0;  // As it was before the sensor's last batch.
        // The readings of that batch, and the causes that have come since, which are taken to be spread over them.
        uint32_t readings_;
        uint32_t causes_ = 0;
    };

    struct OfColumn {
        std::string column;
        CauseTally tally{};
        // These two are not stored, since they depend a little on how rows were cut into batches.
        RecentShare doubtful = RecentShare();
        RecentShare faulty = RecentShare();

        RecentShare& recent(Cause cause) { return cause == Cause::doubtful ? doubtful : faulty; }
        void persist(Archive& archive) { archive(1, column, 2, tally); }
    };

    void count(const CauseChange& change);
    // Call before the query takes these rows.
    void hear(const Batch& batch);
    // At a sweep, drops the sensors that have been silent for so long. They stay in the totals.
    void sweep(const Progress& progress, Duration forget_after);

    [[nodiscard]] const std::map<std::string, CauseTally, std::less<>>& totals() const { return totals_; }
    // In the order of their names.
    [[nodiscard]] std::span<const OfColumn> columns_of(std::string_view key) const;
    // The keys of the sensors that have counts, in order. They are good until the next count or sweep.
    [[nodiscard]] std::vector<std::string_view> keys() const;
    void persist(Archive& archive);

private:
    static constexpr Time just_now = max_time;  // The next sweep puts the time to it.

    struct Sensor {
        Time heard = just_now;
        std::vector<OfColumn> columns;  // Empty if the id is free.

        void persist(Archive& archive) { archive(1, heard, 2, columns); }
    };

    // Null if the table is full.
    Sensor* sensor_for(std::string_view key);

    std::map<std::string, CauseTally, std::less<>> totals_;  // By column.
    std::unique_ptr<KeyTable> keys_ = std::make_unique<KeyTable>();
    std::vector<Sensor> sensors_;
    uint32_t usual_rows_ = 0;  // Of a sensor in the last batch. It stands in for those of one that had no counts then.
    std::vector<uint32_t> rows_;  // For `hear`: by the batch's ids. All 0 between calls.
};

}  // namespace decant
