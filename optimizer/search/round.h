// One look at the mirror: is the running setting still right, and if not, which is?
//
// A round shares nothing that changes with the running query, so any thread may run it.
#pragma once

#include <optional>

#include "optimizer/search/search.h"

namespace decant {

// What one round hands on to the next.
struct Calibration {
    std::vector<double> references{};  // As in Scorer.
    std::vector<double> gaps{};        // By limit: the live excess less the replayed one, when it was last known.
    std::vector<double> biases{};      // By limit: as much of that gap as has shown twice in a row.
    double rows_per_reach = unknown;   // The mirror's results in the stretch of input that one depends on.
    double wanted_reach_s = 0;         // The reach of the best forecast setting, whether or not it fits the mirror yet.
};

// The time of ten results, or of as many rows as limits are judged on if that is more.
Duration partition_length(const TuningOptions& options, double reach_s, const Calibration& calibration);

struct RoundInput {
    std::shared_ptr<const Graph> graph;
    Goal goal;
    Parameters running;
    std::vector<std::optional<double>> pinned;
    History history;
    std::vector<double> head_shares;
    Calibration calibration{};
    std::vector<double> live{};     // By limit: the figure of the live rows since the last swap; null if they are few.
    uint64_t number = 0;            // Of the round, for its seed.
    double margin_factor = 1;       // As in Scorer.
    std::vector<double> savings{};  // By limit, as a budget gives them. May be empty.
    bool thorough = true;           // Search even if the forecast promises nothing.
    bool is_dwelling = false;       // The last swap was so recent that a small saving is no cause for another.
    bool history_grows = false;     // A setting that is too long for it now will fit later.
    bool uses_all = false;          // Partitions are as long as the history allows.
};

struct RoundResult {
    Calibration calibration;
    size_t replays = 0;
    std::optional<TuningOptions::Mode> mode{};  // Set if there was a search.
    Duration partition = 0;
    // The setting that is to run, on the newest rows. No figures if nothing could be judged.
    Trial chosen{};
    std::vector<bool> expects{};     // By limit: the chosen setting should keep it.
    std::vector<bool> infeasible{};  // By limit: no setting can keep it.
    std::optional<Parameters> proposal{};
    std::string cause{};
    std::string detail{};
    Trial best{};     // The search's winner, whether or not it is worth a swap.
    Trial checked{};  // The winner on a partition that the search did not see.
    std::vector<Trial> front{};
    bool needs_longer_partition = false;  // The setting that looks best was too long to be tried.
};

RoundResult run_round(const RoundInput& input, const YieldFn& yield);

}  // namespace decant
