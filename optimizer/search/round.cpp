#include "optimizer/search/round.h"

#include <cmath>
#include <fmt/format.h>

#include "optimizer/search/front.h"

namespace decant {
namespace {

using Mode = TuningOptions::Mode;

// A setting on the newest partition, and on the one before it.
struct Pair {
    Trial newest;
    Trial older;

    [[nodiscard]] bool is_judged() const { return newest.score.is_judged() && older.score.is_judged(); }
};

bool has_figures(const Trial& trial) {
    return !trial.figures.empty() &&
           std::ranges::none_of(trial.figures, [](const Figure& figure) { return is_null(figure.usual); });
}

class Round {
public:
    Round(const RoundInput& brief, const YieldFn& yield)
        : brief_(brief),
          goal_(brief.goal),
          genome_(*brief.graph, brief.history.whole().spacings_s(), brief.pinned),
          judge_(goal_, brief.graph->plan().starting_parameters().values),
          task_{genome_, judge_, brief.head_shares, yield, 0},
          rng_((goal_.options.seed << 32U) + brief.number),
          running_(genome_.describe(brief.running.values)),
          verdict_{brief.experience} {
        judge_.caution = brief.caution;
        Experience& experience = verdict_.experience;
        if (!experience.references.empty()) judge_.references = experience.references;
        experience.gaps.resize(goal_.limits.size());
        experience.biases.resize(goal_.limits.size());
    }

    Verdict run() {
        if (!divide(running_.reach_s)) return verdict_;
        const Replayed outcome = look_at_running();
        if (!now_.newest.score.is_judged() && !is_broken()) return verdict_;
        guess_ = guess_best(task_, now_.newest, outcome, rng_);
        verdict_.experience.wanted_reach_s = guess_.setting.reach_s;
        const bool promises =
            now_.newest.score.is_judged() && is_better({guess_, guess_}, {now_.newest, now_.newest}, 0.5);
        if (!brief_.thorough && !promises && !is_newly_broken()) return conclude(now_.newest);

        divide_for_search();
        const Pair found = search_and_check();
        return conclude(found.is_judged() && is_better(found, now_, 1) ? propose(found) : now_.newest);
    }

private:
    bool divide(double reach_s) {
        const Duration half = brief_.history.whole().length() / 2;
        const Duration length = brief_.uses_all && goal_.options.partition == 0
                                    ? half
                                    : partition_length(goal_.options, reach_s, verdict_.experience);
        std::vector<Partition> parts = brief_.history.partitions(std::min(length, half), 4);
        if (parts.size() < 2) return false;
        task_.room_s = std::min(parts[0].seconds(), parts[1].seconds());
        while (parts.back().seconds() < task_.room_s) parts.pop_back();
        verdict_.partition = parts[0].length();
        parts_ = std::move(parts);
        return true;
    }

    // To the setting that looks best, as long as the running one still fits; and shorter, if results began only lately.
    void divide_for_search() {
        const double least_s = (goal_.objectives.pareto ? 1 : 0.4) * running_.reach_s;
        double reach_s = std::max(1.25 * guess_.setting.reach_s, least_s);
        const bool has_results = has_figures(now_.newest);
        while (divide(reach_s)) {
            now_.older = try_on(1, running_);
            if (!has_results || has_figures(now_.older) || reach_s <= 2 * least_s || brief_.uses_all) break;
            reach_s /= 2;
        }
        now_.newest = try_on(0, running_);
    }

    Trial try_on(size_t part, const Setting& setting, Replayed* outcome = nullptr) {
        Trials trials(task_, {&parts_[part]}, 1);
        Trial trial = trials.run(setting);
        verdict_.replays += trials.replays();
        if (outcome != nullptr) *outcome = trials.outcome();
        return trial;
    }

    // Learns from it how objectives are scaled, and what replays miss: a silent sensor, or the delay of a network.
    Replayed look_at_running() {
        constexpr double by_chance = 0.03;
        Replayed outcome;
        Trial& trial = now_.newest = try_on(0, running_, &outcome);
        Experience& experience = verdict_.experience;
        for (size_t i = 0; i < goal_.limits.size() && !trial.figures.empty(); ++i) {
            if (brief_.live.empty() || !std::isfinite(brief_.live[i]) || !std::isfinite(trial.figures[i].usual))
                continue;
            const double gap =
                excess_over(goal_.limits[i], brief_.live[i]) - excess_over(goal_.limits[i], trial.figures[i].usual);
            experience.biases[i] = std::max(0.0, std::min(gap, std::exchange(experience.gaps[i], gap)) - by_chance);
        }
        judge_.biases = experience.biases;
        for (size_t i = 0; i < brief_.savings.size(); ++i) judge_.biases[i] += brief_.savings[i];
        if (trial.figures.empty()) return outcome;
        for (size_t i = 0; i < judge_.references.size(); ++i) {
            const double figure = trial.figures[goal_.limits.size() + i].mean;
            if (is_null(judge_.references[i]) && std::isfinite(figure)) judge_.references[i] = figure;
        }
        experience.references = judge_.references;
        experience.rows_per_reach = trial.rows_per_s * running_.reach_s;
        trial.score = judge_.score(running_, trial.figures);
        return outcome;
    }

