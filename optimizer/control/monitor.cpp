#include "optimizer/control/monitor.h"

namespace decant {

Monitor::Monitor(const Graph& graph, Pipeline& live, std::function<Time()> now)
    : graph_(graph), live_(live), now_(std::move(now)) {
    live_.watch(live_.gauges().size() - 1, *this);
}

void Monitor::follow(const Goal& goal) {
    if (collect(goal.limits, &Limit::text) != collect(limits_, &Limit::text)) sensors_.clear();
    limits_ = goal.limits;
    lists_missed_ = goal.options.per_sensor;
    missed_.clear();
    std::map<std::string, Watch> before = std::exchange(watches_, {});
    for (size_t place = 0; const Term& term : terms_of(goal)) {
        const bool is_limit = place++ < limits_.size();
        if (!term.is_of_rows() || (!is_limit && term.aspect != Aspect::error)) continue;
        if (!watches_.contains(term.text)) {
            // A meter holds on to its watch, so that moves as a node.
            if (auto kept = before.extract(term.text)) {
                watches_.insert(std::move(kept)).position->second.limits.clear();
            } else {
                watches_[term.text].term = term;
                start(watches_.at(term.text));
            }
        }
        if (is_limit) watches_.at(term.text).limits.push_back(place - 1);
    }
}

void Monitor::start(Watch& watch) {
    if (watch.term.aspect != Aspect::error) return;
    if (const Result<ErrorPath> path = trace_error(graph_, watch.term.field)) watch.path = *path;
    if (!watch.path.is_measured()) return;
    const auto take = [this, &watch](const Batch& batch, size_t row, Time time, double error, uint32_t weight) {
        const Gauge& readings = live_.gauges()[graph_.nodes()[watch.path.readings].gauge];
        const Gauge& rows = live_.gauges()[graph_.nodes()[watch.path.rows].gauge];
        const double readings_per_row = static_cast<double>(readings.rows()) / static_cast<double>(rows.rows() + 1);
        sensors_.follow(batch.keys);
        // A few for each row, or the last 200 would all be of one. The step fits no window, so it locks on to no place.
        const double step = std::max(1.0, readings_per_row * 0.382);
        watch.unnoted = std::min<double>(watch.unnoted + weight, step * judged_rows);
        const auto due = static_cast<size_t>(watch.unnoted / step);
        watch.unnoted -= static_cast<double>(due) * step;
        for (size_t i = 0; i < due; ++i) note(watch, batch, row, time, error);
    };
    watch.meter = std::make_unique<ErrorMeter>(
        graph_, watch.path, [&](size_t node) { return graph_.in_whole(live_, node); }, take);
}

void Monitor::restart(Time since) {
    since_ = since;
    ++restarts_;
    for (auto& [text, watch] : watches_) watch.rows.clear();
}

void Monitor::restart(std::string_view key, Time since) {
    Sensor* const sensor = sensors_.find(key);
    if (sensor == nullptr) return;
    sensor->since = since;
    sensor->restarts = restarts_ - 1;
    for (auto& [text, watch] : watches_)
        std::erase_if(watch.rows, [&](const Row& row) { return &sensors_[row.sensor] == sensor; });
}

void Monitor::push(const Batch& batch) {
    if (watches_.empty() && !lists_missed_) return;
    sensors_.follow(batch.keys);
    for (size_t row = 0; row < batch.size() && times_ < early_times; ++row) {
        if (!batch.kept(row)) continue;
        times_ += std::exchange(newest_, batch.times[row]) < batch.times[row] ? 1U : 0U;
        const auto is_young = [&](const Column& column) { return column.quality.basis[row] == Basis::young; };
        young_ = std::ranges::any_of(batch.columns, is_young);
    }
    const Time now = now_();
    for (auto& [text, watch] : watches_) note_rows(watch, batch, now);
}

void Monitor::note_rows(Watch& watch, const Batch& batch, Time now) {
    const ErrorPath::Rule rule = watch.meter ? ErrorPath::Rule::exact : watch.path.rule;
    for (size_t row = 0; row < batch.size(); ++row) {
        const double figure =
            batch.kept(row) ? figure_of_row(watch.term, rule, batch, row, graph_.plan().level, now) : null_real;
        if (is_null(figure)) {
            const bool is_lost = batch.states[row] != RowState::unwanted;
            if (is_lost && std::exchange(watch.last_empty, batch.times[row]) < batch.times[row]) ++watch.empty_times;
            continue;
        }
        // A column that only some messages have is not missed until it is overdue.
        watch.most_empty_times = std::max(watch.most_empty_times,
                                          2 * std::min<uint64_t>(std::exchange(watch.empty_times, 0), judged_rows / 2));
        if (!watch.meter) note(watch, batch, row, batch.times[row], figure);
    }
}

void Monitor::note(Watch& watch, const Batch& batch, size_t row, Time time, double figure) {
    // A sensor pays back a miss in 25 rows, and its debt has limits, so that it soon follows a change.
    constexpr float repayment = 0.04F;
    constexpr float least_debt = -4;
    constexpr float most_debt = 12;
    const SensorId id = batch.sensors[row];
    Sensor& sensor = sensors_[id];
    if (time < std::max(since_, sensor.since)) return;
    watch.rows.push_back({id, figure});
    if (watch.rows.size() > judged_rows) watch.rows.pop_front();

    sensor.records.resize(limits_.size());
    if (std::exchange(sensor.restarts, restarts_) != restarts_)
        for (Record& record : sensor.records) record = {{}, 0, record.debt};
    const auto period = static_cast<Duration>(std::max(batch.period_ns[row], batch.span_ns[row]));
    const bool is_regular = period > 0 && !watch.meter && !graph_.plan().output.respaced;
    sensor.silent_from = is_regular ? time + ten_times(period) + graph_.plan().input.timing.lateness : max_time;
    for (const size_t limit : watch.limits) {
        Record& record = sensor.records[limit];
        const bool misses = !limits_[limit].is_kept_by(figure);
        record.misses <<= 1;
        record.misses[0] = misses;
        record.rows = std::min<uint32_t>(record.rows + 1, judged_rows);
        record.debt = std::clamp(record.debt + (misses ? 1.0F : 0.0F) - repayment, least_debt, most_debt);
        if (!misses) continue;
        record.figure = std::isfinite(record.figure + figure) ? std::lerp(record.figure, figure, 0.125) : figure;
        if (lists_missed_) missed_.emplace(batch.keys->key(id));
    }
}

Compliance Monitor::standing(size_t limit) const {
    const Limit& wanted = limits_[limit];
    std::vector<double> figures = collect(watch_of(limit).rows, &Row::figure);
    const auto kept = std::ranges::count_if(figures, [&](double figure) { return wanted.is_kept_by(figure); });
    return {figure_kept_by(required_share, wanted.term, figures), static_cast<double>(figures.size()),
            static_cast<double>(kept)};
}

std::vector<Offender> Monitor::offenders(size_t limit) const {
    std::vector<Offender> found;
    if (graph_.plan().output.schema.keys.empty()) return found;
    sensors_.for_each([&](const std::string& key, const Sensor& sensor) {
        if (sensor.records.empty() || sensor.restarts != restarts_ || clock_ > sensor.silent_from) return;
        const Record& record = sensor.records[limit];
        if (static_cast<double>(record.misses.count()) > misses_by_chance(record.rows))
            found.push_back({key, record.figure});
    });
    const double sign = limits_[limit].term.more_is_better() ? 1 : -1;
    std::ranges::sort(found, {}, [&](const Offender& one) {
        return std::tuple<double, const std::string&>(sign * one.figure, one.key);
    });
    return found;
}

bool Monitor::lacks_values(size_t limit) const {
    return watch_of(limit).empty_times >= watch_of(limit).most_empty_times;
}

std::map<size_t, double> Monitor::errors() const {
    std::map<size_t, double> errors;
    for (const auto& [text, watch] : watches_) {
        if (watch.term.aspect != Aspect::error) continue;
        Mean squares;
        for (const Row& row : watch.rows) squares.add(row.figure * row.figure);
        errors[watch.term.field] = std::sqrt(squares.value());
    }
    return errors;
}

std::map<std::string, std::vector<double>> Monitor::debts() const {
    std::map<std::string, std::vector<double>> debts;
    sensors_.for_each([&](const std::string& key, const Sensor& sensor) {
        debts[key] = collect(sensor.records, [](const Record& record) { return double{record.debt}; });
    });
    return debts;
}

}  // namespace decant
