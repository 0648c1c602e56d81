// A stretch of the rows that reached a query's tail. It never changes, so any thread may replay it.
#pragma once

#include <memory>
#include <variant>
#include <vector>

#include "engine/exec/flow.h"

namespace decant {

// What one tap saw between two cuts.
struct Slice {
    Time start = min_time;
    Time end = min_time;     // The watermark at the cut.
    Time newest = min_time;  // The time of its newest row.
    std::vector<std::variant<Batch, Progress>> events{};
    Duration busy = 0;     // Its length, without any outage in it.
    double rows_seen = 0;  // With the rows of sensors that are not mirrored.
    double rows = 0;
    double sensors = 0;
    double period_ns = 0;
    size_t bytes = 0;
};

using Slices = std::vector<std::shared_ptr<const Slice>>;

struct Partition {
    Time start = min_time;  // Slices may reach back further, for the sake of rows that came early.
    Time end = min_time;
    std::vector<Slices> taps{};

    // The time that it covers, without outages.
    [[nodiscard]] Duration length() const;
    [[nodiscard]] double seconds() const { return to_seconds(length()); }
    // The rows of the query for each that was mirrored.
    [[nodiscard]] double scale() const;
    // For each tap, the time from one of a sensor's rows to the next.
    [[nodiscard]] std::vector<double> spacings_s() const;
};

// All the slices that a mirror has.
struct History {
    std::vector<Slices> taps;
    std::vector<Duration> lateness;  // By tap.

    [[nodiscard]] Partition whole() const;
    // Up to `count` adjacent partitions, newest first. All but the oldest are at least `length` long.
    [[nodiscard]] std::vector<Partition> partitions(Duration length, size_t count) const;

private:
    [[nodiscard]] Partition between(Time start, Time end) const;
};

}  // namespace decant
