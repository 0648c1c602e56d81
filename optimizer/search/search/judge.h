// Turns the figures of a setting into one number to minimise.
#pragma once

#include "optimizer/replay/replay/figures.h"
#include "optimizer/replay/replay/genome.h"

namespace decant {

struct Score {
    static constexpr double hopeless = 1e12;

    double total = hopeless;
    double cost = 0;            // A logarithm: of the objective, or with none the distance from the start.
    bool meets = false;         // All limits,
    bool meets_safely = false;  // and with their margins.

    [[nodiscard]] bool is_judged() const { return total < hopeless; }
};

// By how much a figure breaks a limit, about as a logarithm; below 0 if it keeps it.
double excess_over(const Limit& limit, double figure);

struct Judge {
    Judge(Goal wanted, ParameterValues starting_values);

    [[nodiscard]] Score score(const Setting& setting, const std::vector<Figure>& figures) const;
    // 0 if the limit is kept.
    [[nodiscard]] double excess(size_t limit, const std::vector<Figure>& figures) const;
    // The same with its margin, and below 0 where there is room to spare.
    [[nodiscard]] double strain(size_t limit, const std::vector<Figure>& figures) const;
    // The objectives' figures, each turned so that less is better.
    [[nodiscard]] std::vector<double> losses(const std::vector<Figure>& figures) const;

    Goal goal;
    ParameterValues start;
    std::vector<double> references;  // By objective: the figure that scales it; null until it is known.
    std::vector<double> biases;      // By limit: the excess that live rows have over replayed ones.
    std::vector<double> penalties;   // By limit, for each unit of excess.
    double caution = 1;              // A factor on the margins.
    bool as_in_paper = false;        // Limits hold for means, with no margins and no order.
};

}  // namespace decant