    [[nodiscard]] double live_excess(size_t limit) const {
        return brief_.live.empty() || is_null(brief_.live[limit])
                   ? 0
                   : std::max(0.0, excess_over(goal_.limits[limit], brief_.live[limit]));
    }

    // Of the running setting. Live rows decide where the replay is near the limit, or there is none.
    [[nodiscard]] double present_excess(size_t limit) const {
        const Trial& trial = now_.newest;
        if (!trial.score.is_judged()) return live_excess(limit);
        return std::max(judge_.excess(limit, trial.figures),
                        trial.score.meets_safely ? 0 : std::min(live_excess(limit), 1e-6));
    }

    [[nodiscard]] bool is_broken() const {
        for (size_t limit = 0; limit < goal_.limits.size(); ++limit)
            if (present_excess(limit) > 0) return true;
        return false;
    }

    // The forecast is trusted to say that a limit is far out of reach, but not that it is just so.
    [[nodiscard]] bool is_newly_broken() const {
        constexpr double near = 0.1;
        for (size_t limit = 0; limit < goal_.limits.size(); ++limit)
            if (present_excess(limit) > 0 && judge_.excess(limit, guess_.figures) < near) return true;
        return false;
    }

    [[nodiscard]] double worst_excess(size_t limit, const Pair& pair) const {
        double worst = 0;
        for (const Trial* trial : {&pair.newest, &pair.older})
            if (trial->score.is_judged()) worst = std::max(worst, judge_.excess(limit, trial->figures));
        return worst;
    }

    // Than the running setting, by `factor` times what makes a swap worth its while.
    [[nodiscard]] bool is_better(const Pair& other, const Pair& own, double factor) const {
        constexpr double closer = 0.03;
        for (size_t limit = 0; limit < goal_.limits.size(); ++limit) {
            const double mine =
                present_excess(limit) > 0 ? std::max(present_excess(limit), worst_excess(limit, own)) : 0;
            const double theirs = worst_excess(limit, other);
            if ((mine > 0) != (theirs > 0)) return mine > 0;
            // On the way to a limit every step counts. If it is out of reach, one after another would only chase
            // chance.
            const bool is_chase = mine > 0 && brief_.is_dwelling && judge_.excess(limit, guess_.figures) > 0;
            if (theirs < mine - (factor * (is_chase ? 10 * closer : closer))) return true;
            if (theirs > mine + (closer / 3)) return false;
        }
        const bool was_taken_back = brief_.is_dwelling && brief_.caution > 1;
        if (was_taken_back || !own.is_judged() || other.newest.setting.mismatch > 0) return false;
        const double usual_gain = goal_.objectives.terms.empty() ? 0.1 : 0.05;
        const double least_gain = brief_.is_dwelling ? 0.5 : usual_gain;
        const double gain =
            std::min(own.newest.score.cost - other.newest.score.cost, own.older.score.cost - other.older.score.cost);
        const bool is_as_safe = other.newest.score.meets_safely || !own.newest.score.meets_safely;
        return gain >= factor * least_gain && is_as_safe;
    }

    // It is how the figures vary that matters, not how the readings do.
    Mode choose_mode() {
        constexpr double steady = 0.1;
        if (goal_.options.mode != Mode::automatic) return goal_.options.mode;
        if (parts_.size() < 3 || !now_.is_judged()) return Mode::batch;
        const Trial third = try_on(2, running_);
        for (size_t term = 0; term < third.figures.size(); ++term) {
            const auto [least, most] =
                std::minmax({now_.newest.figures[term].mean, now_.older.figures[term].mean, third.figures[term].mean});
            if (most > least * (1 + steady)) return Mode::continuous;
        }
        return Mode::batch;
    }

