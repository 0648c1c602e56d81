// The parameters that decide how many rows a query sends, turned together by one level: 0 is the finest, 1 the
// coarsest.
#pragma once

#include "optimizer/replay/genome.h"

namespace decant {

class Knobs {
public:
    // A parameter that is pinned is no knob.
    Knobs(const Graph& graph, const std::vector<std::optional<double>>& pinned);

    [[nodiscard]] bool empty() const { return knobs_.empty(); }
    // The rows come on a grid of time, and not when the signal moves.
    [[nodiscard]] bool are_regular() const { return are_regular_; }

    // How many times fewer rows than at the finest these values should give, as a logarithm.
    [[nodiscard]] double saving_of(const ParameterValues& values) const;
    [[nodiscard]] double greatest_saving() const;
    // The values, but with none finer than the level.
    [[nodiscard]] ParameterValues at_least(double level, ParameterValues values, const Genome& genome) const;

private:
    struct Knob {
        size_t parameter;
        double finest;
        double coarsest;
        double power;  // The rows fall with this power of it.
        bool is_period = false;
    };

    void add(const Graph& graph, size_t parameter, double power, bool is_period = false);

    std::vector<Knob> knobs_;
    bool are_regular_ = true;
};

}  // namespace decant
