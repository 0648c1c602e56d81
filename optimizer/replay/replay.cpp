#include "optimizer/replay/replay.h"

#include <cmath>

namespace decant {
namespace {

// The share of rows that a search wants within a limit: one point more than the limit itself asks.
constexpr double cautious_share = 0.96;

struct Mean {
    double sum = 0;
    double count = 0;

    void add(double value) {
        if (!std::isfinite(value)) return;
        sum += value;
        ++count;
    }
    [[nodiscard]] double value() const { return count > 0 ? sum / count : null_real; }
};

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

// Collects the figures of the output rows, from the time `from` on.
class Results final : public Receiver, public RowRejects {
public:
    Results(const std::vector<Term>& terms, const Level& level, Time from)
        : terms_(terms), level_(level), from_(from), figures_(terms.size()) {}

    void push(const Batch& batch) override {
        for (size_t row = 0; row < batch.size(); ++row) {
            if (!batch.kept(row) || batch.times[row] < from_) continue;
            ++rows;
            for (size_t i = 0; i < terms_.size(); ++i) {
                const double figure =
                    terms_[i].is_of_rows() ? figure_of_row(terms_[i], batch, row, level_, min_time) : null_real;
                if (!is_null(figure)) figures_[i].push_back(figure);
            }
        }
    }
    void advance(const Progress& /*progress*/) override {}
    void reject(Reason /*reason*/, const std::function<std::string()>& /*detail*/, const Schema& /*schema*/,
                const Batch& /*batch*/, size_t /*row*/) override {}

    [[nodiscard]] Figure figure(size_t term) {
        std::vector<double>& figures = figures_[term];
        // Rows with no bound must not make the mean look better.
        constexpr double penalty_of_unbounded = 10;
        Mean mean;
        for (const double each : figures) mean.add(each);
        const double unknown_share = 1 - (mean.count / static_cast<double>(figures.size()));
        const double usual = figure_kept_by(required_share, terms_[term], figures);
        Figure figure{mean.count > 0 ? mean.value() * std::lerp(1, penalty_of_unbounded, unknown_share) : usual, usual,
                      figure_kept_by(cautious_share, terms_[term], figures)};
        // Counts move in steps, so that a quantile can be far from a limit and still be one unlucky row from it.
        if (terms_[term].more_is_better() && mean.count > 0) {
            Mean square;
            for (const double count : figures) square.add(std::pow(count - figure.mean, 2));
            figure.cautious =
                std::min(figure.cautious, std::max(figure.mean / 4, figure.mean - (2 * std::sqrt(square.value()))));
        }
        std::erase(figures, unknown);
        figure.bounded = figure_kept_by(cautious_share, terms_[term], figures);
        return figure;
    }

    double rows = 0;

private:
    const std::vector<Term>& terms_;
    const Level& level_;
    Time from_;
    std::vector<std::vector<double>> figures_;
};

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
    const std::vector<Term> terms = terms_of(goal);
    const Time from =
        partition.start + static_cast<Duration>(std::clamp(setting.lead_s, 0.0, partition.seconds()) * second);
    Results results(terms, graph.plan().level, from);
    auto tail = Pipeline::instantiate(graph.tail(), {0, setting.values}, {}, results, results);
    std::vector<Probe> probes;
    probes.reserve(nodes.size());
    for (size_t index = 0; index < nodes.size(); ++index) {
        probes.emplace_back(*nodes[index].schema, from);
        if (!is_worth_probing(graph, index, setting)) continue;
        const Graph::Place place = graph.in_tail(**tail, index);
        place.pipeline.watch(place.gauge, probes.back());
    }
    play(graph, partition, **tail);

    const double scale = partition.scale();
    const double measured_s = std::max(partition.seconds() - setting.lead_s - (setting.reach_s / 2), setting.reach_s);
    ReplayResult outcome{{}, {}, results.rows, probes.back().all_rows() / measured_s};
    outcome.edges = collect(probes, [&](const Probe& probe) { return probe.edge(scale); });
    for (size_t index = 0; index < nodes.size(); ++index)
        if (nodes[index].in_head() && !graph.is_tap(index))
            outcome.edges[index].rows_per_s = head_shares[index] * outcome.edges[nodes[index].tap].rows_per_s;
    const std::vector<double> rates = collect(outcome.edges, &EdgeStats::rows_per_s);
    for (size_t i = 0; i < terms.size(); ++i) {
        const double flow =
            terms[i].is_of_rows() ? 0 : figure_of_plan(terms[i], graph, rates, setting.values, i < goal.limits.size());
        outcome.figures.push_back(terms[i].is_of_rows() ? results.figure(i) : Figure{flow, flow, flow});
    }
    return outcome;
}

}  // namespace decant
