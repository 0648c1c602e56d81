#include "optimizer/search/round.h"

#include <cmath>
#include <fmt/format.h>

#include "optimizer/forecast/forecast.h"
#include "optimizer/replay/knobs.h"
#include "optimizer/search/front.h"

namespace decant {
namespace {

using Mode = TuningOptions::Mode;

// A setting on the newest partition, and on the one before it.
struct TrialPair {
    Trial newest;
    Trial older;

    [[nodiscard]] bool is_scored() const { return newest.score.is_scored() && older.score.is_scored(); }
};

bool has_figures(const Trial& trial) {
    return !trial.figures.empty() &&
           std::ranges::none_of(trial.figures, [](const Figure& figure) { return is_null(figure.usual); });
}

// By the forecast, since the mirror may be too short for such windows.
double find_ceiling(const RoundInput& input, const Genome& genome, const Trial& known, const ReplayResult& outcome) {
    const Knobs knobs(*input.graph, input.pinned);
    Forecast forecast(genome, input.goal);
    forecast.learn(known.setting, outcome);
    forecast.anchor(known.setting, known.figures);
    const std::vector<Figure> at_present = forecast.predict(known.setting);
    const auto keeps_limits = [&](double level) {
        const std::vector<Figure>& figures =
            forecast.predict(genome.describe(knobs.at_least(level, known.setting.values, genome)));
        for (size_t i = 0; i < input.guarded; ++i)
            if (excess_over(input.goal.limits[i], figures[i].usual) >
                std::max(0.0, excess_over(input.goal.limits[i], at_present[i].usual)))
                return false;
        return true;
    };
    double kept = 0;
    for (int halvings = 0; halvings < 10 && kept < 1; ++halvings)
        if (const double level = kept + std::ldexp(1.0, -halvings); keeps_limits(level)) kept = level;
    return kept;
}

class Round {
public:
    Round(const RoundInput& input, const YieldFn& yield)
        : input_(input),
          goal_(input.goal),
          genome_(*input.graph, input.history.whole().spacings_s(), input.pinned),
          scorer_(goal_, resting_values(*input.graph)),
          context_{genome_, scorer_, input.head_shares, yield, 0},
          rng_((goal_.options.seed << 32U) + input.number),
          running_(genome_.describe(input.running.values)),
          result_{input.calibration} {
        scorer_.margin_factor = input.margin_factor;
        Calibration& calibration = result_.calibration;
        if (!calibration.references.empty()) scorer_.references = calibration.references;
        calibration.gaps.resize(goal_.limits.size());
        calibration.biases.resize(goal_.limits.size());
    }

    RoundResult run() {
        if (!divide(running_.reach_s)) return result_;
        const ReplayResult outcome = calibrate();
        if (!now_.newest.score.is_scored() && !is_broken()) return result_;
        if (input_.guarded > 0) result_.ceiling = find_ceiling(input_, genome_, now_.newest, outcome);
        forecast_best_ = best_by_forecast(context_, now_.newest, outcome, rng_);
        result_.calibration.wanted_reach_s = forecast_best_.setting.reach_s;
        if (!input_.offered && !input_.thorough && !forecast_promises() && !is_newly_broken())
            return conclude(now_.newest);

        divide_for_search();
        const TrialPair found = input_.offered ? check_offer(input_.offered->values) : search_and_check();
        return conclude(found.is_scored() && is_better(found, now_, 1) ? propose(found) : now_.newest);
    }

private:
    bool divide(double reach_s) {
        const Duration half = input_.history.whole().length() / 2;
        const Duration length = input_.uses_all && goal_.options.partition == 0
                                    ? half
                                    : partition_length(goal_.options, reach_s, result_.calibration);
        std::vector<Partition> parts = input_.history.partitions(std::min(length, half), 4);
        if (parts.size() < 2) return false;
        context_.room_s = std::min(parts[0].seconds(), parts[1].seconds());
        while (parts.back().seconds() < context_.room_s) parts.pop_back();
        result_.partition = parts[0].length();
        parts_ = std::move(parts);
        return true;
    }

