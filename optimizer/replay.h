// Runs a partition through a fresh copy of a plan's tail, and measures what comes of it.
#pragma once

#include "optimizer/replay/replay/figures.h"
#include "optimizer/replay/replay/genome.h"
#include "optimizer/replay/replay/partition.h"

namespace decant {

// The rows that leave a node, on average. What was not seen is null.
struct Edge {
    struct Column {
        double accuracy = null_real;
        double variance = null_real;
        double completeness = null_real;
        double amount = null_real;
        double lasting = null_real;  // The root of that variance.
    };

    double rows_per_s = 0;
    double span_s = null_real;
    double age_s = null_real;
    std::vector<Column> columns{};  // By field.
};

struct Replayed {
    std::vector<Figure> figures;  // By term. Those of objectives leave out the work that no parameter can save.
    std::vector<Edge> edges;      // By node.
    double rows = 0;              // That were judged.
    double all_rows_per_s = 0;    // Mirrored ones, and with those that a stage has removed.
};

// `head_shares`: by node, the rows of the head for each that reaches its tap.
Replayed replay(const Graph& graph, const Goal& goal, std::span<const double> head_shares, const Partition& partition,
                const Setting& setting);

}  // namespace decant
