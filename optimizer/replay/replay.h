// Runs a partition through a fresh copy of a plan's tail, and measures what comes of it.
#pragma once

#include "optimizer/replay/figures.h"
#include "optimizer/replay/genome.h"
#include "optimizer/replay/partition.h"

namespace decant {

// The rows that leave a node, on average. What was not seen is null.
struct EdgeStats {
    struct Column {
        double accuracy = null_real;
        double variance = null_real;
        double completeness = null_real;
        double amount = null_real;
        double lasting = null_real;  // The standard deviation of the error that does not average out.
    };

    double rows_per_s = 0;
    double span_s = null_real;
    double age_s = null_real;
    std::vector<Column> columns{};  // By field.
};

struct ReplayResult {
    std::vector<Figure> figures;   // By term. Those of objectives leave out the work that no parameter can save.
    std::vector<EdgeStats> edges;  // By node.
    double rows = 0;               // The rows that the figures are taken from.
    double all_rows_per_s = 0;     // Of the mirrored sensors, counting rows that a stage has removed.
    double spacing_s = 0;          // Where a band decides it: the time from one of a sensor's rows to the next.
};

void play(const Graph& graph, const Partition& partition, Pipeline& tail);

// `head_shares` has, for each node of the head, its rows for each row that reaches its tap.
ReplayResult replay(const Graph& graph, const Goal& goal, std::span<const double> head_shares,
                    const Partition& partition, const Setting& setting);

struct SensorResult {
    using Figures = std::vector<std::pair<Time, double>>;

    std::vector<Figures> figures;  // By term: one for each row, or for a term of the plan just one.
    double rows = 0;
};
using SensorResults = std::map<std::string, SensorResult>;

// The tail must keep its sensors apart. `lead_s` is the longest of any sensor's setting.
SensorResults replay_each(const Graph& graph, const Goal& goal, std::span<const double> head_shares,
                          const Partition& partition, const Parameters& parameters, double lead_s);

}  // namespace decant
