#include "engine/exec/gauge.h"

#include <algorithm>

namespace decant {
namespace {

constexpr uint64_t recent_rows = 200;

}  // namespace

void RecentMean::add(double value) {
    if (!std::isfinite(value)) return;
    // Half the rows, since older ones fade and do not drop out.
    count_ = std::min(count_ + 1, double{recent_rows} / 2);
    mean_ += (value - mean_) / count_;
}

Gauge::Gauge(const Schema& schema, const Level& level, size_t most_rows)
    : schema_(&schema), level_(level), most_rows_(most_rows), figures_(schema.fields.size()) {}

void Gauge::observe(const Batch& batch, Time now) {
    const auto kept = static_cast<uint64_t>(std::ranges::count(batch.states, RowState::kept));
    if (kept == 0) return;
    const size_t last = batch.size() - 1;
    if (older_.time == min_time || batch.times[last] < older_.time) {
        older_ = newer_ = {batch.times.front(), rows_};
        end_ = min_time;
    } else if (rows_ - newer_.rows >= recent_rows && batch.times.front() - newer_.time >= minute) {
        older_ = std::exchange(newer_, {batch.times.front(), rows_});
    }
    rows_ += kept;
    end_ = std::max(end_, batch.times[last] + static_cast<Duration>(batch.period_ns[last]));
    for (size_t row = batch.size() - std::min(batch.size(), most_rows_); row <= last; ++row)
        if (batch.kept(row)) observe_row(batch, row, now);
}

void Gauge::observe_row(const Batch& batch, size_t row, Time now) {
    timeliness_s_.add(batch.timeliness_s(row, now));
    granularity_s_.add(batch.span_ns[row] / second);
    for (size_t field = 0; field < figures_.size(); ++field) {
        if (!schema_->fields[field].measured) continue;
        const Measurement measurement = batch.columns[field].measurement(row);
        if (is_absent(measurement.value)) continue;
        Figures& figures = figures_[field];
        const bool missing = is_null(measurement.value);
        figures.completeness.add(missing ? 0 : measurement.completeness);
        figures.amount.add(missing ? 0 : measurement.amount);
        if (missing) continue;
        figures.accuracy.add(measurement.accuracy);
        // The very wide bars of a sensor's first readings would stay in the mean for long.
        if (measurement.is_young() && rows_ < recent_rows) figures.confidence = {};
        figures.confidence.add(level_.confidence(measurement.total_variance()));
    }
}

double Gauge::rows_per_second() const {
    if (older_.time == min_time || end_ <= older_.time) return null_real;
    return static_cast<double>(rows_ - older_.rows) / to_seconds(end_ - older_.time);
}

}  // namespace decant
