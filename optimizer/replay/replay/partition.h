// A stretch of the rows that reached a query's tail. It never changes, so any thread may replay it.
#pragma once

#include <memory>
#include <variant>
#include <vector>

#include "engine/exec/flow.h"

namespace decant {

// What one tap saw between two cuts.
struct Piece {
    Time start = min_time;
    Time end = min_time;     // The watermark at the cut.
    Time newest = min_time;  // Of its rows.
    std::vector<std::variant<Batch, Progress>> events{};
    Duration busy = 0;     // Its time, but for an outage in it.
    double rows_seen = 0;  // With those of sensors that are not mirrored.
    double rows = 0;
    double sensors = 0;
    double period_ns = 0;
    size_t bytes = 0;
};

using Pieces = std::vector<std::shared_ptr<const Piece>>;

struct Partition {
    Time start = min_time;  // Pieces may reach back further, for the sake of rows that came early.
    Time end = min_time;
    std::vector<Pieces> taps{};
    Duration run_up = 0;  // Before the start: rows that every tap has, and that bring the stages up to speed.

    // Without outages.
    [[nodiscard]] Duration length() const;
    [[nodiscard]] double seconds() const { return to_seconds(length()); }
    // The rows of the query for each that was mirrored.
    [[nodiscard]] double scale() const;
    // For each tap, the time from one of a sensor's rows to the next.
    [[nodiscard]] std::vector<double> spacings_s() const;
};

// All the pieces that a mirror has.
struct History {
    std::vector<Pieces> taps;
    std::vector<Duration> lateness;  // By tap.

    [[nodiscard]] Partition whole() const;
    // Side by side and newest first: up to `count`, each at least `length` long, but for the oldest.
    [[nodiscard]] std::vector<Partition> partitions(Duration length, size_t count) const;

private:
    [[nodiscard]] Partition between(Time start, Time end) const;
};

}  // namespace decant
