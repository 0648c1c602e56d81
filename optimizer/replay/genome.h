// The parameters as a search sees them: logarithms of window sizes, and of the rows a second that a SAMPLE gives.
//
// Two SAMPLEs whose rows meet at a JOIN share one gene, so their rates agree by construction.
#pragma once

#include <optional>
#include <vector>

#include "optimizer/replay/graph.h"

namespace decant {

using ParameterValues = std::vector<double>;

struct Range {
    double lowest;
    double highest;
};

// A window's size, in rows or nanoseconds.
inline double size_of(const WindowSpec& window, const ParameterValues& values) {
    if (window.kind == WindowSpec::Kind::months) return static_cast<double>(window.longest());
    return window.size.tuned() ? values[window.size.parameter] : static_cast<double>(window.size.largest);
}

inline double rate_of(const Rate& rate, const ParameterValues& values) {
    return rate.parameter != Quantity::not_tuned ? values[rate.parameter] : rate.highest;
}

// Parameters, and the times that follow from them.
struct Setting {
    ParameterValues values;
    double reach_s = 0;   // The stretch of input that one result depends on.
    double lead_s = 0;    // The warm-up: for so long after the start of a partition, results are incomplete.
    double mismatch = 0;  // The log of the ratio by which their ranges keep the rates at a JOIN apart.
};

struct Gene {
    enum class Kind : uint8_t { rate, group, quality_window, band };

    Kind kind;
    size_t parameter;
    size_t node;  // Where it takes effect: for a shared rate, the JOIN.
};

class Genome {
public:
    // `spacings_s` is for each tap. A parameter that is pinned has no gene.
    Genome(const Graph& graph, std::vector<double> spacings_s, std::vector<std::optional<double>> pinned);

    [[nodiscard]] const Graph& graph() const { return graph_; }
    [[nodiscard]] const std::vector<Gene>& genes() const { return genes_; }
    [[nodiscard]] double spacing_at_tap(size_t node) const { return tap_spacings_[node]; }
    // The smallest change of a parameter; 0 for a rate.
    [[nodiscard]] double step_of(size_t parameter) const { return steps_[parameter]; }

    [[nodiscard]] std::vector<double> encode(const ParameterValues& values) const;
    // Sizes are rounded, and all is kept within its range.
    [[nodiscard]] Setting decode(const std::vector<double>& genes) const;
    [[nodiscard]] Setting settle(const ParameterValues& values) const { return decode(encode(values)); }
    // Unlike `settle`, this leaves the values as they are.
    [[nodiscard]] Setting describe(const ParameterValues& values) const;

private:
    // What a node's rows are like in time.
    struct Pace {
        double spacing_s = 0;
        double reach_s = 0;
        double lead_s = 0;
        double window_ns = 0;  // If the rows are tumbling windows of time, their size.
    };
    // The two sides of a JOIN, each with the SAMPLE that sets its rate.
    struct RateCoupling {
        size_t own;
        size_t other;
        bool own_is_set;  // An earlier JOIN has already fixed the own side's rate.
    };

    void find_pacers();
    void find_couplings();
    void find_genes();
    void find_grids();
    [[nodiscard]] double on_grid(size_t index, double per_s, Range allowed, const std::vector<double>& genes) const;
    [[nodiscard]] Pace pace_after(size_t index, const std::vector<Pace>& paces, const ParameterValues& values) const;
    [[nodiscard]] std::vector<Pace> paces_of(const ParameterValues& values) const;
    [[nodiscard]] double fit_size(size_t parameter, double wanted, double step) const;
    [[nodiscard]] double fit_rate(size_t parameter, double wanted) const;
    [[nodiscard]] Range range_of(size_t parameter) const;
    [[nodiscard]] double choose_rate(size_t index, size_t parameter, double spacing_s, Range allowed,
                                     const std::vector<double>& genes) const;
    void couple_rates(size_t index, const std::vector<double>& genes, std::vector<Pace>& paces, Setting& setting) const;

    const Graph& graph_;
    std::vector<double> tap_spacings_;  // By node.
    std::vector<size_t> pacers_;        // The nodes that set a pace. The others pass theirs on.
    std::vector<size_t> pace_of_;       // By node: its index in `pacers_`, and so in a list of paces.
    std::vector<std::optional<double>> pinned_;
    std::vector<double> steps_;
    std::map<size_t, RateCoupling> couplings_;  // By node.
    std::vector<bool> is_coupled_;              // By parameter.
    std::vector<size_t> grids_;                 // By node: the windows of time that its rows go into next, if any.
    std::vector<Gene> genes_;
    std::vector<size_t> gene_at_;  // By node.
};

}  // namespace decant
