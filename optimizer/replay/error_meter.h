// error(x): how far each reading lies from what a receiver can rebuild from the rows that are sent.
#pragma once

#include <functional>

#include "optimizer/replay/by_sensor.h"
#include "optimizer/replay/graph.h"

namespace decant {

// Where a column's readings are, and the rows that stand for them.
struct ErrorPath {
    enum class Rule : uint8_t {
        exact,   // No stage leaves readings out.
        unseen,  // The devices leave them out, so only the row's confidence can tell.
        line,
        hold,
        window,
    };

    Rule rule = Rule::exact;
    size_t readings = no_node;  // The node that they leave,
    size_t reading_field = 0;
    size_t rows = no_node;  // and the last that thins them.
    size_t row_field = 0;
    double factor = 1;           // What later stages multiply the column by.
    std::optional<Rate> band{};  // Set if this width or tolerance bounds the error.

    [[nodiscard]] bool is_measured() const { return rule >= Rule::line; }
};

// The readings are the rows that reach the first AUTO which thins the column, or with none the last stage that does.
// Fails if the column is no stand-in for them.
Result<ErrorPath> trace_error(const Graph& graph, size_t field);

class ErrorMeter {
public:
    // The reading at `time` belongs to the sensor of `rows` at `row`, and stands for `weight` readings.
    using Listener = std::function<void(const Batch& rows, size_t row, Time time, double error, uint32_t weight)>;

    // `place_of(node)` says where to watch. Those pipelines must outlive the meter.
    ErrorMeter(const Graph& graph, ErrorPath path, const std::function<Graph::Place(size_t)>& place_of,
               Listener listener);
    ErrorMeter(const ErrorMeter&) = delete;
    ErrorMeter& operator=(const ErrorMeter&) = delete;
    ~ErrorMeter() = default;

private:
    struct Reading {
        Time time;
        double value;
        uint32_t weight;
    };
    struct Sensor {
        std::vector<Reading> waiting;
        uint32_t one_in = 1;   // Of a long wait, only so few are kept.
        Time time = min_time;  // The last row.
        double value = null_real;
    };

    void take_readings(const Batch& batch);
    void take_rows(const Batch& batch);
    void compare(const Batch& batch, size_t row);
    [[nodiscard]] double between(double from, double to) const;

    ErrorPath path_;
    SignalKind kind_;
    Listener listener_;
    BySensor<Sensor> sensors_;
    Watcher of_readings_;
    Watcher of_rows_;
};

}  // namespace decant
