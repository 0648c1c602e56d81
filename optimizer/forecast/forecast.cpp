#include "optimizer/forecast/forecast.h"

#include <cmath>

namespace decant {
namespace {

using Kind = Effect::Kind;

// The variance of the mean of so many rows, over that of one.
double gain_of_mean(double rows, double overlap) {
    return overlap / (rows + overlap - 1);
}

}  // namespace

void Forecast::RunningMean::add(double observation) {
    constexpr double memory = 40;  // Replays. Older ones fade, since a search moves on to other settings.
    if (!std::isfinite(observation)) return;
    count = std::min(count + 1, memory);
    value += (observation - value) / count;
}

Forecast::Forecast(const Genome& genome, const Goal& goal)
    : graph_(genome.graph()),
      terms_(terms_of(goal)),
      limits_(goal.limits.size()),
      row_bytes_(goal.row_bytes),
      error_paths_(terms_.size()),
      rows_(graph_.nodes().size()),
      moved_(rows_.size()),
      rates_(rows_.size()),
      corrections_(rows_.size()),
      ratios_(terms_.size(), {1, 1, 1}),
      offsets_(terms_.size(), {0, 0, 0}),
      spreads_(offsets_),
      figures_(terms_.size()) {
    for (size_t term = 0; term < terms_.size(); ++term)
        if (terms_[term].aspect == Aspect::error)
            if (const Result<ErrorPath> path = trace_error(graph_, terms_[term].field)) error_paths_[term] = *path;
    for (size_t index = 0; index < rows_.size(); ++index) {
        const Node& node = graph_.nodes()[index];
        const bool changes_nothing = !node.in_head() && node.effect().kind == Kind::order;
        same_as_.push_back(changes_nothing ? same_as_[node.input] : index);
        if (!node.in_head() && !changes_nothing) steps_.push_back(index);
        rows_[index].columns.assign(node.schema->fields.size(), {{0, 1, 1, 1, 0}});
        corrections_[index].columns.resize(node.schema->fields.size());
        if (!graph_.is_tap(index)) continue;
        rows_[index].spacing_s = genome.spacing_at_tap(index);
        rates_[index] = rows_[index].per_s = 1 / rows_[index].spacing_s;
    }
}

void Forecast::combine(const Node& node, Rows& out) const {
    const std::vector<Column>& own = rows_[same_as_[node.input]].columns;
    for (const auto& [field, lineage] : node.lineages) {
        Column sum{{0, 0, lineage.terms.empty() ? 1.0 : 0.0, 0, 0}, 0};
        for (const auto& [source, factor] : lineage.terms) {
            const Column& part =
                source < own.size() ? own[source] : rows_[same_as_[node.other]].columns[source - own.size()];
            sum.accuracy += std::abs(factor) * part.accuracy;
            sum.variance += squared(factor) * part.variance;
            sum.overlap += squared(factor) * part.variance * part.overlap;
            sum.completeness += part.completeness / static_cast<double>(lineage.terms.size());
            sum.lasting += std::abs(factor) * part.lasting;
            sum.amount += part.amount;
        }
        sum.overlap = sum.variance > 0 ? sum.overlap / sum.variance : 1;
        out.columns[field] = sum;
    }
}

void Forecast::sample(const Node& node, double rate, Rows& out) {
    if (node.effect().kind == Kind::thin ? rate >= 1 : rate <= 1) return;
    const double block = 1 / rate;
    out.age_s += rate < 1 ? ((out.spacing_s * block) - out.span_s) / 2 : out.spacing_s * (1 - block);
    out.per_s *= rate;
    out.spacing_s *= block;
    out.weight *= block;
    if (rate < 1) out.span_s = out.spacing_s;
    for (const auto& [field, lineage] : node.lineages) {
        Column& column = out.columns[field];
        const double long_run = column.variance * column.overlap;
        if (rate > 1) {
            column.completeness *= block;
            column.amount *= block;
            column.variance *= (2 + block) / 3;
        } else if (lineage.kind == Lineage::Kind::mean) {
            column.variance *= gain_of_mean(block, column.overlap);
            column.amount *= block;
        }
        column.overlap = column.variance > 0 ? std::max(1.0, long_run * rate / column.variance) : 1;
    }
}

void Forecast::summarise(const Node& node, const ParameterValues& values, Rows& out) {
    const WindowSpec& window = node.effect().window;
    const double spacing_s = out.spacing_s;
    const double unit = window.kind == WindowSpec::Kind::rows ? 1 : 1e-9 / spacing_s;
    const double size = unit * size_of(window, values);
    const double rows = std::max(1.0, size);
    const double hop = std::max(1.0, window.hop > 0 ? unit * static_cast<double>(window.hop) : size);
    const double readings = rows * out.weight;
    out.per_s *= (node.effect().kind == Kind::spectrum ? (rows / 2) + 1 : 1) / hop;
    out.spacing_s *= hop;
    out.age_s += (rows - 1) * spacing_s / 2;
    out.span_s = window.kind == WindowSpec::Kind::rows ? ((rows - 1) * spacing_s) + std::max(out.span_s, spacing_s)
                                                       : size * spacing_s;
    out.weight = 1;
    for (const auto& [field, lineage] : node.lineages) {
        Column& column = out.columns[field];
        const double overlap = column.overlap;
        column.amount *= rows;
        column.overlap = std::max(1.0, (rows + overlap - 1) / hop);
        if (lineage.kind == Lineage::Kind::slope) {
            column.variance *= 12 * overlap * rows / (squared(rows) + (3 * squared(overlap)) - 3) /
                               std::max(1.0, squared(rows) - 1) / squared(spacing_s);
        } else if (lineage.kind != Lineage::Kind::pick) {
            const double factor = lineage.kind == Lineage::Kind::sum ? readings : 1;
            column.variance *= squared(factor) * gain_of_mean(rows, overlap);
            column.accuracy *= factor;
            column.lasting *= factor;
        }
    }
}

void Forecast::follow(size_t index, const ParameterValues& values) {
    const Node& node = graph_.nodes()[index];
    const Effect& effect = node.effect();
    const Rows& in = rows_[same_as_[node.input]];
    Rows& out = rows_[index];
    for (const auto part : {&Rows::per_s, &Rows::spacing_s, &Rows::span_s, &Rows::age_s, &Rows::weight})
        out.*part = in.*part;
    combine(node, out);
    if (is_sample(effect)) {
        sample(node, rate_of(effect.rate, values), out);
    } else if (effect.kind == Kind::windows || effect.kind == Kind::spectrum) {
        if (effect.window.kind != WindowSpec::Kind::instant) summarise(node, values, out);
    } else if (effect.kind == Kind::resample) {
        out.spacing_s = to_seconds(effect.window.size.largest);
        out.per_s *= in.spacing_s / out.spacing_s;
    } else if (!effect.bands.empty()) {
        // A signal that moves steadily crosses a band that is twice as wide half as often.
        double crossings = 0;
        for (const Rate& band : effect.bands) crossings += band.lowest > 0 ? band.lowest / rate_of(band, values) : 1;
        out.per_s *= crossings / static_cast<double>(effect.bands.size());
        for (size_t band = 0; band < effect.bands.size(); ++band)
            out.columns[effect.banded_fields[band]].accuracy += rate_of(effect.bands[band], values);
    } else if (effect.kind == Kind::rebuild) {
        out.per_s = rows_[same_as_[graph_.nodes()[node.input].input]].per_s;
    } else if (effect.kind == Kind::join) {
        const Rows& other = rows_[same_as_[node.other]];
        out.age_s = std::max(out.age_s, other.age_s - (out.span_s / 2));
    }
}

// The time in which the signal's movement adds to a column's error at this node.
double Forecast::drift_s(size_t index, size_t field) const {
    const Node& node = graph_.nodes()[index];
    if (node.other != no_node)
        return field < rows_[node.input].columns.size() ? 0 : rows_[same_as_[node.other]].spacing_s;
    if (node.effect().kind != Kind::thin || !node.effect().lineages.empty()) return 0;
    const double spacing_s = rows_[same_as_[node.input]].spacing_s;
    return rows_[index].spacing_s - (squared(spacing_s) / rows_[index].spacing_s);
}

// Is the node a step of SAMPLE that passes all rows on?
bool Forecast::is_idle(size_t index) const {
    const Node& node = graph_.nodes()[index];
    return is_sample(node.effect()) && rows_[index].spacing_s == rows_[same_as_[node.input]].spacing_s;
}

void Forecast::correct(size_t index) {
    Rows& rows = rows_[index];
    const Correction& correction = corrections_[index];
    const Node& node = graph_.nodes()[index];
    if (is_idle(index)) return;
    rows.per_s *= correction.per_s.value;
    rows.span_s *= correction.span.value;
    rows.age_s = std::max(0.0, rows.age_s + (correction.added_age.value * rows.spacing_s));
    for (const auto& [field, lineage] : node.lineages) {
        Column& column = rows.columns[field];
        const ColumnCorrection& factors = correction.columns[field];
        column.accuracy *= factors.accuracy.value;
        const double time_s = drift_s(index, field);
        column.variance = (column.variance * factors.variance.value) + (time_s * factors.drift.value);
        column.lasting = (column.lasting * factors.lasting.value) + (std::sqrt(time_s) * factors.lasting_drift.value);
        column.completeness = std::min(1.0, column.completeness * factors.completeness.value);
        column.amount *= factors.amount.value;
    }
}

void Forecast::compare(size_t index, const EdgeStats& seen) {
    const Rows& rows = rows_[index];
    Correction& correction = corrections_[index];
    const Node& node = graph_.nodes()[index];
    if (is_idle(index) || seen.rows_per_s == 0) return;
    correction.per_s.add(seen.rows_per_s / rows.per_s);
    correction.span.add(seen.span_s / rows.span_s);
    correction.added_age.add((seen.age_s - rows.age_s) / rows.spacing_s);
    for (const auto& [field, lineage] : node.lineages) {
        const Column& column = rows.columns[field];
        const EdgeStats::Column& real = seen.columns[field];
        ColumnCorrection& factors = correction.columns[field];
        factors.accuracy.add(real.accuracy / column.accuracy);
        factors.completeness.add(real.completeness / column.completeness);
        factors.amount.add(real.amount / column.amount);
        const double time_s = drift_s(index, field);
        const double drift = time_s > 0 ? std::max(0.0, real.variance - column.variance) : 0;
        const double lasting_drift = time_s > 0 ? std::max(0.0, real.lasting - column.lasting) : 0;
        factors.lasting_drift.add(lasting_drift / std::sqrt(time_s));
        factors.lasting.add((real.lasting - lasting_drift) / column.lasting);
        factors.drift.add(drift / time_s);
        factors.variance.add((real.variance - drift) / column.variance);
    }
}

void Forecast::overwrite(size_t index, const EdgeStats& seen) {
    const auto take = [](double& own, double real) { own = is_null(real) ? own : real; };
    Rows& rows = rows_[index];
    if (seen.rows_per_s > 0) rates_[index] = rows.per_s = seen.rows_per_s;
    take(rows.span_s, seen.span_s);
    take(rows.age_s, seen.age_s);
    for (size_t field = 0; field < rows.columns.size(); ++field)
        for (const auto part :
             {&EdgeStats::Column::accuracy, &EdgeStats::Column::variance, &EdgeStats::Column::completeness,
              &EdgeStats::Column::amount, &EdgeStats::Column::lasting})
            take(rows.columns[field].*part, seen.columns[field].*part);
}

void Forecast::learn(const Setting& setting, const ReplayResult& outcome) {
    if (outcome.edges.empty()) return;
    predicted_.reset();
    for (size_t index = 0; index < rows_.size(); ++index)
        if (graph_.nodes()[index].in_head()) overwrite(index, outcome.edges[index]);
    for (const size_t index : steps_) {
        follow(index, setting.values);
        compare(index, outcome.edges[index]);
        overwrite(index, outcome.edges[index]);
    }
}

// Rows differ in completeness by chance, and less so with the root of their span.
void Forecast::anchor_spread(size_t term, const Figure& figure) {
    if (!std::isfinite(figure.mean)) return;
    for (const auto part : {&Figure::usual, &Figure::cautious}) {
        ratios_[term].*part = ratios_[term].mean;
        spreads_[term].*part = std::max(0.0, figure.mean - figure.*part) * std::sqrt(result_span_s());
    }
}

double Forecast::result_span_s() const {
    const Rows& output = rows_[same_as_.back()];
    return std::max(output.span_s, rows_[graph_.taps().front()].spacing_s);
}

void Forecast::anchor(const Setting& setting, const std::vector<Figure>& figures) {
    predict(setting);
    for (size_t term = 0; term < figures.size(); ++term) {
        const double expected = figure_of(term, setting.values);
        for (const auto part : {&Figure::mean, &Figure::usual, &Figure::cautious}) {
            const double real = figures[term].*part == unknown ? figures[term].bounded : figures[term].*part;
            if (!std::isfinite(real)) continue;
            ratios_[term].*part = expected > 0 ? real / expected : 1;
            offsets_[term].*part = expected > 0 ? 0 : real;
        }
        if (terms_[term].aspect == Aspect::completeness) anchor_spread(term, figures[term]);
    }
}

// A signal that wanders gets as far as the root of the time that a row stands for.
double Forecast::error_of(size_t term, const ParameterValues& values) const {
    const ErrorPath& path = error_paths_[term];
    if (path.band) return path.factor * path.band->in(values);
    if (!path.is_measured()) return 0;
    const Rows& rows = rows_[same_as_[path.rows]];
    const Rows& readings = rows_[same_as_[path.readings]];
    const double stands_for_s = std::max(rows.span_s, readings.spacing_s * readings.per_s / rows.per_s);
    return std::sqrt(std::max(0.0, stands_for_s - (0.99 * readings.spacing_s)));
}

double Forecast::figure_of(size_t term, const ParameterValues& values) const {
    const Term& wanted = terms_[term];
    const Rows& output = rows_[same_as_.back()];
    switch (wanted.aspect) {
        case Aspect::accuracy: return output.columns[wanted.field].accuracy;
        case Aspect::error:
            if (error_paths_[term].rule != ErrorPath::Rule::unseen) return error_of(term, values);
            [[fallthrough]];
        case Aspect::confidence:
            return graph_.plan().level.confidence(output.columns[wanted.field].variance +
                                                  squared(output.columns[wanted.field].lasting));
        case Aspect::completeness: return output.columns[wanted.field].completeness;
        case Aspect::amount: return output.columns[wanted.field].amount;
        case Aspect::timeliness: return output.age_s;
        case Aspect::granularity: return output.span_s;
        default: return figure_of_plan(wanted, graph_, rates_, values, row_bytes_, term < limits_);
    }
}

// A child differs from the last in a few parameters, so most of a plan's branches stay as they are.
bool Forecast::has_moved(size_t index, const ParameterValues& values) const {
    if (!predicted_) return true;
    const Node& node = graph_.nodes()[index];
    const Effect& effect = node.effect();
    const auto differs = [&](size_t parameter) {
        return parameter < Quantity::tuned_upstream && values[parameter] != (*predicted_)[parameter];
    };
    return moved_[same_as_[node.input]] != 0 || (node.other != no_node && moved_[same_as_[node.other]] != 0) ||
           differs(effect.rate.parameter) || differs(effect.window.size.parameter) ||
           std::ranges::any_of(effect.bands, differs, &Rate::parameter);
}

const std::vector<Figure>& Forecast::predict(const Setting& setting) {
    for (const size_t index : steps_) {
        moved_[index] = has_moved(index, setting.values) ? 1 : 0;
        if (moved_[index] == 0) continue;
        follow(index, setting.values);
        correct(index);
        rates_[index] = rows_[index].per_s;
    }
    predicted_ = setting.values;
    rates_.back() = rows_[same_as_.back()].per_s;
    for (size_t term = 0; term < terms_.size(); ++term) {
        const double expected = figure_of(term, setting.values);
        for (const auto part : {&Figure::mean, &Figure::usual, &Figure::cautious})
            figures_[term].*part = (expected * ratios_[term].*part) + offsets_[term].*part -
                                   (spreads_[term].*part / std::sqrt(result_span_s()));
    }
    return figures_;
}

}  // namespace decant