    // Sizes the partitions for the best forecast setting, as long as the running one still fits. They are shorter if
    // results began only lately.
    void divide_for_search() {
        const double least_s = (goal_.objectives.pareto ? 1 : 0.4) * running_.reach_s;
        double reach_s = std::max(1.25 * forecast_best_.setting.reach_s, least_s);
        const bool has_results = has_figures(now_.newest);
        while (divide(reach_s)) {
            now_.older = try_on(1, running_);
            if (!has_results || has_figures(now_.older) || reach_s <= 2 * least_s || input_.uses_all) break;
            reach_s /= 2;
        }
        now_.newest = try_on(0, running_);
    }

    Trial try_on(size_t part, const Setting& setting, ReplayResult* outcome = nullptr) {
        Trials trials(context_, {&parts_[part]}, 1);
        Trial trial = trials.run(setting);
        result_.replays += trials.replays();
        if (outcome != nullptr) *outcome = trials.outcome();
        return trial;
    }

    // Replays the running setting, to learn the objectives' scales and what replays miss, such as a network's delay.
    ReplayResult calibrate() {
        constexpr double noise_floor = 0.03;  // Live and replayed figures differ by 3% with no cause.
        ReplayResult outcome;
        Trial& trial = now_.newest = try_on(0, running_, &outcome);
        Calibration& calibration = result_.calibration;
        for (size_t i = 0; i < goal_.limits.size() && !trial.figures.empty(); ++i) {
            if (input_.live.empty() || !std::isfinite(input_.live[i]) || !std::isfinite(trial.figures[i].usual))
                continue;
            const double gap =
                excess_over(goal_.limits[i], input_.live[i]) - excess_over(goal_.limits[i], trial.figures[i].usual);
            calibration.biases[i] = std::max(0.0, std::min(gap, std::exchange(calibration.gaps[i], gap)) - noise_floor);
        }
        scorer_.biases = calibration.biases;
        if (trial.figures.empty()) return outcome;
        for (size_t i = 0; i < scorer_.references.size(); ++i) {
            const double figure = trial.figures[goal_.limits.size() + i].mean;
            if (is_null(scorer_.references[i]) && std::isfinite(figure)) scorer_.references[i] = figure;
        }
        calibration.references = scorer_.references;
        calibration.spacing_s = outcome.spacing_s;
        calibration.rows_per_reach = trial.rows_per_s * std::max(running_.reach_s, outcome.spacing_s);
        trial.score = scorer_.score(running_, trial.figures);
        return outcome;
    }

    // The forecast's best lies on the edge of the margin, and may be just over it. That must not hide a large saving.
    [[nodiscard]] bool forecast_promises() const {
        constexpr double large_saving = 0.25;
        if (!now_.newest.score.is_scored()) return false;
        Trial best = forecast_best_;
        if (!goal_.objectives.terms.empty() && best.score.meets &&
            now_.newest.score.cost - best.score.cost > large_saving)
            best.score.meets_safely = true;
        return is_better({best, best}, {now_.newest, now_.newest}, 0.5);
    }

    [[nodiscard]] double live_excess(size_t limit) const {
        return input_.live.empty() || is_null(input_.live[limit])
                   ? 0
                   : std::max(0.0, excess_over(goal_.limits[limit], input_.live[limit]));
    }

    // The running setting's excess. Live rows decide where the replay is near the limit, or there is none.
    [[nodiscard]] double present_excess(size_t limit) const {
        const Trial& trial = now_.newest;
        if (!trial.score.is_scored()) return live_excess(limit);
        return std::max(scorer_.excess(limit, trial.figures),
                        trial.score.meets_safely ? 0 : std::min(live_excess(limit), 1e-6));
    }

    [[nodiscard]] bool is_broken() const {
        for (size_t limit = 0; limit < goal_.limits.size(); ++limit)
            if (present_excess(limit) > 0) return true;
        return false;
    }

    // The forecast is trusted to say that a limit is far out of reach, but not that it is just so.
    [[nodiscard]] bool is_newly_broken() const {
        constexpr double near = 0.1;  // An excess of 10%.
        for (size_t limit = 0; limit < goal_.limits.size(); ++limit)
            if (present_excess(limit) > 0 && scorer_.excess(limit, forecast_best_.figures) < near) return true;
        return false;
    }

