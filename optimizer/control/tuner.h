// Keeps one running query to its goal. It watches the output, says when a round is due, and makes the swaps.
//
// It belongs to the pipeline's thread. Only the rounds that it hands out may run on another.
#pragma once

#include "optimizer/control/budget.h"
#include "optimizer/control/mirror.h"
#include "optimizer/control/monitor.h"
#include "optimizer/search/round.h"

namespace decant {

struct Change {
    Time time;  // On the stream's clock; `min_time` before its first reading.
    size_t parameter;
    double from;
    double to;
    std::string cause;
    std::string detail;
};

enum class TuningStatus : uint8_t { met, warming, tuning, unmet };
constexpr std::array<std::string_view, 4> tuning_status_names{"met", "warming", "tuning", "unmet"};

struct LimitReport {
    Compliance standing;
    TuningStatus status;
    std::string reason{};  // Why the limit is unmet, if it is.
};

class Tuner {
public:
    // `live` must outlive it. `now` is as for `Batch::timeliness_s`.
    Tuner(Pipeline& live, Goal goal, std::function<Time()> now);
    Tuner(const Tuner&) = delete;
    Tuner& operator=(const Tuner&) = delete;
    ~Tuner();

    // After `set_goal`, `pin`, `free` or `pause`, a round that is under way must not be finished.
    void set_goal(Goal goal);
    void pin(const std::map<size_t, double>& values, const std::string& cause);
    void free(const std::vector<size_t>& parameters);
    void pause(bool paused);

    // Call after each progress that the pipeline was given.
    void step(size_t most_bytes);
    // Gives a round's input if one is due, and none is under way.
    std::optional<RoundInput> start_round();
    void finish_round(RoundResult result);
    std::vector<Change> take_changes() { return std::exchange(changes_, {}); }

    // From now on it swaps nothing, and keeps as much as it can for `survey`.
    void record_only();
    void halve_mirror() { mirror_->halve(); }
    // While rows come so fast that the mirror would fill in seconds, it keeps little in advance.
    void set_high_rate(bool high_rate) { high_rate_ = high_rate; }
    // The input of a round over the whole mirror. Nothing, if the mirror has too little.
    std::optional<RoundInput> survey();

    [[nodiscard]] const Goal& goal() const { return goal_; }
    [[nodiscard]] const Graph& graph() const { return *graph_; }
    [[nodiscard]] const Mirror* mirror() const { return mirror_.get(); }
    [[nodiscard]] const std::vector<std::optional<double>>& pinned() const { return pinned_; }
    [[nodiscard]] bool is_high_rate() const { return high_rate_; }
    [[nodiscard]] bool is_paused() const { return paused_; }
    // The recent rate at each node; null where it is not known yet.
    [[nodiscard]] std::vector<double> rows_per_second() const;
    [[nodiscard]] LimitReport report(size_t limit) const;
    [[nodiscard]] const std::vector<Trial>& front() const { return front_; }

    struct Tally {
        uint64_t rounds = 0;
        uint64_t replays = 0;
        uint64_t swaps = 0;
        TuningOptions::Mode mode = TuningOptions::Mode::automatic;  // The mode of the last search.
        Duration partition = 0;
    };
    [[nodiscard]] const Tally& tally() const { return tally_; }

    // While it gives true, the last rows say nothing of the present, and no limit on rows is met.
    std::function<bool()> is_feed_silent = [] { return false; };

private:
    // A swap that is taken back if the live rows get worse.
    struct RollbackGuard {
        ParameterValues before;
        std::vector<size_t> limits;  // The limits that were kept before the swap, and should be after it.
        Time until;
    };

    void reset_rounds();
    [[nodiscard]] bool can_tune() const;
    [[nodiscard]] const Gauge& gauge_at(size_t node) const;
    [[nodiscard]] Genome genome() const;
    [[nodiscard]] double longest_reach_s(const Genome& genome) const;
    [[nodiscard]] Duration history_wanted(Duration needed, Duration longest) const;
    [[nodiscard]] std::vector<double> live_figures() const;
    [[nodiscard]] bool is_due(const Setting& running, Duration length) const;
    [[nodiscard]] RoundInput round_input() const;
    void swap(const ParameterValues& values, const std::string& cause, const std::string& detail);
    void check_rollback();
    void update_budgets();
    [[nodiscard]] std::string reason_for(size_t limit) const;

    Pipeline& live_;
    std::shared_ptr<const Graph> graph_;
    Goal goal_;
    Monitor monitor_;
    std::unique_ptr<Mirror> mirror_;
    std::vector<std::optional<double>> pinned_;
    bool paused_ = false;
    bool recording_only_ = false;
    bool high_rate_ = false;

    std::vector<Budget> budgets_;  // By limit.
    uint64_t rows_counted_ = 0;
    double values_sent_ = 0;

    Calibration calibration_;
    RoundResult last_;
    std::vector<Trial> front_;
    std::optional<RollbackGuard> rollback_guard_;
    double margin_factor_ = 1;
    bool due_ = false;
    bool under_way_ = false;
    uint64_t rounds_since_search_ = 0;
    bool wants_search_ = true;
    Time last_round_ = min_time;
    Time settled_from_ = min_time;  // Rows from here on owe nothing to earlier parameters.
    Time dwell_until_ = min_time;   // Until then, only a large saving is worth another swap.
    Tally tally_;
    std::vector<Change> changes_;
};

}  // namespace decant
