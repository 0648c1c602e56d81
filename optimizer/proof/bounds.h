// The best that a plan could give with parameters anywhere in some ranges, if its streams are as they are declared.
//
// The bounds may be too optimistic, but never too pessimistic: what is not known is taken to be perfect.
#pragma once

#include <cmath>

#include "optimizer/replay/figures.h"
#include "optimizer/replay/genome.h"

namespace decant {

// Optimistic bounds on the rows that leave a node.
struct NodeBounds {
    struct Column {
        double accuracy = 0;
        double variance = 0;
        double completeness = 1;
        double amount = unknown;
    };

    Range spacing_s{0, unknown};
    double real_spacing_s = 0;  // The least spacing, without the rows that are filled in.
    double span_s = 0;
    double age_s = 0;
    std::vector<Column> columns{};
};

class BoundPropagator {
public:
    // `ranges` is by parameter. Both arguments must outlive the propagator.
    BoundPropagator(const Graph& graph, const std::vector<Range>& ranges) : graph_(graph), ranges_(ranges) {
        for (const Node& node : graph.nodes())
            best_.push_back(node.stage == nullptr ? of_source(node) : of_stage(node));
    }

    [[nodiscard]] double figure(const Term& term) const {
        const NodeBounds& output = best_.back();
        switch (term.aspect) {
            case Aspect::accuracy: return output.columns[term.field].accuracy;
            case Aspect::confidence: return graph_.plan().level.confidence(output.columns[term.field].variance);
            case Aspect::completeness: return output.columns[term.field].completeness;
            case Aspect::amount: return output.columns[term.field].amount;
            case Aspect::error: return 0;
            case Aspect::timeliness: return output.age_s;
            case Aspect::granularity: return output.span_s;
            default: break;
        }
        // There is one sensor at least.
        const auto rates = collect(best_, [](const NodeBounds& best) { return 1 / best.spacing_s.highest; });
        const auto parameters = collect(ranges_, term.is_flow() ? &Range::highest : &Range::lowest);
        return figure_of_plan(term, graph_, rates, parameters);
    }

private:
    using Kind = Effect::Kind;

    static NodeBounds of_source(const Node& node) {
        NodeBounds best{.columns = std::vector<NodeBounds::Column>(node.schema->fields.size())};
        if (const double period_s = to_seconds(node.source->fixed_period()); period_s > 0) {
            // A query's WHERE may have thinned its rows.
            best.spacing_s = {period_s, node.source->is_stream ? period_s : unknown};
            best.real_spacing_s = period_s;
        }
        return best;
    }

    [[nodiscard]] NodeBounds of_stage(const Node& node) const {
        const Effect& effect = node.effect();
        NodeBounds best = best_[node.input];
        best.columns.assign(node.schema->fields.size(), {});
        for (const auto& [field, lineage] : node.lineages)
            if (effect.kind != Kind::other && !lineage.terms.empty()) best.columns[field] = combine(node, lineage);
        switch (effect.kind) {
            case Kind::measure:
                for (const auto& [field, lineage] : node.lineages) {
                    const ErrorSpec& errors = effect.errors[field];
                    best.columns[field] = {errors.accuracy, errors.learn_noise ? 0 : errors.noise * errors.noise, 1, 1};
                }
                break;
            case Kind::order: best.age_s = std::max(best.age_s, to_seconds(node.source->timing.lateness)); break;
            case Kind::sleep:
            case Kind::select: select(node, best); break;
            case Kind::thin: thin(node, best); break;
            case Kind::thicken: thicken(range_of(effect.rate), best); break;
            case Kind::windows: summarise(node, best); break;
            case Kind::merge: merge(node, best); break;
            case Kind::resample:
            case Kind::spectrum: best = {.columns = std::vector<NodeBounds::Column>(best.columns.size())}; break;
            default: break;
        }
        return best;
    }

    [[nodiscard]] NodeBounds::Column combine(const Node& node, const Lineage& lineage) const {
        const std::vector<NodeBounds::Column>& own = best_[node.input].columns;
        const std::vector<Field>& fields = graph_.nodes()[node.input].schema->fields;
        NodeBounds::Column sum{0, 0, 0, 0};
        std::set<std::string> ancestors;
        bool errors_add = lineage.kind != Lineage::Kind::other && lineage.kind != Lineage::Kind::slope;
        for (const auto& [source, factor] : lineage.terms) {
            const NodeBounds::Column& part =
                source < own.size() ? own[source] : best_[node.other].columns[source - own.size()];
            sum.accuracy += std::abs(factor) * part.accuracy;
            sum.variance += factor * factor * part.variance;
            sum.completeness = std::max(sum.completeness, part.completeness);
            sum.amount += part.amount;
            if (source >= own.size()) continue;
            for (const std::string& name : fields[source].ancestors)
                errors_add = ancestors.insert(name).second && errors_add;
        }
        return errors_add ? sum : NodeBounds::Column{0, 0, 1, sum.amount};
    }

