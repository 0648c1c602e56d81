// The recent rows of a running query, taken where they reach its tail. So they have the live noise estimates, and the
// head is never replayed.
#pragma once

#include "optimizer/replay/graph.h"
#include "optimizer/replay/partition.h"

namespace decant {

class Mirror {
public:
    // Both arguments must outlive the mirror.
    Mirror(const Graph& graph, Pipeline& live);
    Mirror(const Mirror&) = delete;
    Mirror& operator=(const Mirror&) = delete;
    ~Mirror();

    // Slices are cut on a grid of about this step, at the same rows whatever the batches.
    void set_cut_interval(Duration interval);
    // Ends the open slice of every tap now.
    void cut();
    // Has a slice of the query's own FROM been cut since the last call?
    bool take_cut() { return std::exchange(was_cut_, false); }
    // Drops the oldest slices, down to `wanted` and to `most_bytes`. If `needed` does not fit, it mirrors fewer
    // sensors.
    void trim(Duration needed, Duration wanted, size_t most_bytes);

    // The time of the slices that have been cut, without outages.
    [[nodiscard]] Duration length() const;
    [[nodiscard]] Time end() const;
    // The last trim had to drop slices that were wanted.
    [[nodiscard]] bool is_full() const { return full_; }
    [[nodiscard]] size_t bytes() const;
    [[nodiscard]] uint64_t rows_copied() const { return rows_copied_; }
    // Starts again with half the sensors. False if too few would be left to be a fair sample.
    bool halve();

    // One group of sensors in so many is mirrored.
    [[nodiscard]] uint64_t one_in() const { return one_in_; }
    // Has at most the `newest` slices of each tap.
    [[nodiscard]] History history(size_t newest = SIZE_MAX) const;

private:
    class Tap;

    void change_share(uint64_t one_in);

    const Graph& graph_;
    std::vector<std::unique_ptr<Tap>> taps_;
    Duration cut_interval_ = second;
    size_t most_bytes_ = limits::mirror_bytes;
    uint64_t one_in_ = 1;
    uint64_t rows_copied_ = 0;
    bool splits_ = true;  // Every tap has the keys by which sensors can be sampled.
    bool was_cut_ = false;
    bool full_ = false;
};

}  // namespace decant
