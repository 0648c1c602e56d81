// How one sensor stands. SHOW SENSORS and the search of the fleet share it.
#pragma once

#include "daemon/reports/report.h"

namespace decant {

// The worst first.
enum class SensorCondition : uint8_t { faulty, doubted, ok };
constexpr std::array<std::string_view, 3> sensor_condition_names{"faulty", "doubted", "ok"};

// A stream, or one partition's piece of it, with the queries of its readings that have given a cause.
struct StreamPiece {
    const RunningStream* stream;
    std::vector<const RunningQuery*> queries{};
};

// The stream must exist.
std::vector<StreamPiece> pieces_of(const Dataflow& dataflow, const DaemonStatus& daemon, const std::string& stream);

// Good until the dataflow goes on.
struct ListedSensor {
    // The lowest is the worst.
    using Badness = std::tuple<SensorCondition, int, int>;

    // The sensor must be known.
    ListedSensor(const HealthBoard& board, const StreamPiece& its_piece, SensorId its_id);

    [[nodiscard]] std::string_view key() const { return piece->stream->health.keys().key(id); }
    [[nodiscard]] SensorCondition condition() const;
    // The mean of its columns.
    [[nodiscard]] double completeness() const;
    [[nodiscard]] Badness badness() const;
    [[nodiscard]] CauseTally causes() const;
    [[nodiscard]] Json row(const HealthBoard& board) const;

    const StreamPiece* piece;
    SensorId id;
    std::string_view state;
    bool has_causes = false;
    uint64_t rejected = 0;  // By POINT.
    // The most in any column and query.
    double recent = 0;
    double recent_faults = 0;
};

// How many sensors are in each condition.
struct ConditionCounts {
    std::array<size_t, sensor_condition_names.size()> counts{};

    void add(SensorCondition condition) { ++counts.at(static_cast<size_t>(condition)); }
    [[nodiscard]] Json json() const;
};

}  // namespace decant
