#include "optimizer/search/trials.h"

#include <cmath>

namespace decant {

// A setting needs the time of three results: one to get in step, one whole one, and one for that to close.
double overreach(const Setting& setting, double room_s) {
    return std::max(0.0, std::log(std::max(3 * setting.reach_s, setting.lead_s + (2 * setting.reach_s)) / room_s));
}

Trials::Trials(const SearchContext& context, std::vector<const Partition*> partitions, size_t budget)
    : context_(context),
      partitions_(std::move(partitions)),
      known_(partitions_.size()),
      best_(partitions_.size()),
      budget_(budget) {}

const Trial& Trials::run(const Setting& setting) {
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
        if (best_[current_] == nullptr || trial.score.total < best_[current_]->score.total) best_[current_] = &trial;
    }
    return trial;
}

bool Trials::next_generation() {
    current_ = (current_ + 1) % partitions_.size();
    return partitions_.size() > 1;
}

const Trial& Trials::winner() {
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

std::vector<const Trial*> Trials::all() const {
    return collect(known_.front(), [](const auto& known) { return &known.second; });
}

}  // namespace decant