    [[nodiscard]] double worst_excess(size_t limit, const TrialPair& pair) const {
        double worst = 0;
        for (const Trial* trial : {&pair.newest, &pair.older})
            if (trial->score.is_scored()) worst = std::max(worst, scorer_.excess(limit, trial->figures));
        return worst;
    }

    // Is `other` better than the running setting `own`, by `factor` times the hysteresis of a swap?
    [[nodiscard]] bool is_better(const TrialPair& other, const TrialPair& own, double factor) const {
        constexpr double closer = 0.03;  // The least fall in excess that is worth a swap.
        for (size_t limit = 0; limit < goal_.limits.size(); ++limit) {
            const double mine =
                present_excess(limit) > 0 ? std::max(present_excess(limit), worst_excess(limit, own)) : 0;
            const double theirs = worst_excess(limit, other);
            if ((mine > 0) != (theirs > 0)) return mine > 0;
            // On the way to a limit every step counts. If it is out of reach, small steps would only chase noise.
            const bool is_chase = mine > 0 && input_.is_dwelling && scorer_.excess(limit, forecast_best_.figures) > 0;
            if (theirs < mine - (factor * (is_chase ? 10 * closer : closer))) return true;
            if (theirs > mine + (closer / 3)) return false;
        }
        const bool was_taken_back = input_.is_dwelling && input_.margin_factor > 1;
        if (was_taken_back || !own.is_scored() || other.newest.setting.mismatch > 0) return false;
        const double usual_gain = goal_.objectives.terms.empty() ? 0.1 : 0.05;
        const double least_gain = input_.is_dwelling ? 0.5 : usual_gain;
        const double gain =
            std::min(own.newest.score.cost - other.newest.score.cost, own.older.score.cost - other.older.score.cost);
        const bool is_as_safe = other.newest.score.meets_safely || !own.newest.score.meets_safely;
        return gain >= factor * least_gain && is_as_safe;
    }

    // Continuous mode is for figures that vary between partitions. How the readings vary does not matter.
    Mode choose_mode() {
        constexpr double steady = 0.1;  // Figures within 10% of each other.
        if (goal_.options.mode != Mode::automatic) return goal_.options.mode;
        if (parts_.size() < 3 || !now_.is_scored()) return Mode::batch;
        const Trial third = try_on(2, running_);
        for (size_t term = 0; term < third.figures.size(); ++term) {
            const auto [least, most] =
                std::minmax({now_.newest.figures[term].mean, now_.older.figures[term].mean, third.figures[term].mean});
            if (most > least * (1 + steady)) return Mode::continuous;
        }
        return Mode::batch;
    }

    Trial search_on(std::vector<const Partition*> parts) {
        constexpr size_t most = 300;  // Replays. Beyond them a search mostly overfits its partition.
        const size_t usual = goal_.options.method == TuningOptions::Method::guided && !goal_.objectives.pareto
                                 ? std::min(most, 10 * genome_.genes().size())
                                 : most;
        SearchContext context = context_;
        // A saving can wait for more evidence than a repair.
        const double rows_wanted = is_broken() ? 3 : 20;
        context.room_s *= 3 / std::max(3.0, 1 + (rows_wanted / std::max(1.0, result_.calibration.rows_per_reach)));
        Trials trials(context, std::move(parts), goal_.options.replays > 0 ? goal_.options.replays : usual);
        search(trials, genome_.settle(running_.values), rng_);
        Trial winner = trials.winner();
        if (goal_.objectives.pareto && result_.front.empty()) result_.front = front_of(trials.all(), scorer_);
        result_.replays += trials.replays();
        result_.needs_longer_partition = overreach(forecast_best_.setting, context.room_s) > 0;
        return winner;
    }

