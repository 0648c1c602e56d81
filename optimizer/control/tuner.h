// Keeps one running query to its goal. It watches the output, says when a round is due, and makes the swaps.
//
// Three parts choose values. Rounds search by replay; the sleep control sets the periods of devices; and the pacer
// makes whatever those two want coarser, where an hourly or a daily total calls for that.
//
// It belongs to the pipeline's thread. Only the rounds that it hands out may run on another.
#pragma once

#include "optimizer/control/mirror.h"
#include "optimizer/control/monitor.h"
#include "optimizer/control/pacer.h"
#include "optimizer/control/sleep_control.h"
#include "optimizer/search/round.h"

namespace decant {

struct Change {
    Time time;  // On the stream's clock; `min_time` before its first reading.
    size_t parameter;
    double from;
    double to;
    SwapReason reason;
    std::optional<std::string> key{};  // Nothing: for all sensors that have no values of their own.
};

enum class TuningStatus : uint8_t { met, warming, tuning, unmet };
constexpr std::array<std::string_view, 4> tuning_status_names{"met", "warming", "tuning", "unmet"};

struct LimitReport {
    Compliance standing;
    TuningStatus status;
    std::string reason{};  // Why the limit is unmet, or what it waits for.
    std::vector<Offender> offenders{};
    const Allowance::Total* total = nullptr;
};

class Tuner {
public:
    // `live` and `allowance` must outlive it. `now` is as for `Batch::timeliness_s`.
    Tuner(Pipeline& live, Allowance& allowance, Goal goal, std::function<Time()> now);
    Tuner(const Tuner&) = delete;
    Tuner& operator=(const Tuner&) = delete;
    ~Tuner() = default;

    // After any of these five, a round that is under way must not be finished.
    void set_goal(Goal goal);
    void pin(const std::map<size_t, double>& values, const std::string& cause);
    void free(const std::vector<size_t>& parameters);
    void pause(bool paused);
    // Takes values that were in force before, and tells of no change. `pinned` is by parameter, and may be short.
    void resume_with(const Parameters& changed, const std::vector<uint8_t>& pinned);

    // Call after each progress that the pipeline was given.
    void step(size_t most_bytes);
    // Makes the changes that need no round. In a replay of the log, only those that the log cannot give in time.
    void steer(bool is_replay);
    // Gives a round's input if one is due, and none is under way.
    std::optional<RoundInput> start_round();
    void finish_round(RoundResult result);
    std::vector<Change> take_changes() { return std::exchange(changes_, {}); }
    // The sensors whose own values have changed since the last call.
    OwnValues take_own_changes() { return std::exchange(own_changes_, {}); }
    // What the allowance is to follow.
    [[nodiscard]] Caps caps() const;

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
    [[nodiscard]] const Monitor& monitor() const { return monitor_; }
    [[nodiscard]] const std::vector<std::optional<double>>& pinned() const { return pinned_; }
    [[nodiscard]] bool is_high_rate() const { return high_rate_; }
    [[nodiscard]] bool is_paused() const { return paused_; }
    // The recent rate at each node; null where it is not known yet.
    [[nodiscard]] std::vector<double> rows_per_second() const;
    [[nodiscard]] double row_bytes() const { return allowance_.row_bytes(); }
    [[nodiscard]] LimitReport report(size_t limit) const;
    [[nodiscard]] const std::vector<Trial>& front() const { return front_; }

    struct Tally {
        uint64_t rounds = 0;
        uint64_t replays = 0;
        uint64_t remote_replays = 0;
        uint64_t swaps = 0;
        TuningOptions::Mode mode = TuningOptions::Mode::automatic;  // The mode of the last search.
        Duration partition = 0;
    };
    [[nodiscard]] const Tally& tally() const { return tally_; }

    // Only what the pacer has learned: the rest is soon learned again.
    void persist(Archive& archive) { archive(1, pacer_, 2, level_); }

    // While it gives true, the last rows say nothing of the present, and no limit on rows is met.
    std::function<bool()> is_feed_silent = [] { return false; };

private:
    // With fewer rows, the share that keeps a limit means nothing. After a swap, half as many must do.
    static constexpr double fewest_rows = 10;

