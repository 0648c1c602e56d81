#include "daemon/cli/report/series_recorder.h"

#include <cmath>

#include "daemon/cli/report/raw_readings.h"
#include "daemon/cli/report/report_limits.h"

namespace decant {
namespace {

static_assert(report_limits::counted_series <= 1U << 20U && cause_names.size() <= 1U << 6U, "they fit a CleanPoint");

std::optional<size_t> verdict_named(const Schema& schema, const std::string& name, Type type) {
    const std::optional<ColumnRef> column = schema.find(name);
    if (!column || column->kind != ColumnRef::Kind::field || schema.fields[column->index].type != type)
        return std::nullopt;
    return column->index;
}

Alarm alarm_of_grade(int64_t grade) {
    if (grade == 4) return Alarm::fail;
    return grade == 3 ? Alarm::suspect : Alarm::none;
}

float bar_as_float(double bar) {
    return bar <= std::numeric_limits<float>::max() ? static_cast<float>(bar) : std::numeric_limits<float>::infinity();
}

}  // namespace

SeriesRecorder::SeriesRecorder(std::shared_ptr<const Plan> plan, size_t most_series)
    : keys(most_series), plan_(std::move(plan)), most_series_(most_series) {
    const Schema& schema = plan_->output.schema;
    for (uint32_t i = 0; i < schema.fields.size(); ++i) {
        const Field& field = schema.fields[i];
        if (field.is_verdict || (!field.measured && (field.type != Type::integer || field.ancestors.empty()))) continue;
        columns.push_back({i, verdict_named(schema, field.name + "_flag", Type::integer),
                           verdict_named(schema, field.name + "_repaired", Type::boolean)});
    }
}

GapFinder SeriesRecorder::new_gap_finder() const {
    // SAMPLE keeps any row of a block, so two may be nearly two periods apart.
    return GapFinder(plan_->output.schema.sampled || plan_->output.wanders ? 2 : 1.5);
}

CleanPoint SeriesRecorder::point_at(const Batch& batch, size_t row, const Watched& watched) const {
    const Column& column = batch.columns[watched.field];
    const Measurement its =
        column.type == Type::real ? column.measurement(row) : Measurement{.value = number_at(column, row)};
    CleanPoint point{};
    point.time = batch.times[row];
    point.value = its.value;
    point.period_ns = static_cast<float>(batch.period_ns[row]);
    if (batch.states[row] == RowState::rejected) {
        // A window is rejected for having no value.
        point.fate = plan_->output.summarised ? ValueFate::missing : ValueFate::rejected;
        return point;
    }
    if (!is_null(its.value)) point.completeness = static_cast<float>(its.completeness);
    if (!batch.kept(row)) {
        point.fate = ValueFate::omitted;
        return point;
    }
    point.cause = its.cause;
    if (watched.flag) point.alarm = alarm_of_grade(batch.columns[*watched.flag].ints[row]);
    if (is_null(its.value)) {
        point.fate = its.cause == Cause::none ? ValueFate::missing : ValueFate::blanked;
        return point;
    }
    point.bar = bar_as_float(its.accuracy + plan_->level.confidence(its.total_variance()));
    const bool is_repaired = watched.repaired ? batch.columns[*watched.repaired].ints[row] == 1
                                              : its.cause != Cause::none && its.completeness == 0;
    point.fate = is_repaired ? ValueFate::repaired : ValueFate::measured;
    return point;
}

void SeriesRecorder::push(const Batch& batch) {
    if (batch.empty()) return;
    keys.follow(batch.keys);
    for (size_t row = 0; row < batch.size(); ++row) {
        if (batch.sensors[row] == no_sensor) continue;
        if (batch.kept(row)) ++rows;
        for (const Watched& watched : columns) add(batch, row, watched);
    }
}

void SeriesRecorder::add(const Batch& batch, size_t row, const Watched& watched) {
    const Column& column = batch.columns[watched.field];
    if (column.type == Type::real && is_absent(column.reals[row])) return;
    const std::pair place(keys.map(batch.sensors[row]), watched.field);
    auto number = numbers_.find(place);
    if (number == numbers_.end()) {
        if (place.first == no_sensor || series.size() == most_series_) {
            ++values_left_out;
            return;
        }
        number = numbers_.emplace(place, static_cast<uint32_t>(series.size())).first;
        series.push_back({place.first, watched.field, new_gap_finder()});
    }
    CleanPoint point = point_at(batch, row, watched);
    point.series = number->second;
    // The readings that a line stands for have come too.
    if (const LineSegment& line = column.quality.line[row]; line.rows > 1 && point.has_value()) {
        const double period_ns = batch.period_ns[row];
        point.completeness = static_cast<float>(std::min(1.0, point.completeness * line.slots(period_ns) / line.rows));
        const LinePlaces places(line, period_ns);
        CleanPoint omitted = point;
        omitted.fate = ValueFate::omitted;
        omitted.cause = Cause::none;
        omitted.alarm = Alarm::none;
        for (int64_t reading = 1; reading < std::llround(line.rows); ++reading) {
            omitted.time = point.time - std::llround(places.before_end(reading));
            keep(omitted);
        }
    }
    keep(point);
}

void SeriesRecorder::keep(const CleanPoint& point) {
    first = std::min(first, point.time);
    last = std::max(last, point.time);
    series[point.series].add(point);
    points.add(point);
}

}  // namespace decant
