#include "engine/ops/interpolator.h"

#include "engine/data/nulls.h"
#include "engine/quality/kernels.h"

namespace decant {
namespace {

Colour colour_on_line(double share, double step, const Colour& input) {
    constexpr double finer = 0.9;
    constexpr double coarser = 1.75;
    if (step < finer || step > coarser) return colour_of_resampling(Kernel::line, step, input);
    // At about the same rate, each row is partly a copy and partly a sliding mean of two.
    return mix(input, std::pow(1 - (2 * share), 2), colour_of_windows(Kernel::box, 2, 2, input),
               2 * share * (1 - share));
}

// The straight line, or what stands for it in this kind of signal.
Measurement line_of(const Field& field, const Measurement& start, Measurement end, double share, const Colour& colour,
                    const SignalMotion& motion) {
    if (field.kind == SignalKind::angle) end.value = start.value + turn_between(start.value, end.value);
    const bool drops = field.kind == SignalKind::counter && end.value < start.value;
    const bool wraps = drops && start.value < field.wraps_at && start.value - end.value > field.wraps_at / 2;
    // A counter that is reset does not run down to 0.
    if (drops) end.value = wraps ? end.value + field.wraps_at : start.value;
    Measurement between = interpolate(start, end, share, colour, motion);
    // The rows that DEADBAND dropped stayed near the start, however the line runs.
    if (field.banded) between.accuracy += std::abs(between.value - start.value);
    if (field.kind == SignalKind::angle) between.value = normal_angle(between.value);
    if (wraps) between.value = std::fmod(between.value, field.wraps_at);
    return between;
}

}  // namespace

Interpolator::Interpolator(const Schema& schema, Rules rules, const OperatorContext& context)
    : schema_(schema), rules_(rules), starts_(schema.fields.size()) {
    for (const Field& field : schema.fields)
        auditors_.push_back(
            {field.measured ? tally_in(context.audit, field.name, AuditTest::fill) : nullptr, context.level.z()});
}

bool Interpolator::is_drawn(size_t field) const {
    return schema_.fields[field].measured && schema_.fields[field].kind != SignalKind::pulses && !is_held(field);
}

void Interpolator::extend(RowPair& pair, const Batch& batch, size_t row, Duration max_gap) {
    max_gap_ = max_gap;
    if (pair.anchors.empty()) {
        pair.anchors.resize(batch.columns.size());
        for (size_t i = 0; pair.has_end() && i < pair.anchors.size(); ++i)
            if (!is_null(pair.to.cells[i].measurement.value)) pair.anchors[i] = {pair.to.time, pair.to.cells[i]};
    }
    std::swap(pair.from, pair.to);
    pair.to.take(batch, row);
    pair.motions.resize(pair.to.cells.size());
    for (size_t i = 0; i < pair.motions.size(); ++i)
        if (schema_.fields[i].measured) take_column(pair, i);
}

void Interpolator::take_column(RowPair& pair, size_t field) {
    const Cell& cell = pair.to.cells[field];
    const Time time = pair.to.time;
    Anchor& anchor = pair.anchors[field];
    if (anchor.time > time || (anchor.time != min_time && !is_held(field) && time - anchor.time > max_gap_))
        anchor = {};
    starts_[field] = anchor;
    if (is_null(cell.measurement.value)) {
        anchor.is_interrupted = anchor.is_interrupted || !is_absent(cell.measurement.value);
        if (is_held(field) && ends_a_step(cell.measurement)) anchor = {};
        return;
    }
    anchor = {time, cell};
    SignalMotion& motion = pair.motions[field];
    motion.observe(time, motion.continued(cell.measurement, schema_.fields[field].kind), cell.colour, 0,
                   auditors_[field]);
    if (starts_[field].time == min_time || !is_drawn(field)) return;
    for (auto row = pair.waiting.rbegin(); row != pair.waiting.rend() && row->time > starts_[field].time; ++row) {
        Cell& late = row->cells[field];
        const double weight = late.measurement.weight;
        const auto unplanned_ns =
            static_cast<double>(time - starts_[field].time) / static_cast<double>(pair.waiting.size() + 1);
        fill(pair, field, row->time, row->timing.period_ns > 0 ? row->timing.period_ns : unplanned_ns, late);
        late.measurement.weight = weight;
        row->timing.wait_s = std::max(row->timing.wait_s, pair.to.timing.wait_s + to_seconds(time - row->time));
    }
}

void Interpolator::pass_over(RowPair& pair, const Batch& batch, size_t row) const {
    for (size_t i = 0; batch.states[row] != RowState::unwanted && i < pair.anchors.size(); ++i) {
        if (!schema_.fields[i].measured || is_absent(batch.columns[i].reals[row])) continue;
        pair.anchors[i].is_interrupted = true;
    }
}

StoredRow& Interpolator::add_row(RowPair& pair, Time time, double spacing_ns) {
    const StoredRow& to = pair.to;
    StoredRow& row = pair.waiting.emplace_back(time == to.time ? to : pair.from);
    row.time = time;
    row.timing = {.wait_s = to.timing.wait_s + to_seconds(to.time - time),
                  .readings = time == to.time ? to.timing.readings : 0,
                  .period_ns = spacing_ns};
    for (size_t i = 0; i < row.cells.size(); ++i) {
        if (schema_.fields[i].measured) fill(pair, i, time, spacing_ns, row.cells[i]);
        row.cells[i].measurement.weight = 1;
    }
    return row;
}

void Interpolator::fill(const RowPair& pair, size_t field, Time time, double spacing_ns, Cell& cell) const {
    const Anchor& start = starts_[field];
    const Cell& end = pair.to.cells[field];
    const Time end_time = pair.to.time;
    const bool has_start = start.time != min_time && start.time < end_time;
    const bool has_end = !is_null(end.measurement.value);
    const bool is_near_start = has_start && 2 * (time - start.time) < rules_.grid;
    const bool is_near_end = has_end && 2 * (end_time - time) <= rules_.grid;
    if (time == end_time && (has_end || !is_held(field) || ends_a_step(end.measurement))) {
        cell = end;
        if (has_start && has_end)
            cell.colour = colour_on_line(1, spacing_ns / static_cast<double>(end_time - start.time), end.colour);
        return;
    }
    const Cell* nearest = is_near_end ? &end : nullptr;
    if (is_near_start) nearest = &start.cell;
    cell = {};
    if (!has_start || schema_.fields[field].kind == SignalKind::pulses) return;
    draw(pair, field, time, spacing_ns, cell);
    Measurement& made = cell.measurement;
    if (is_null(made.value)) return;
    const double period_ns = pair.to.timing.period_ns;
    const bool lacks_reading =
        period_ns > 0 &&
        static_cast<double>((has_end ? end_time : time + std::llround(period_ns)) - start.time) > 1.5 * period_ns;
    if (start.is_interrupted || lacks_reading) made.cause = Cause::filled;
    if (nearest == nullptr) return;
    made.completeness = nearest->measurement.completeness;
    made.amount = nearest->measurement.amount;
    made.cause = nearest->measurement.cause;
}

void Interpolator::draw(const RowPair& pair, size_t field, Time time, double spacing_ns, Cell& cell) const {
    const Anchor& start = starts_[field];
    const StoredRow& to = pair.to;
    const Cell& end = to.cells[field];
    const auto gap = static_cast<double>(to.time - start.time);
    if (is_held(field)) {
        if (time - start.time > rules_.longest_hold) return;
        cell = start.cell;
        cell.measurement.completeness = cell.measurement.amount = 0;
        cell.colour = colour_of_resampling(Kernel::pick, spacing_ns / gap, cell.colour);
        return;
    }
    const double share = static_cast<double>(time - start.time) / gap;
    // Between two windows in a row there is no true value that the line could miss.
    const bool can_stray = to.timing.span_ns == 0 || to.timing.slots > 0 || gap > 1.5 * to.timing.period_ns;
    cell.measurement = line_of(schema_.fields[field], start.cell.measurement, end.measurement, share, end.colour,
                               can_stray ? pair.motions[field] : still_);
    cell.colour = colour_on_line(share, spacing_ns / gap, end.colour);
}

void Interpolator::release(RowPair& pair, SensorId id, Batch& out) const {
    Time complete_until = max_time;
    for (size_t i = 0; i < pair.anchors.size(); ++i)
        if (is_drawn(i) && pair.anchors[i].time != min_time)
            complete_until = std::min(complete_until, pair.anchors[i].time);
    const auto end = std::ranges::upper_bound(pair.waiting, complete_until, {}, &StoredRow::time);
    const auto complete = static_cast<size_t>(end - pair.waiting.begin());
    write_first(pair, std::max(complete, pair.waiting.size() - std::min(pair.waiting.size(), limits::bridged_rows)), id,
                out);
}

void Interpolator::cut(RowPair& pair, SensorId id, Batch& out) const {
    write_first(pair, pair.waiting.size(), id, out);
    pair.from.time = pair.to.time = min_time;
    for (size_t i = 0; i < pair.anchors.size(); ++i)
        if (!is_held(i)) pair.anchors[i] = {};
}

void Interpolator::write_first(RowPair& pair, size_t count, SensorId id, Batch& out) const {
    const auto is_empty = [&](const StoredRow& row) {
        bool has_measurements = false;
        for (size_t i = 0; i < row.cells.size(); ++i) {
            if (schema_.fields[i].measured && !is_null(row.cells[i].measurement.value)) return false;
            has_measurements = has_measurements || schema_.fields[i].measured;
        }
        return has_measurements && (row.timing.readings == 0 || rules_.grid > 0);
    };
    for (const StoredRow& row : std::span(pair.waiting).first(count))
        if (!is_empty(row)) row.write(out, id);
    pair.waiting.erase(pair.waiting.begin(), pair.waiting.begin() + static_cast<ptrdiff_t>(count));
}

}  // namespace decant
