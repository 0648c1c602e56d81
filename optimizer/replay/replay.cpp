#include "optimizer/replay/replay.h"

#include <cmath>

#include "optimizer/replay/row_figures.h"

namespace decant {
namespace {

struct ColumnMeans {
    Mean accuracy, variance, completeness, amount, lasting;

    [[nodiscard]] EdgeStats::Column value() const {
        return {accuracy.value(), variance.value(), completeness.value(), amount.value(), lasting.value()};
    }
};

// Averages the rows that leave one node, from the time `from` on.
class Probe final : public Receiver {
public:
    Probe(const Schema& schema, Time from) : schema_(&schema), from_(from), columns_(schema.fields.size()) {}

    void push(const Batch& batch) override {
        for (size_t row = 0; row < batch.size(); ++row) {
            if (batch.times[row] < from_) continue;
            if (batch.times[row] < first_ || batch.times[row] >= last_) widen(batch, row);
            ++all_rows_;
            if (!batch.kept(row) || kept_rows_++ != next_look_) continue;
            // Means settle quickly, so ever fewer rows are looked at. An odd stride does not lock on to one sensor.
            next_look_ += (kept_rows_ / 32) | 1U;
            look_at(batch, row);
        }
    }

    void advance(const Progress& progress) override { watermark_ = progress.watermark; }

    [[nodiscard]] double kept_rows() const { return static_cast<double>(kept_rows_); }
    [[nodiscard]] double all_rows() const { return static_cast<double>(all_rows_); }

    [[nodiscard]] EdgeStats edge(double scale) const {
        return {scale * per_second(kept_rows_), span_s_.value(), age_s_.value(),
                collect(columns_, &ColumnMeans::value)};
    }

private:
    void widen(const Batch& batch, size_t row) {
        const Time time = batch.times[row];
        const auto period = static_cast<Duration>(batch.period_ns[row] > 0 ? batch.period_ns[row] : batch.span_ns[row]);
        const Time start = batch.slots[row] > 0 ? batch.timing(row).middle(time) - (period / 2) : time;
        if (time < first_)
            start_ = period > 0 && start > from_ ? from_ + ((start - from_) % period) : std::min(start, from_);
        first_ = std::min(first_, time);
        last_ = std::max(last_, time);
        end_ = std::max(end_, start + period);
    }

    void look_at(const Batch& batch, size_t row) {
        span_s_.add(batch.span_ns[row] / second);
        age_s_.add(batch.timeliness_s(row, min_time));
        for (size_t field = 0; field < columns_.size(); ++field) {
            if (!schema_->fields[field].measured || is_null(batch.columns[field].reals[row])) continue;
            const Measurement measurement = batch.columns[field].measurement(row);
            columns_[field].accuracy.add(measurement.accuracy);
            columns_[field].variance.add(measurement.variance);
            columns_[field].lasting.add(std::sqrt(measurement.lasting));
            columns_[field].completeness.add(measurement.completeness);
            columns_[field].amount.add(measurement.amount);
        }
    }

    // Over whole periods, or a few long windows would give a wrong rate.
    [[nodiscard]] double per_second(uint64_t rows) const {
        if (rows == 0) return 0;
        return static_cast<double>(rows) / to_seconds(std::max({end_, watermark_, start_ + 1}) - start_);
    }

    const Schema* schema_;
    Time from_;
    Time first_ = max_time;
    Time last_ = min_time;
    Time start_ = min_time;
    Time end_ = min_time;
    Time watermark_ = min_time;
    uint64_t all_rows_ = 0;
    uint64_t kept_rows_ = 0;
    uint64_t next_look_ = 0;
    Mean span_s_;
    Mean age_s_;
    std::vector<ColumnMeans> columns_;
};

// A band passes each sensor's first row of a replay, whatever it is. Among many rows that is half a row too many.
double without_first_rows(double rows, double sensors) {
    return rows > sensors ? rows - (sensors * (1 + (sensors / rows)) / 2) : 0;
}

bool is_worth_probing(const Graph& graph, size_t index, const Setting& setting) {
    const Node& node = graph.nodes()[index];
    if (node.in_head()) return graph.is_tap(index);
    if (node.is_work || index + 1 == graph.nodes().size()) return true;
    return node.effect().kind == Effect::Kind::thicken ? rate_of(node.effect().rate, setting.values) > 1
                                                       : node.effect().kind != Effect::Kind::order;
}

}  // namespace

ReplayResult replay(const Graph& graph, const Goal& goal, std::span<const double> head_shares,
                    const Partition& partition, const Setting& setting) {
    const std::vector<Node>& nodes = graph.nodes();
    const Time from =
        partition.start + static_cast<Duration>(std::clamp(setting.lead_s, 0.0, partition.seconds()) * second);
    RowFigures results(graph, goal, from);
    const std::vector<Term>& terms = results.terms;
    auto tail = Pipeline::instantiate(graph.tail(), {0, setting.values}, {}, results, results);
    std::vector<Probe> probes;
    probes.reserve(nodes.size());
    for (size_t index = 0; index < nodes.size(); ++index) {
        probes.emplace_back(*nodes[index].schema, from);
        if (!is_worth_probing(graph, index, setting)) continue;
        const Graph::Place place = graph.in_tail(**tail, index);
        place.pipeline.watch(place.gauge, probes.back());
    }
    results.begin(**tail);
    play(graph, partition, **tail);
    results.end();

    const double scale = partition.scale();
    const double measured_s = std::max(partition.seconds() - setting.lead_s - (setting.reach_s / 2), setting.reach_s);
    ReplayResult outcome{{}, {}, results.rows, probes.back().all_rows() / measured_s};
    outcome.edges = collect(probes, [&](const Probe& probe) { return probe.edge(scale); });
    const auto sensors = static_cast<double>(results.keys.table()->size());
    for (size_t index = 0; index < nodes.size(); ++index) {
        if (nodes[index].in_head() && !graph.is_tap(index))
            outcome.edges[index].rows_per_s = head_shares[index] * outcome.edges[nodes[index].tap].rows_per_s;
        if (graph.is_banded(index))
            outcome.edges[index].rows_per_s =
                scale * without_first_rows(probes[index].kept_rows(), sensors) / measured_s;
    }
    if (graph.is_banded()) {
        outcome.all_rows_per_s = outcome.edges.back().rows_per_s / scale;
        outcome.spacing_s = sensors / std::max(outcome.all_rows_per_s, 1 / measured_s);
    }
    const std::vector<double> rates = collect(outcome.edges, &EdgeStats::rows_per_s);
    for (size_t i = 0; i < terms.size(); ++i) {
        const double flow = terms[i].is_of_rows() ? 0
                                                  : figure_of_plan(terms[i], graph, rates, setting.values,
                                                                   goal.row_bytes, i < goal.limits.size());
        outcome.figures.push_back(terms[i].is_of_rows() ? results.summary(i) : Figure{flow, flow, flow});
    }
    return outcome;
}

}  // namespace decant
