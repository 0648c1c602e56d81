// Turns the figures of a setting into one number to minimise.
#pragma once

#include "optimizer/replay/figures.h"
#include "optimizer/replay/genome.h"

namespace decant {

struct Score {
    static constexpr double unscored = 1e12;  // The least total of a setting that gave no figures.

    double total = unscored;
    double cost = 0;            // A logarithm: of the objective, or with none the distance from the start.
    bool meets = false;         // It keeps all limits.
    bool meets_safely = false;  // It keeps them with their margins.

    [[nodiscard]] bool is_scored() const { return total < unscored; }
};

// By how much a figure breaks a limit, about as a logarithm; below 0 if it keeps it.
double excess_over(const Limit& limit, double figure);

struct Scorer {
    Scorer(Goal wanted, ParameterValues starting_values);

    [[nodiscard]] Score score(const Setting& setting, const std::vector<Figure>& figures) const;
    // The violation of a limit, with its bias; 0 if it is kept.
    [[nodiscard]] double excess(size_t limit, const std::vector<Figure>& figures) const;
    // The violation of a limit with its margin; below 0 where there is room to spare.
    [[nodiscard]] double excess_with_margin(size_t limit, const std::vector<Figure>& figures) const;
    // The objectives' figures, each turned so that less is better.
    [[nodiscard]] std::vector<double> losses(const std::vector<Figure>& figures) const;

    Goal goal;
    ParameterValues start;
    std::vector<double> references;  // By objective: the figure that scales it; null until it is known.
    std::vector<double> biases;      // By limit: the excess that live rows have over replayed ones.
    std::vector<double> penalties;   // By limit, for each unit of excess.
    double margin_factor = 1;        // A factor on the margins.
};

}  // namespace decant
