// One look at the mirror: is the running setting still right, and if not, which is?
//
// A round shares nothing that changes with the running query, so any thread may run it.
#pragma once

#include <optional>

#include "optimizer/search.h"

namespace decant {

// What one round hands on to the next.
struct Experience {
    std::vector<double> references{};  // As for the judge.
    std::vector<double> gaps{};        // By limit: the live excess less the replayed one, when it was last known;
    std::vector<double> biases{};      // and as much of it as has shown twice.
    double rows_per_reach = unknown;   // The results that the mirror gives in the time that one hangs on.
    double wanted_reach_s = 0;         // Of the setting that looks best, whether or not it fits the mirror yet.
};

// Ten results' time; or that of as many rows as limits are judged on, if it is more.
Duration partition_length(const TuningOptions& options, double reach_s, const Experience& experience);

struct RoundInput {
    std::shared_ptr<const Graph> graph;
    Goal goal;
    Parameters running;
    std::vector<std::optional<double>> pinned;
    History history;
    std::vector<double> head_shares;
    Experience experience{};
    std::vector<double> live{};  // By limit: the figure of the live rows since the last swap; null if they are few.
    uint64_t number = 0;
    double caution = 1;
    std::vector<double> savings{};  // By limit, as a budget gives them. May be empty.
    bool thorough = true;           // Search even if the forecast promises nothing.
    bool is_dwelling = false;       // The last swap was so recent that a small saving is no cause for another.
    bool history_grows = false;     // A setting that is too long for it now will fit later.
    bool uses_all = false;          // Partitions are as long as the history allows.
};

struct Verdict {
    Experience experience;
    size_t replays = 0;
    std::optional<TuningOptions::Mode> mode{};  // Set if there was a search.
    Duration partition = 0;
    // Of the setting that is to run: on the newest rows. No figures if nothing could be judged.
    Trial chosen{};
    std::vector<bool> expects{};     // By limit: that it will be kept;
    std::vector<bool> infeasible{};  // and that no setting can keep it.
    std::optional<Parameters> proposal{};
    std::string cause{};
    std::string detail{};
    // Of the search, whether or not it is worth a swap; and on the rows that the search did not see.
    Trial best{};
    Trial checked{};
    std::vector<Trial> front{};
    bool cramped = false;  // The setting that looks best was too long to be tried.
};

Verdict run_round(const RoundInput& brief, const YieldFn& yield);

}  // namespace decant