    // A swap that is taken back if the live rows get worse.
    struct RollbackGuard {
        ParameterValues before;
        std::vector<size_t> limits;  // The limits that were kept before the swap, and should be after it.
        Time until;
    };

    // tuner.cpp: what runs.
    void rearrange();
    void take_sleep_orders();
    void forget_sensors();
    // `wanted.own` has the sensors that change. `reasons` is for those that have their own.
    void want(const Parameters& wanted, const SwapReason& reason, Pipeline::Step step,
              const std::map<std::string, SwapReason>& reasons = {});
    // Keeps how the limits stood, for the time until rows of the new setting can tell.
    void judge_anew(Time settled);
    void note_changes(const ParameterValues& from, const ParameterValues& to, const SwapReason& reason,
                      const std::optional<std::string>& key);
    [[nodiscard]] Time settled_after(const Genome& genome, const ParameterValues& from,
                                     const ParameterValues& to) const;
    [[nodiscard]] bool is_paced() const {
        return !paused_ && !recording_only_ && !knobs_.empty() && !caps().limits.empty() && !goal_.objectives.pareto;
    }
    [[nodiscard]] std::vector<std::optional<double>> fixed_in_rounds() const;
    [[nodiscard]] Genome genome() const;

    // tuner_rounds.cpp: when to search.
    void reset_rounds();
    [[nodiscard]] bool can_search() const;
    [[nodiscard]] const Gauge& gauge_at(size_t node) const;
    [[nodiscard]] double longest_reach_s(const Genome& genome) const;
    [[nodiscard]] Duration history_wanted(Duration needed, Duration longest) const;
    [[nodiscard]] std::vector<double> live_figures() const;
    [[nodiscard]] bool is_due(const Setting& running, Duration length) const;
    [[nodiscard]] RoundInput round_input() const;
    void step_rounds(size_t most_bytes);
    void check_rollback();

    // tuner_status.cpp
    [[nodiscard]] LimitReport report_of_rows(size_t limit) const;
    [[nodiscard]] LimitReport report_of_total(size_t limit) const;
    [[nodiscard]] LimitReport broken(size_t limit, LimitReport report) const;
    [[nodiscard]] std::string why_unmet(size_t limit, const LimitReport& report) const;
    [[nodiscard]] std::string why_no_search_helps(size_t searched) const;

    Pipeline& live_;
    Allowance& allowance_;
    std::shared_ptr<const Graph> graph_;
    Goal goal_;
    Goal searched_goal_;                   // Without the totals that are paced.
    std::vector<size_t> searched_limits_;  // The place in `goal_` of each of its limits.
    Monitor monitor_;
    Pacer pacer_;
    std::unique_ptr<Mirror> mirror_;
    std::optional<SleepControl> sleep_;
    std::vector<std::optional<double>> pinned_;
    Knobs knobs_;
    bool paused_ = false;
    bool recording_only_ = false;
    bool high_rate_ = false;

    Parameters wanted_;  // What would run with no totals.
    double level_ = 0;   // That of the knobs.
    double ceiling_ = 1;
    bool is_beat_ = false;
    Time next_sweep_ = min_time;
    std::vector<std::optional<LimitReport>> before_swap_;  // By limit.

    Calibration calibration_;
    RoundResult last_;
    std::vector<Trial> front_;
    std::optional<RollbackGuard> rollback_guard_;
    double margin_factor_ = 1;
    bool has_saved_ = false;  // The search's last swap was for no limit.
    bool due_ = false;
    bool under_way_ = false;
    uint64_t rounds_since_search_ = 0;
    bool wants_search_ = true;
    Time last_round_ = min_time;
    Time last_whole_round_ = min_time;  // The last that looked at all sensors.
    Time settled_from_ = min_time;      // Rows from here on owe nothing to earlier parameters.
    Time dwell_until_ = min_time;       // Until then, only a large saving is worth another swap.
    Tally tally_;
    std::vector<Change> changes_;
    OwnValues own_changes_;
};

// A time that a setting may call for, within what a `Duration` holds.
inline Duration duration_of(double seconds) {
    return static_cast<Duration>(std::min(seconds, to_seconds(longest_duration)) * second);
}

}  // namespace decant
