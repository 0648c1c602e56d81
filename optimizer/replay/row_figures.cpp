#include "optimizer/replay/row_figures.h"

namespace decant {
namespace {

// The share of rows that a search wants within a limit: more than the limit itself asks. Large errors come in runs,
// so a partition says less of them than their number suggests.
double cautious_share(const Term& term) {
    return term.aspect == Aspect::error ? 0.975 : 0.96;
}

}  // namespace

RowFigures::RowFigures(const Graph& graph, const Goal& goal, Time from)
    : terms(terms_of(goal)),
      entries(terms.size()),
      graph_(graph),
      limits_(goal.limits.size()),
      from_(from),
      paths_(terms.size()) {}

void RowFigures::begin(Pipeline& tail) {
    parameters_ = &tail.parameters();
    for (size_t term = 0; term < terms.size(); ++term) {
        if (terms[term].aspect != Aspect::error) continue;
        ErrorPath& path = paths_[term];
        if (const Result<ErrorPath> traced = trace_error(graph_, terms[term].field)) path = *traced;
        // A band that is wider than a limit would break it as soon as the signal moves.
        if (term >= limits_) path.band.reset();
        if (!path.is_measured() || path.band) continue;
        if (graph_.nodes()[path.readings].in_head() && !graph_.is_tap(path.readings)) {
            path = {};
            continue;
        }
        const auto note = [this, term](const Batch& batch, size_t row, Time time, double error, uint32_t weight) {
            keys.follow(batch.keys);
            if (time >= from_)
                entries[term].insert(entries[term].end(), weight, {time, error, keys.map(batch.sensors[row])});
        };
        meters_.emplace_back(graph_, path, [&](size_t node) { return graph_.in_tail(tail, node); }, note);
    }
}

double RowFigures::figure_of(size_t term, const Batch& batch, size_t row) const {
    if (!terms[term].is_of_rows()) return null_real;
    const ErrorPath& path = paths_[term];
    if (path.band) return path.factor * path.band->in(parameters_->of(batch.keys->key(batch.sensors[row])));
    return figure_of_row(terms[term], path.rule, batch, row, graph_.plan().level, min_time);
}

void RowFigures::push(const Batch& batch) {
    keys.follow(batch.keys);
    for (size_t row = 0; row < batch.size(); ++row) {
        if (!batch.kept(row) || batch.times[row] < from_) continue;
        ++rows;
        const SensorId sensor = keys.map(batch.sensors[row]);
        for (size_t term = 0; term < terms.size(); ++term)
            if (const double figure = figure_of(term, batch, row); !is_null(figure))
                entries[term].push_back({batch.times[row], figure, sensor});
    }
}

// Null if no sensor has rows enough to tell. No setting helps one that has no bound, so that is left out.
double RowFigures::worst_sensor(size_t term, double share) const {
    std::vector<std::vector<double>> by_sensor(keys.table()->id_bound());
    if (term >= limits_ || by_sensor.size() < 2) return null_real;
    const double sign = terms[term].more_is_better() ? -1 : 1;
    for (const Entry& entry : entries[term]) by_sensor[entry.sensor].push_back(sign * entry.figure);
    double worst = null_real;
    for (std::vector<double>& figures : by_sensor) {
        // One run of misses, as in an afternoon's sun, must not move a fleet. The monitor sees whether it recurs.
        constexpr size_t one_run = 8;
        const size_t excused =
            std::max(static_cast<size_t>(misses_by_chance(static_cast<double>(figures.size()), share)),
                     std::min(one_run, figures.size() * 2 / 5));
        if (excused >= figures.size()) continue;
        const auto place = figures.end() - 1 - static_cast<ptrdiff_t>(excused);
        std::ranges::nth_element(figures, place);
        if (*place != unknown) worst = std::fmax(worst, *place);
    }
    return sign * worst;
}

Figure RowFigures::summary(size_t term) const {
    // Rows with no bound must not make the mean look better.
    constexpr double penalty_of_unbounded = 10;
    const Term& wanted = terms[term];
    const double share = cautious_share(wanted);
    std::vector<double> figures = collect(entries[term], &Entry::figure);
    Mean mean;
    for (const double each : figures) mean.add(wanted.aspect == Aspect::error ? each * each : each);
    const double typical = wanted.aspect == Aspect::error ? std::sqrt(mean.value()) : mean.value();
    const double unknown_share = 1 - (mean.count / static_cast<double>(figures.size()));
    const auto worse = [&](double one, double other) {
        return wanted.more_is_better() ? std::fmin(one, other) : std::fmax(one, other);
    };
    const double usual = worse(figure_kept_by(required_share, wanted, figures), worst_sensor(term, required_share));
    const double of_one = worst_sensor(term, share);
    Figure figure{mean.count > 0 ? typical * std::lerp(1, penalty_of_unbounded, unknown_share) : usual, usual,
                  worse(figure_kept_by(share, wanted, figures), of_one)};
    // Counts move in steps, so that a quantile can be far from a limit and still be one unlucky row from it.
    if (wanted.more_is_better() && mean.count > 0) {
        Mean square;
        for (const double count : figures) square.add(std::pow(count - figure.mean, 2));
        figure.cautious =
            std::min(figure.cautious, std::max(figure.mean / 4, figure.mean - (2 * std::sqrt(square.value()))));
    }
    std::erase(figures, unknown);
    figure.bounded = worse(figure_kept_by(share, wanted, figures), of_one);
    return figure;
}

}  // namespace decant
