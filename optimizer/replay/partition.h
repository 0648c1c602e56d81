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
    [[nodiscard]] Duration length() const {
        Duration busy = 0;
        for (const auto& slice : taps.front())
            if (slice->end > start) busy += slice->busy;
        return std::min(busy, end - start);
    }

    [[nodiscard]] double seconds() const { return to_seconds(length()); }

    // The rows of the query for each that was mirrored.
    [[nodiscard]] double scale() const {
        double seen = 0;
        double mirrored = 0;
        for (const auto& slice : taps.front()) {
            seen += slice->rows_seen;
            mirrored += slice->rows;
        }
        return mirrored > 0 ? seen / mirrored : 1;
    }

    // For each tap, the time from one of a sensor's rows to the next.
    [[nodiscard]] std::vector<double> spacings_s() const {
        std::vector<double> spacings;
        for (const Slices& slices : taps) {
            double period_s = 0;
            double sensors = 1;
            double rows = 0;
            double length_s = 0;
            for (const auto& slice : slices) {
                period_s = std::max(period_s, slice->period_ns / second);
                sensors = std::max(sensors, slice->sensors);
                rows += slice->rows;
                length_s += to_seconds(slice->busy);
            }
            if (slices.empty()) length_s = seconds();
            spacings.push_back(period_s > 0 ? period_s : std::max(length_s * sensors / std::max(rows, 1.0), 1e-9));
        }
        return spacings;
    }
};

// All the slices that a mirror has.
struct History {
    std::vector<Slices> taps;
    std::vector<Duration> lateness;  // By tap.

    [[nodiscard]] Partition whole() const { return {taps.front().front()->start, taps.front().back()->end, taps}; }

    // Up to `count` adjacent partitions, newest first. All but the oldest are at least `length` long.
    [[nodiscard]] std::vector<Partition> partitions(Duration length, size_t count) const {
        const Slices& slices = taps.front();
        std::vector<Partition> found;
        Duration busy = 0;
        for (size_t i = slices.size(); i-- > 0 && found.size() < count;) {
            const Time end = found.empty() ? slices.back()->end : found.back().start;
            busy += slices[i]->busy;
            if (i > 0 && busy < length) continue;
            found.push_back(between(slices[i]->start, end));
            busy = 0;
        }
        return found;
    }

private:
    [[nodiscard]] Partition between(Time start, Time end) const {
        Partition partition{start, end, std::vector<Slices>(taps.size())};
        for (size_t tap = 0; tap < taps.size(); ++tap) {
            Slices& found = partition.taps[tap];
            for (const auto& slice : taps[tap]) {
                const bool has_early_rows = slice->newest >= start && slice->end >= start - lateness[tap];
                if (slice->start < end && (!found.empty() || slice->end > start || has_early_rows))
                    found.push_back(slice);
            }
        }
        return partition;
    }
};

}  // namespace decant
