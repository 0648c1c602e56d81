#include "optimizer/search/scorer.h"

#include <cmath>

namespace decant {
namespace {

constexpr double tiny = 1e-300;      // Keeps logarithms finite.
constexpr double worst_excess = 50;  // A logarithm. Capped, so that a null or endless figure still has a rank.
constexpr double mild_penalty = 4;   // For each unit of excess over a margin. The limits cost multiples of it.

// A winner sits on its limits, and without a margin would break them on most fresh data.
double margin_for(Aspect aspect) {
    switch (aspect) {
        case Aspect::confidence: return 0.03;
        case Aspect::completeness: return 0.025;
        case Aspect::accuracy:
        case Aspect::timeliness:
        case Aspect::volume:
        case Aspect::rows:
        case Aspect::bytes:
        case Aspect::work: return 0.01;
        default: return 0;
    }
}

double distance(const ParameterValues& values, const ParameterValues& start) {
    double squares = 0;
    for (size_t i = 0; i < values.size(); ++i) squares += std::pow(std::log(values[i] / start[i]), 2);
    return std::sqrt(squares);
}

double loss_of(const Term& term, double figure) {
    constexpr double huge = 1e100;
    if (term.aspect == Aspect::completeness) return is_null(figure) ? 1 : std::max(0.0, 1 - figure);
    const double loss = term.aspect == Aspect::amount ? 1 / figure : figure;
    return std::isfinite(loss) ? loss : huge;
}

}  // namespace

double excess_over(const Limit& limit, double figure) {
    if (is_null(figure)) return worst_excess;
    const double ratio = std::log(std::max(figure, tiny) / std::max(limit.value, tiny));
    double excess = limit.term.more_is_better() ? -ratio : ratio;
    if (limit.term.aspect == Aspect::completeness) excess = 5 * (limit.value - figure);
    return std::clamp(excess, -worst_excess, limit.is_kept_by(figure) ? 0 : worst_excess);
}

Scorer::Scorer(Goal wanted, ParameterValues starting_values)
    : goal(std::move(wanted)),
      start(std::move(starting_values)),
      biases(goal.limits.size()),
      penalties(goal.limits.size()) {
    for (const Objective& objective : goal.objectives.terms) {
        const auto its_limit =
            std::ranges::find(goal.limits, objective.term.text, [](const Limit& limit) { return limit.term.text; });
        references.push_back(its_limit != goal.limits.end() ? its_limit->value : null_real);
    }
    // Each limit outweighs those after it.
    const double step = std::min(8.0, std::pow(1e6, 1 / static_cast<double>(penalties.size())));
    double penalty = mild_penalty;
    for (size_t i = penalties.size(); i-- > 0;) penalties[i] = penalty *= step;
}

double Scorer::excess(size_t limit, const std::vector<Figure>& figures) const {
    // Too many rows have no bound, as those of a stuck sensor. The others can still keep the limit.
    if (const Figure& figure = figures[limit]; figure.usual == unknown && !is_null(figure.bounded))
        return 1 + std::max(0.0, excess_over(goal.limits[limit], figure.bounded) +
                                     margin_for(goal.limits[limit].term.aspect));
    return std::max(0.0, excess_over(goal.limits[limit], figures[limit].usual) + biases[limit]);
}

double Scorer::excess_with_margin(size_t limit, const std::vector<Figure>& figures) const {
    const Limit& wanted = goal.limits[limit];
    // Nothing is safer than complete.
    const bool is_complete = wanted.term.aspect == Aspect::completeness && figures[limit].cautious >= 1;
    return excess_over(wanted, figures[limit].cautious) + biases[limit] +
           (is_complete ? 0 : margin_factor * margin_for(wanted.term.aspect));
}

std::vector<double> Scorer::losses(const std::vector<Figure>& figures) const {
    std::vector<double> all;
    all.reserve(references.size());
    for (const Objective& objective : goal.objectives.terms)
        all.push_back(loss_of(objective.term, figures[goal.limits.size() + all.size()].mean));
    return all;
}

Score Scorer::score(const Setting& setting, const std::vector<Figure>& figures) const {
    constexpr double pull_of_start = 1e-3;    // Breaks ties towards the starting setting.
    constexpr double least_shortfall = 0.01;  // Keeps the logarithm finite when nothing is missing.
    const std::vector<Objective>& objectives = goal.objectives.terms;
    Score score{.meets = setting.mismatch == 0};
    double sum = 0;
    for (size_t i = 0; i < objectives.size(); ++i) {
        const Term& term = objectives[i].term;
        const double loss = loss_of(term, figures[goal.limits.size() + i].mean);
        const bool is_scaled = objectives.size() > 1 && references[i] > 0;
        if (term.aspect == Aspect::completeness)
            sum += objectives[i].weight * (loss + least_shortfall);
        else
            sum += objectives[i].weight * (is_scaled ? loss / (loss + loss_of(term, references[i])) : loss);
    }
    const double away = distance(setting.values, start);
    score.cost = objectives.empty() ? away : std::log(sum + tiny) + (pull_of_start * away);

    double unsafe = 0;
    score.total = score.cost + (setting.mismatch * (penalties.empty() ? mild_penalty : 8 * penalties.front()));
    for (size_t i = 0; i < goal.limits.size(); ++i) {
        const double over = excess(i, figures);
        score.meets = score.meets && over == 0;
        score.total += penalties[i] * (over > 0 ? 1 + over : 0);
        unsafe += std::max(0.0, excess_with_margin(i, figures));
    }
    score.total += mild_penalty * std::min(unsafe, 1.0);
    score.meets_safely = score.meets && unsafe == 0;
    return score;
}

}  // namespace decant