    // Either partition may be the harder one, so if the first search fails its check, they change places.
    TrialPair search_and_check() {
        result_.mode = choose_mode();
        std::vector<const Partition*> parts{parts_.data()};
        for (size_t i = 2; result_.mode == Mode::continuous && i < parts_.size(); ++i) parts.push_back(&parts_[i]);
        TrialPair found{search_on(parts), {}};
        found.older = try_on(1, found.newest.setting);
        result_.best = found.newest;
        result_.checked = found.older;
        if (!found.newest.score.meets || !found.older.score.is_scored() || found.older.score.meets) return found;

        parts.front() = &parts_[1];
        TrialPair second{{}, search_on(parts)};
        second.newest = try_on(0, second.older.setting);
        if (!second.is_scored() ||
            std::max(second.newest.score.total, second.older.score.total) >= found.older.score.total)
            return found;
        result_.best = second.older;
        result_.checked = second.newest;
        return second;
    }

    TrialPair check_offer(const ParameterValues& values) {
        const Setting offered = genome_.settle(values);
        TrialPair found{try_on(0, offered), try_on(1, offered)};
        result_.best = found.newest;
        result_.checked = found.older;
        return found;
    }

    const Trial& propose(const TrialPair& found) {
        if (found.newest.setting.values == running_.values) return now_.newest;
        result_.proposal = Parameters{input_.running.epoch, found.newest.setting.values};
        for (size_t i = 0; i < goal_.limits.size(); ++i) {
            const Limit& limit = goal_.limits[i];
            if (present_excess(i) == 0 || scorer_.excess(i, found.newest.figures) >= present_excess(i)) continue;
            const bool is_kept = !now_.newest.figures.empty() && limit.is_kept_by(now_.newest.figures[i].usual);
            const double was = now_.newest.figures.empty() || (is_kept && limit.term.is_of_rows())
                                   ? input_.live[i]
                                   : now_.newest.figures[i].usual;
            result_.reason = {"requirement",
                              fmt::format("{} was at {}, and should now be at {}", limit.text(), limit.figure_text(was),
                                          limit.figure_text(found.newest.figures[i].usual))};
            return found.newest;
        }
        result_.reason = reason_of_saving(goal_, found.newest.score.cost - now_.newest.score.cost);
        return found.newest;
    }

    RoundResult conclude(const Trial& chosen) {
        result_.chosen = chosen;
        for (size_t limit = 0; limit < goal_.limits.size() && chosen.score.is_scored(); ++limit) {
            const bool kept = scorer_.excess(limit, chosen.figures) == 0;
            const bool found = result_.best.score.is_scored() && scorer_.excess(limit, result_.best.figures) == 0;
            const bool needs_time = result_.needs_longer_partition && input_.history_grows && has_figures(chosen) &&
                                    scorer_.excess(limit, forecast_best_.figures) == 0;
            result_.expects.push_back(kept);
            result_.infeasible.push_back(!kept && !found && !needs_time);
        }
        return result_;
    }

    const RoundInput& input_;
    const Goal& goal_;
    Genome genome_;
    Scorer scorer_;
    SearchContext context_;
    Rng rng_;
    Setting running_;
    std::vector<Partition> parts_;
    TrialPair now_;
    Trial forecast_best_;
    RoundResult result_;
};

}  // namespace

Duration partition_length(const TuningOptions& options, double reach_s, const Calibration& calibration) {
    if (options.partition > 0) return options.partition;
    constexpr double reaches_of_one_sensor = 40;
    constexpr double longest_for_a_band_s = to_seconds(2 * day);
    const double reaches = options.per_sensor
                               ? reaches_of_one_sensor
                               : std::clamp(judged_rows / calibration.rows_per_reach, 10.0, double{judged_rows});
    const double length_s =
        std::max(reach_s * reaches, std::min(calibration.spacing_s * reaches, longest_for_a_band_s));
    return static_cast<Duration>(std::min(length_s, to_seconds(longest_duration)) * second);
}

SwapReason reason_of_saving(const Goal& goal, double change) {
    if (goal.objectives.terms.empty()) return {"slack", "the limits allow a setting nearer the start"};
    return {"objective",
            fmt::format("the objective should fall by {:.0f}%", std::min(99.0, -100 * std::expm1(change)))};
}

RoundResult run_round(const RoundInput& input, const YieldFn& yield) {
    return input.goal.options.per_sensor ? run_sensor_round(input, yield) : Round(input, yield).run();
}

}  // namespace decant