    [[nodiscard]] Range range_of(const Rate& rate) const {
        return rate.parameter != Quantity::not_tuned ? ranges_[rate.parameter] : Range{rate.lowest, rate.highest};
    }

    // POINT drops only readings that are not as declared.
    static void select(const Node& node, NodeBounds& best) {
        if (node.stage->name == "point") return;
        best.spacing_s.highest = unknown;
        for (NodeBounds::Column& column : best.columns) {
            column.completeness = 1;
            if (node.effect().draws_lines) column.amount = unknown;
        }
    }

    void thin(const Node& node, NodeBounds& best) const {
        const Range rate = range_of(node.effect().rate);
        const Range block{1 / std::min(1.0, rate.highest), 1 / std::min(1.0, rate.lowest)};
        if (block.lowest > 1) best.span_s = std::floor(block.lowest) * best.spacing_s.lowest;
        best.spacing_s = {best.spacing_s.lowest * block.lowest, best.spacing_s.highest * block.highest};
        best.real_spacing_s = std::max(best.real_spacing_s, best.spacing_s.lowest);
        for (const auto& [field, lineage] : node.lineages)
            if (lineage.kind == Lineage::Kind::mean) average(best.columns[field], std::ceil(block.highest));
    }

    static void thicken(Range rate, NodeBounds& best) {
        if (rate.highest <= 1) return;
        best.spacing_s = {best.spacing_s.lowest / rate.highest, best.spacing_s.highest / std::max(1.0, rate.lowest)};
        best.span_s = 0;
        for (NodeBounds::Column& column : best.columns) {
            column.variance /= 2;  // The variance of a row midway between two.
            if (rate.lowest * required_share > 1) column.completeness /= rate.lowest;
        }
    }

    static void average(NodeBounds::Column& column, double rows) {
        column.variance /= rows;
        if (column.amount > 0) column.amount *= rows;
    }

    void summarise(const Node& node, NodeBounds& best) const {
        const WindowSpec& window = node.effect().window;
        const auto fixed =
            static_cast<double>(window.kind == WindowSpec::Kind::rows ? window.size.largest : window.longest());
        Range size = window.size.tuned() ? ranges_[window.size.parameter] : Range{fixed, fixed};
        // Days and months differ in length.
        if (window.kind == WindowSpec::Kind::local || window.kind == WindowSpec::Kind::months)
            size = {fixed / 2, 2 * fixed};
        const Range hop =
            window.hop > 0 ? Range{static_cast<double>(window.hop), static_cast<double>(window.hop)} : size;
        const Range spacing_s = best.spacing_s;
        double rows = size.highest;
        if (window.kind == WindowSpec::Kind::rows) {
            best.span_s = size.lowest * spacing_s.lowest;
            best.age_s += (size.lowest - 1) * spacing_s.lowest / 2;
            best.spacing_s = {hop.lowest * spacing_s.lowest, hop.highest * spacing_s.highest};
        } else {
            rows = best.real_spacing_s > 0
                       ? std::max(1.0, std::ceil((size.highest / second / best.real_spacing_s) - 1e-9))
                       : unknown;
            best.span_s = size.lowest / second;
            best.age_s =
                to_seconds(node.source->timing.lateness) + std::max(0.0, (best.span_s - spacing_s.highest) / 2);
            best.spacing_s = {hop.lowest / second, std::max(hop.highest / second, spacing_s.highest)};
        }
        best.real_spacing_s = best.spacing_s.lowest;
        for (const auto& [field, lineage] : node.lineages) {
            NodeBounds::Column& column = best.columns[field];
            const double variance = column.variance;
            average(column, rows);
            if (lineage.kind == Lineage::Kind::pick || lineage.kind == Lineage::Kind::sum) column.variance = variance;
        }
    }

    // Nothing says how many sensors there are.
    void merge(const Node& node, NodeBounds& best) const {
        if (node.schema->keys.size() == graph_.nodes()[node.input].schema->keys.size()) return;
        for (NodeBounds::Column& column : best.columns) average(column, unknown);
    }

    const Graph& graph_;
    const std::vector<Range>& ranges_;
    std::vector<NodeBounds> best_;
};

}  // namespace decant
