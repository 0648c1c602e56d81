#include "optimizer/replay/figures.h"

#include <cmath>

namespace decant {

double figure_of_row(const Term& term, ErrorPath::Rule rule, const Batch& batch, size_t row, const Level& level,
                     Time now) {
    if (term.aspect == Aspect::timeliness) return batch.timeliness_s(row, now);
    if (term.aspect == Aspect::granularity) return batch.span_ns[row] / second;
    const Measurement measurement = batch.columns[term.field].measurement(row);
    if (is_absent(measurement.value)) return null_real;
    if (is_null(measurement.value)) return term.more_is_better() ? 0 : null_real;
    switch (term.aspect) {
        case Aspect::accuracy: return or_unknown(measurement.accuracy);
        case Aspect::error:
            if (rule != ErrorPath::Rule::unseen) return rule == ErrorPath::Rule::exact ? 0 : null_real;
            [[fallthrough]];
        case Aspect::confidence: return or_unknown(level.confidence(measurement.total_variance()));
        case Aspect::completeness: return measurement.completeness;
        default: return measurement.amount;
    }
}

double figure_kept_by(double share, const Term& term, std::vector<double>& figures) {
    if (figures.empty()) return null_real;
    const auto count = static_cast<ptrdiff_t>(std::ceil((share * static_cast<double>(figures.size())) - 1e-9));
    const auto place = term.more_is_better() ? figures.end() - count : figures.begin() + (count - 1);
    std::ranges::nth_element(figures, place);
    return *place;
}

double figure_of_plan(const Term& term, const Graph& graph, std::span<const double> rows_per_s,
                      std::span<const double> parameters, double row_bytes, bool fixed) {
    const std::vector<Node>& nodes = graph.nodes();
    const Schema& output = graph.plan().output.schema;
    if (term.aspect == Aspect::volume) return rows_per_s.back() * output.values_per_row(parameters);
    if (term.aspect == Aspect::rows) return rows_per_s.back();
    if (term.aspect == Aspect::bytes) return rows_per_s.back() * row_bytes;
    double total = 0;
    if (term.aspect == Aspect::work) {
        for (size_t node = 0; node < nodes.size(); ++node)
            if (nodes[node].is_work && (fixed || !nodes[node].in_head()) && rows_per_s[node] > 0)
                total += rows_per_s[node] * nodes[node].schema->values_per_row(parameters);
        return total > 0 || fixed ? total : figure_of_plan(term, graph, rows_per_s, parameters);
    }
    double columns = 0;
    for (size_t field = 0; field < output.fields.size(); ++field) {
        if (!output.fields[field].measured || (term.field != Term::no_field && term.field != field)) continue;
        total += static_cast<double>(output.fields[field].quality_window.rows(parameters));
        ++columns;
    }
    return total / std::max(columns, 1.0);
}

std::vector<Term> terms_of(const Goal& goal) {
    std::vector<Term> terms = collect(goal.limits, &Limit::term);
    for (const Objective& objective : goal.objectives.terms) terms.push_back(objective.term);
    return terms;
}

}  // namespace decant
