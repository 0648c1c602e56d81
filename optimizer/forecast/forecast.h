// What a setting would give, by formulas on one record for each edge. That is a thousand times quicker than a replay.
//
// The formulas are rough. Each replay that it is shown corrects them stage by stage, so they need only get the trend
// right.
#pragma once

#include "optimizer/replay.h"

namespace decant {

class Forecast {
public:
    // Both must outlive it.
    Forecast(const Genome& genome, const Goal& goal);

    void learn(const Setting& setting, const Replayed& outcome);
    // From now on it gives exactly these figures for this setting.
    void anchor(const Setting& setting, const std::vector<Figure>& figures);
    // Valid until the next call.
    const std::vector<Figure>& predict(const Setting& setting);

private:
    struct Column : Edge::Column {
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
    struct Learned {
        double value;
        double count = 0;

        void add(double sighting);
    };
    struct ColumnCorrection {
        Learned accuracy{1};
        Learned variance{1};
        Learned completeness{1};
        Learned amount{1};
        Learned lasting{1};
        // What the signal's movement adds for each second: of a block of SAMPLE, or between the rows at a JOIN.
        Learned wander{0};
        Learned lasting_wander{0};
    };
    struct Correction {
        Learned per_s{1};
        Learned span{1};
        Learned added_age{0};  // In spacings.
        std::vector<ColumnCorrection> columns;
    };

    // Fills the node's rows from its inputs, without correction.
    void follow(size_t index, const ParameterValues& values);
    void combine(const Node& node, Rows& out) const;
    static void sample(const Node& node, double rate, Rows& out);
    static void summarise(const Node& node, const ParameterValues& values, Rows& out);
    void correct(size_t index);
    void compare(size_t index, const Edge& seen);
    void overwrite(size_t index, const Edge& seen);
    void anchor_spread(size_t term, const Figure& figure);
    [[nodiscard]] double result_span_s() const;
    [[nodiscard]] bool has_moved(size_t index, const ParameterValues& values) const;
    [[nodiscard]] bool is_idle(size_t index) const;
    [[nodiscard]] double wander_s(size_t index, size_t field) const;
    [[nodiscard]] double figure_of(size_t term, const ParameterValues& values) const;

    const Graph& graph_;
    std::vector<Term> terms_;
    size_t limits_;
    std::vector<size_t> steps_;    // The nodes of the tail that change anything.
    std::vector<size_t> same_as_;  // By node: where its rows are.
    std::vector<Rows> rows_;
    std::optional<ParameterValues> predicted_;  // What `rows_` are for; none after `learn`.
    std::vector<uint8_t> moved_;                // By node: the last prediction worked it out anew.
    std::vector<double> rates_;
    std::vector<Correction> corrections_;
    std::vector<Figure> ratios_;
    std::vector<Figure> offsets_;  // Where the formulas give 0.
    std::vector<Figure> spreads_;
    std::vector<Figure> figures_;
};

}  // namespace decant
