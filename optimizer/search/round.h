// One look at the mirror: is the running setting still right, and if not, which is?
//
// A round shares nothing that changes with the running query, so any thread may run it.
#pragma once

#include <optional>
#include <set>

#include "optimizer/search/search.h"

namespace decant {

// What one round hands on to the next.
struct Calibration {
    std::vector<double> references{};  // As in Scorer.
    std::vector<double> gaps{};        // By limit: the live excess less the replayed one, when it was last known.
    std::vector<double> biases{};      // By limit: as much of that gap as has shown twice in a row.
    double rows_per_reach = unknown;   // The mirror's results in the stretch of input that one depends on.
    double wanted_reach_s = 0;         // The reach of the best forecast setting, whether or not it fits the mirror yet.
    double spacing_s = 0;              // As in ReplayResult.

    void persist(Archive& archive) {
        archive(1, references, 2, gaps, 3, biases, 4, rows_per_reach, 5, wanted_reach_s, 6, spacing_s);
    }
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
    std::vector<double> live{};  // By limit: the figure of the live rows since the last swap; null if they are few.
    uint64_t number = 0;         // Of the round, for its seed.
    double margin_factor = 1;    // As in Scorer.
    bool thorough = true;        // Search even if the forecast promises nothing.
    bool is_dwelling = false;    // The last swap was so recent that a small saving is no cause for another.
    bool history_grows = false;  // A setting that is too long for it now will fit later.
    bool uses_all = false;       // Partitions are as long as the history allows.
    size_t guarded = 0;          // So many of the limits come before a total, which must not break them.
    std::map<std::string, std::vector<double>>
        debts{};                               // By sensor and limit: how many more rows have missed than may.
    std::set<std::string, std::less<>> due{};  // Under TUNE PER SENSOR, the sensors to look at. Empty: all.
    std::optional<Parameters> offered{};       // What another process has found. It is checked in place of a search.
};

// As sys.tuning shows it.
struct SwapReason {
    std::string cause;
    std::string detail;

    void persist(Archive& archive) { archive(1, cause, 2, detail); }
};
// `change` is that of the cost.
SwapReason reason_of_saving(const Goal& goal, double change);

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
    SwapReason reason{};
    std::map<std::string, SwapReason> reasons{};  // For each sensor in the proposal.
    double ceiling = 1;                           // The coarsest level of the `Knobs` that keeps the guarded limits.
    size_t remote_replays = 0;
    Trial best{};     // The search's winner, whether or not it is worth a swap.
    Trial checked{};  // The winner on a partition that the search did not see.
    std::vector<Trial> front{};
    bool needs_longer_partition = false;  // The setting that looks best was too long to be tried.
};

RoundResult run_round(const RoundInput& input, const YieldFn& yield);
// What `run_round` does under TUNE PER SENSOR.
RoundResult run_sensor_round(const RoundInput& input, const YieldFn& yield);

}  // namespace decant