    Trial search_on(std::vector<const Partition*> parts) {
        constexpr size_t most = 300;
        const size_t usual = goal_.options.method == TuningOptions::Method::guided && !goal_.objectives.pareto
                                 ? std::min(most, 10 * genome_.genes().size())
                                 : most;
        Task task = task_;
        // A saving can wait for more evidence than a repair.
        const double rows_wanted = is_broken() ? 3 : 20;
        task.room_s *= 3 / std::max(3.0, 1 + (rows_wanted / std::max(1.0, verdict_.experience.rows_per_reach)));
        Trials trials(task, std::move(parts), goal_.options.replays > 0 ? goal_.options.replays : usual);
        search(trials, genome_.settle(running_.values), rng_);
        Trial winner = trials.winner();
        if (goal_.objectives.pareto && verdict_.front.empty()) verdict_.front = front_of(trials.all(), judge_);
        verdict_.replays += trials.replays();
        verdict_.cramped = overreach(guess_.setting, task.room_s) > 0;
        return winner;
    }

    // Either partition may be the harder one, so if the first search fails its check, they change places.
    Pair search_and_check() {
        verdict_.mode = choose_mode();
        std::vector<const Partition*> parts{parts_.data()};
        for (size_t i = 2; verdict_.mode == Mode::continuous && i < parts_.size(); ++i) parts.push_back(&parts_[i]);
        Pair found{search_on(parts), {}};
        found.older = try_on(1, found.newest.setting);
        verdict_.best = found.newest;
        verdict_.checked = found.older;
        if (!found.newest.score.meets || !found.older.score.is_judged() || found.older.score.meets) return found;

        parts.front() = &parts_[1];
        Pair second{{}, search_on(parts)};
        second.newest = try_on(0, second.older.setting);
        if (!second.is_judged() ||
            std::max(second.newest.score.total, second.older.score.total) >= found.older.score.total)
            return found;
        verdict_.best = second.older;
        verdict_.checked = second.newest;
        return second;
    }

    const Trial& propose(const Pair& found) {
        if (found.newest.setting.values == running_.values) return now_.newest;
        verdict_.proposal = Parameters{brief_.running.epoch, found.newest.setting.values};
        for (size_t i = 0; i < goal_.limits.size(); ++i) {
            const Limit& limit = goal_.limits[i];
            if (present_excess(i) == 0 || judge_.excess(i, found.newest.figures) >= present_excess(i)) continue;
            const bool is_kept = !now_.newest.figures.empty() && limit.is_kept_by(now_.newest.figures[i].usual);
            const double was = now_.newest.figures.empty() || (is_kept && limit.term.is_of_rows())
                                   ? brief_.live[i]
                                   : now_.newest.figures[i].usual;
            verdict_.cause = "requirement";
            verdict_.detail = fmt::format("{} was at {}, and should now be at {}", limit.text(), limit.figure_text(was),
                                          limit.figure_text(found.newest.figures[i].usual));
            if (is_kept && i < brief_.savings.size() && brief_.savings[i] > 0) verdict_.detail += ", to keep the total";
            return found.newest;
        }
        verdict_.cause = goal_.objectives.terms.empty() ? "slack" : "objective";
        verdict_.detail = goal_.objectives.terms.empty()
                              ? "the limits allow a setting nearer the start"
                              : fmt::format("the objective should fall by {:.0f}%",
                                            -100 * std::expm1(found.newest.score.cost - now_.newest.score.cost));
        return found.newest;
    }

    Verdict conclude(const Trial& chosen) {
        verdict_.chosen = chosen;
        for (size_t limit = 0; limit < goal_.limits.size() && chosen.score.is_judged(); ++limit) {
            const bool kept = judge_.excess(limit, chosen.figures) == 0;
            const bool found = verdict_.best.score.is_judged() && judge_.excess(limit, verdict_.best.figures) == 0;
            const bool needs_time = verdict_.cramped && brief_.history_grows && has_figures(chosen) &&
                                    judge_.excess(limit, guess_.figures) == 0;
            verdict_.expects.push_back(kept);
            verdict_.infeasible.push_back(!kept && !found && !needs_time);
        }
        return verdict_;
    }

    const RoundInput& brief_;
    const Goal& goal_;
    Genome genome_;
    Judge judge_;
    Task task_;
    Rng rng_;
    Setting running_;
    std::vector<Partition> parts_;
    Pair now_;
    Trial guess_;
    Verdict verdict_;
};

}  // namespace

Duration partition_length(const TuningOptions& options, double reach_s, const Experience& experience) {
    if (options.partition > 0) return options.partition;
    const double reaches = std::clamp(judged_rows / experience.rows_per_reach, 10.0, double{judged_rows});
    return static_cast<Duration>(std::min(reach_s * reaches, to_seconds(longest_duration)) * second);
}

Verdict run_round(const RoundInput& brief, const YieldFn& yield) {
    return Round(brief, yield).run();
}

}  // namespace decant
