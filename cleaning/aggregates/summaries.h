// What stands in for a pane's readings once there are too many to keep. Each summary has a bounded size, depends only
// on the readings and their order, and knows what it may have got wrong.
//
// `take(readings, capacity, noise)` moves most of the readings, which are in order of time, into the summary.
// `capacity` is the number of readings whose memory the two may use together.
#pragma once

#include <vector>

#include "cleaning/aggregates/gaps.h"
#include "cleaning/kernels/rank_sketch.h"
#include "cleaning/kernels/track.h"

namespace decant {

// For quantiles.
struct RankSummary {
    static constexpr size_t mean_width = 16;

    RankSketch values;
    RankSketch means;  // The means of `mean_width` readings in a row, which have less noise.
    Moments moments;
    double least = unknown;
    double most = -unknown;

    void take(std::vector<Reading>& readings, size_t capacity, double noise);
    // Adds them all, and makes no room.
    void add(std::span<const Reading> readings, double noise);
    void merge(const RankSummary& other);
    void persist(Archive& archive) { archive(1, values, 2, means, 3, moments, 4, least, 5, most); }
};

// Readings that follow each other, of which only the first and the last are still known.
struct Stretch {
    Reading first{};
    Reading last{};
    Steps steps{};
    double least = 0;
    double most = 0;
    Duration widest_gap = 0;
    double area = 0;  // Between the line through the readings and the first value, in seconds times their unit.

    static Stretch of(const Reading& reading);
    void extend(const Stretch& later);
    void persist(Archive& archive) {
        archive(1, first, 2, last, 3, steps, 4, least, 5, most, 6, widest_gap, 7,
                area);  // 8 and 9 were for `increase`.
    }
};

// For `time_avg`. Stretches end at the widest gaps, where readings may yet come.
struct PathSummary {
    std::vector<Stretch> stretches;  // In order of time.
    // A reading that comes for the inside of a stretch cannot be put in its place. It may have changed this much:
    double area_doubt = 0;
    Moments moments{};

    void take(std::vector<Reading>& readings, size_t capacity, double noise);
    // Adds them all, and makes no room.
    void add(std::span<const Reading> readings, double noise);
    void merge(const PathSummary& later);
    void persist(Archive& archive) { archive(1, stretches, 2, area_doubt, 4, moments); }  // 3 was for `increase`.

private:
    void add_joined(std::span<const Reading> readings, Duration widest_joined);
    void doubt(const Reading& reading, const Stretch& around);
    void shrink_to(size_t most);
};

}  // namespace decant
