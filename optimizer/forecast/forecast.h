// The surrogate model of a replay: formulas on one record for each edge, which are a thousand times quicker.
//
// The formulas are rough. Each replay that it is shown corrects them stage by stage, so they need only get the trend
// right.
#pragma once

#include "optimizer/replay/replay.h"

namespace decant {

class Forecast {
public:
    // The genome's graph must outlive the forecast.
    Forecast(const Genome& genome, const Goal& goal);

    void learn(const Setting& setting, const ReplayResult& outcome);
    // Scales the forecast so that it gives exactly these figures for this setting.
    void anchor(const Setting& setting, const std::vector<Figure>& figures);
    // The figures are by term, and valid until the next call.
    const std::vector<Figure>& predict(const Setting& setting);

private:
    struct Column : EdgeStats::Column {
        double overlap = 1;  // So many rows are worth one independent row.
    };
    struct Rows {
        double per_s = 0;
        double spacing_s = 0;
        double span_s = 0;
        double age_s = 0;
        double weight = 1;
        std::vector<Column> columns;
    };
    // A running mean of what the replays said.
    struct RunningMean {
        double value;
        double count = 0;

        void add(double observation);
    };
    struct ColumnCorrection {
        RunningMean accuracy{1};
        RunningMean variance{1};
        RunningMean completeness{1};
        RunningMean amount{1};
        RunningMean lasting{1};
        // What the signal's movement adds for each second: of a block of SAMPLE, or between the rows at a JOIN.
        RunningMean drift{0};
        RunningMean lasting_drift{0};
    };
    struct Correction {
        RunningMean per_s{1};
        RunningMean span{1};
        RunningMean added_age{0};  // In units of the time between rows.
        std::vector<ColumnCorrection> columns;
    };

    // Fills the node's rows from its inputs, without correction.
    void follow(size_t index, const ParameterValues& values);
    void combine(const Node& node, Rows& out) const;
    static void sample(const Node& node, double rate, Rows& out);
    static void summarise(const Node& node, const ParameterValues& values, Rows& out);
    void correct(size_t index);
    void compare(size_t index, const EdgeStats& seen);
    void overwrite(size_t index, const EdgeStats& seen);
    void anchor_spread(size_t term, const Figure& figure);
    [[nodiscard]] double result_span_s() const;
    [[nodiscard]] bool has_moved(size_t index, const ParameterValues& values) const;
    [[nodiscard]] bool is_idle(size_t index) const;
    [[nodiscard]] double drift_s(size_t index, size_t field) const;
    [[nodiscard]] double error_of(size_t term, const ParameterValues& values) const;
    [[nodiscard]] double figure_of(size_t term, const ParameterValues& values) const;

    const Graph& graph_;
    std::vector<Term> terms_;
    size_t limits_;
    double row_bytes_;
    std::vector<ErrorPath> error_paths_;  // By term.
    std::vector<size_t> steps_;           // The nodes of the tail that change anything.
    std::vector<size_t> same_as_;         // By node: the node that holds its rows, if it changes nothing.
    std::vector<Rows> rows_;
    std::optional<ParameterValues> predicted_;  // What `rows_` are for; none after `learn`.
    std::vector<uint8_t> moved_;                // By node: the last prediction worked it out anew.
    std::vector<double> rates_;
    std::vector<Correction> corrections_;
    std::vector<Figure> ratios_;   // By term: the anchored figure over that of the formulas.
    std::vector<Figure> offsets_;  // By term: the anchored figure, where the formulas give 0.
    std::vector<Figure> spreads_;  // By term: how far completeness's quantiles lie below its mean, at a span of 1 s.
    std::vector<Figure> figures_;
};

}  // namespace decant
