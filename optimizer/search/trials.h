// The replays of one search: it counts them, never repeats one, and remembers the best.
#pragma once

#include <cmath>
#include <functional>

#include "optimizer/replay/replay.h"
#include "optimizer/search/scorer.h"

namespace decant {

struct Trial {
    Setting setting;
    std::vector<Figure> figures{};  // None if it could not be replayed, or gave no rows.
    Score score{};
    double rows_per_s = 0;  // The output of the mirrored sensors.
};

// Called between pieces of work, which it may delay. False gives up the search.
using YieldFn = std::function<bool()>;

// What all the searches of a round share.
struct SearchContext {
    const Genome& genome;
    const Scorer& scorer;
    std::span<const double> head_shares;
    YieldFn yield;
    double room_s;  // The length of partition that a setting must fit into.
};

// How many times too long a setting is for the room, as a logarithm; 0 if it fits.
// A setting needs the time of three results: one to get in step, one whole one, and one for that to close.
inline double overreach(const Setting& setting, double room_s) {
    return std::max(0.0, std::log(std::max(3 * setting.reach_s, setting.lead_s + (2 * setting.reach_s)) / room_s));
}

class Trials {
public:
    // With several partitions, each generation takes the next. All must outlive this.
    Trials(const SearchContext& context, std::vector<const Partition*> partitions, size_t budget)
        : context_(context),
          partitions_(std::move(partitions)),
          known_(partitions_.size()),
          best_(partitions_.size()),
          budget_(budget) {}

    [[nodiscard]] const SearchContext& context() const { return context_; }

    // The trial stays valid. A setting that has been run before counts against the budget, but is not replayed.
    const Trial& run(const Setting& setting) {
        ++used_;
        outcome_ = {};
        const auto [place, is_new] = known_[current_].try_emplace(setting.values, Trial{setting});
        Trial& trial = place->second;
        if (is_new) {
            const double beyond = overreach(setting, context_.room_s);
            trial.score.total = Score::unscored * (1 + beyond);
            if (beyond == 0 && yield()) {
                ++replays_;
                outcome_ = replay(context_.genome.graph(), context_.scorer.goal, context_.head_shares,
                                  *partitions_[current_], setting);
            }
            if (outcome_.rows > 0) {
                trial.figures = outcome_.figures;
                trial.rows_per_s = outcome_.all_rows_per_s;
                trial.score = context_.scorer.score(setting, trial.figures);
            }
            if (best_[current_] == nullptr || trial.score.total < best_[current_]->score.total)
                best_[current_] = &trial;
        }
        return trial;
    }

    [[nodiscard]] bool has_run(const Setting& setting) const { return known_[current_].contains(setting.values); }
    // The result of the last `run`; it has no edges if that needed no replay.
    [[nodiscard]] const ReplayResult& outcome() const { return outcome_; }

    // Moves to the next partition. True if earlier scores can no longer be compared with new ones.
    bool next_generation() {
        current_ = (current_ + 1) % partitions_.size();
        return partitions_.size() > 1;
    }

    bool yield() { return !(given_up_ = given_up_ || !context_.yield()); }
    [[nodiscard]] bool is_spent() const { return used_ >= budget_ || given_up_; }
    [[nodiscard]] size_t budget() const { return budget_; }
    [[nodiscard]] size_t used() const { return used_; }
    [[nodiscard]] size_t replays() const { return replays_; }

    // Minimax: of each partition's best trial, the one whose worst score is the lowest. Call it after a `run`.
    const Trial& winner() {
        const Trial* winner = best_.front();
        double lowest = unknown;
        for (const Trial* finalist : std::vector(best_)) {
            if (finalist == nullptr) continue;
            const Trial* on_first = finalist;
            double worst = finalist->score.total;
            for (size_t i = partitions_.size(); partitions_.size() > 1 && i-- > 0;) {
                current_ = i;
                on_first = &run(finalist->setting);
                worst = std::max(worst, on_first->score.total);
            }
            if (worst >= lowest) continue;
            winner = on_first;
            lowest = worst;
        }
        return known_.front().at(winner != nullptr ? winner->setting.values : ParameterValues());
    }

    // All the trials on the first partition.
    [[nodiscard]] std::vector<const Trial*> all() const {
        return collect(known_.front(), [](const auto& known) { return &known.second; });
    }

private:
    const SearchContext& context_;
    std::vector<const Partition*> partitions_;
    std::vector<std::map<ParameterValues, Trial>> known_;
    std::vector<const Trial*> best_;
    ReplayResult outcome_;
    size_t current_ = 0;
    size_t budget_;
    size_t used_ = 0;
    size_t replays_ = 0;
    bool given_up_ = false;
};

}  // namespace decant
