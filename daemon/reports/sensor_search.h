// Finds, counts and orders the sensors of a whole fleet, some thousands at a time, so that readings need not wait.
#pragma once

#include "daemon/reports/sensor_report.h"

namespace decant {

enum class SensorOrder : uint8_t { worst, name, completeness, causes, last };
constexpr std::array<std::string_view, 5> sensor_order_names{"worst", "name", "completeness", "causes", "last"};

struct SensorQuestion {
    std::string stream{};  // Empty: all.
    std::string search{};  // Words, each of which must be in the sensor's stream, name, condition, state or causes.
    std::optional<SensorCondition> condition{};
    SensorOrder order = SensorOrder::worst;
    size_t offset = 0;
    size_t limit = 100;
};

class SensorSearch {
public:
    // The first three must outlive it. The dataflow may go on between its steps.
    SensorSearch(const Dataflow& dataflow, const HealthBoard& board, const DaemonStatus& daemon,
                 SensorQuestion question);

    // False once it has seen all sensors.
    bool step();
    Json reply();

private:
    struct Match {
        bool is_inexact;  // A sensor whose whole name was typed comes first.
        std::array<int64_t, 4> rank;
        size_t stream;  // In `streams_`.
        std::string key;
    };

    static bool comes_before(const Match& one, const Match& other);
    // Goes on from `next_id_`, and gives how many ids it has looked at.
    size_t scan(const StreamPiece& piece, size_t most);
    void consider(const ListedSensor& listed);
    void keep_first(size_t count);
    // Null if the sensor has gone since it was found.
    [[nodiscard]] Json row_of(const Match& match) const;

    const Dataflow& dataflow_;
    const HealthBoard& board_;
    const DaemonStatus& daemon_;
    SensorQuestion question_;
    std::vector<std::string> words_;
    std::vector<std::string> streams_;
    size_t next_stream_ = 0;
    size_t next_piece_ = 0;
    SensorId next_id_ = 0;
    std::vector<Match> matches_;
    size_t sensors_ = 0;
    size_t matching_ = 0;
    ConditionCounts conditions_;
};

}  // namespace decant
