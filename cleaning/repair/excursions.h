// Tells a fault from a real pulse, when a few readings leave the signal's path and it then goes on.
//
// A fault is large beside the signal's own boldest moves, and is either a lone reading, or a burst that this sensor's
// lone spikes explain, or its first square pulse. The pulses of a machine that cycles are good, and a start
// like the last one is never a fault. Whatever else leaves the path is kept, as doubtful.
#pragma once

#include <span>

#include "cleaning/repair/tracker.h"

namespace decant {

class Excursions {
public:
    // Returns `spike`, `doubtful` or `none`. `next` is the first good reading after the run, if one has come.
    Cause judge(const Tracker& tracker, std::span<const Reading> run, std::optional<Reading> next);
    // For each good reading, with its distance from its prediction in standard deviations.
    void pass(double value, double sigmas);

    void persist(Archive& archive) {
        archive(1, readings_, 2, spike_share_, 3, burst_share_, 4, bold_, 5, has_pulsed_up_, 6, has_pulsed_down_, 7,
                last_start_, 8, cycle_height_, 9, cycles_, 10, mean_size_);
    }

private:
    [[nodiscard]] bool spikes_explain(size_t burst) const;
    bool is_cycle(double height, bool is_noisy_square);
    bool starts_again(double idle, double top);
    void count(bool is_spike, bool is_burst);

    double readings_ = 0;
    double spike_share_ = 0;      // The share of readings that are large and lone outliers,
    double burst_share_ = 0;      // and that begin a longer run of them.
    double bold_ = 3;             // Standard deviations that few good readings exceed.
    bool has_pulsed_up_ = false;  // It has had a square pulse.
    bool has_pulsed_down_ = false;
    double mean_size_ = 0;     // Of the good readings.
    double last_start_ = 0;    // The top of the last pulse that rose from about zero.
    double cycle_height_ = 0;  // Of the last square pulse,
    uint32_t cycles_ = 0;      // and how many like it have come running.
};

}  // namespace decant
