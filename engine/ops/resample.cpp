// RESAMPLE: puts each sensor on a regular grid.
#include <fmt/format.h>

#include "engine/data/nulls.h"
#include "engine/exec/holding.h"
#include "engine/ops/interpolator.h"
#include "engine/ops/ops.h"
#include "engine/quality/kernels.h"

namespace decant {
namespace {

struct ResampleSpec : HoldingSpec {
    ResampleRequest request;

    // The first point of the grid that is not before `time`.
    [[nodiscard]] Time grid_from(Time time) const { return floor_to(time - 1, request.every) + request.every; }

    [[nodiscard]] Duration max_gap(double period_ns) const {
        const Duration usual = ten_times(std::max(request.every, static_cast<Duration>(period_ns)));
        const Duration unless_said = request.holds ? day : hour;
        const Duration longest = std::max(usual, period_ns > 0 && !request.holds ? 0 : unless_said);
        if (request.max_gap > 0) return request.max_gap;
        return within_limit(longest);
    }
    [[nodiscard]] Duration within_limit(Duration gap) const {
        return gap / request.every > Duration{limits::window_rows} ? request.every * Duration{limits::window_rows}
                                                                   : gap;
    }
    // A level of STEPS holds for as long as its sensor is remembered.
    [[nodiscard]] Duration longest_step() const {
        return request.max_gap > 0 ? request.max_gap : within_limit(longest_duration);
    }
    [[nodiscard]] bool is(size_t field, SignalKind kind) const {
        return input.fields[field].measured && input.fields[field].kind == kind;
    }

    // Until then, the completeness of a sum of pulses is the sum of theirs.
    void conclude_pulses(Measurement& sum, double period_ns) const {
        const double expected = period_ns > 0 ? std::floor(static_cast<double>(request.every) / period_ns) : 1;
        sum.completeness = std::min(1.0, sum.completeness / std::max(1.0, expected));
    }

    [[nodiscard]] bool holds_steps() const { return request.holds || !request.names_method; }

    // True if the row says that the column's last value no longer holds.
    [[nodiscard]] bool ends_hold(const Batch& batch, size_t field, size_t row) const {
        if (!input.fields[field].measured || !batch.kept(row)) return false;
        const Measurement measurement = batch.columns[field].measurement(row);
        if (input.fields[field].kind == SignalKind::steps) return holds_steps() && ends_a_step(measurement);
        return request.holds && is_reported_missing(measurement.value);
    }

    // Anything else is a gap.
    [[nodiscard]] bool is_usable(const Batch& batch, size_t row) const {
        bool has_measurements = false;
        for (size_t i = 0; batch.kept(row) && i < input.fields.size(); ++i) {
            if (input.fields[i].measured && (!batch.columns[i].null_at(row) || ends_hold(batch, i, row))) return true;
            has_measurements = has_measurements || input.fields[i].measured;
        }
        return batch.kept(row) && !has_measurements;
    }
};

void add_pulses(Cell& total, const Cell& cell) {
    Measurement& sum = total.measurement;
    const Measurement& more = cell.measurement;
    if (is_null(more.value)) return;
    if (is_null(sum.value)) {
        total = cell;
        return;
    }
    sum.value += more.value;
    sum.accuracy += more.accuracy;
    sum.variance += more.variance;
    sum.lasting = squared(std::sqrt(sum.lasting) + std::sqrt(more.lasting));
    sum.completeness += more.completeness;
    sum.amount += more.amount;
    if (sum.cause == Cause::none) sum.cause = more.cause;
}

class Linear {
public:
    using Spec = ResampleSpec;
    struct State : RowPair {
        std::vector<Cell> pulses;  // By column, if there are any: those for the next grid point.
        // Once no line is waited for, STEPS and pulses still make rows. This is the next,
        Time next = max_time;
        Time silent_since = min_time;  // and this was the time of `to`.

        void persist(Archive& archive) {
            RowPair::persist(archive);
            archive(10, pulses, 11, next, 12, silent_since);
        }
    };
    static constexpr std::string_view quality_rule =
        "the errors of the line between two rows, and of how far the signal strays from it; a row counts as measured "
        "if it is the nearest one to a reading";
    static FrameId state_id(const Spec& spec) { return {"resample_linear", 1, fingerprint_of(spec.request.every)}; }

    Linear(const Spec& spec, const OperatorContext& context)
        : spec_(spec),
          interpolator_(spec.input,
                        {spec.request.every, spec.holds_steps(),
                         spec.request.max_gap > 0 ? spec.request.max_gap : longest_duration},
                        context) {}

    void take(State& pair, const Batch& batch, size_t row, Batch& out) {
        if (!spec_.is_usable(batch, row)) return interpolator_.pass_over(pair, batch, row);
        pair.next = max_time;
        interpolator_.extend(pair, batch, row,
                             spec_.max_gap((pair.has_end() ? pair.to.timing : batch.timing(row)).period_ns));
        const Duration every = spec_.request.every;
        const Time end = pair.to.time;
        bool has_given_pulses = false;
        for (Time time = spec_.grid_from(pair.has_start() ? pair.from.time + 1 : end); time <= end; time += every) {
            StoredRow& made = interpolator_.add_row(pair, time, static_cast<double>(every));
            if (2 * (end - time) <= every) {
                gather_pulses(pair);
                has_given_pulses = true;
            }
            give_pulses(pair, made);
            RowTiming& timing = made.timing;
            if (time < end && 2 * (end - time) <= every) timing.readings = pair.to.timing.readings;
            if (time < end && 2 * (time - pair.from.time) < every) timing.readings = pair.from.timing.readings;
        }
        if (!has_given_pulses) gather_pulses(pair);
        interpolator_.release(pair, batch.sensors[row], out);
    }

    [[nodiscard]] Time deadline(const State& pair) const {
        if (pair.has_end()) return pair.to.time + spec_.max_gap(pair.to.timing.period_ns) + 1;
        return pair.next == max_time ? max_time : pair.next + 1;
    }
    [[nodiscard]] Time held_from(const State& pair) const {
        if (!pair.waiting.empty()) return pair.waiting.front().time;
        return pair.has_end() ? spec_.grid_from(pair.to.time + 1) : pair.next;
    }
    void expire(State& pair, SensorId id, Batch& out) {
        if (pair.has_end()) return cut(pair, id, out);
        const bool holds = holds_on(pair, pair.next);
        write_next(pair, holds, id, out);
        pair.next = holds ? pair.next + spec_.request.every : max_time;
    }
    void close(State& pair, SensorId id, Batch& out) {
        cut(pair, id, out);
        if (!pair.pulses.empty()) write_next(pair, false, id, out);
        pair.next = max_time;
    }

private:
    void gather_pulses(State& pair) const {
        for (size_t i = 0; i < pair.to.cells.size(); ++i) {
            if (!spec_.is(i, SignalKind::pulses) || is_null(pair.to.cells[i].measurement.value)) continue;
            pair.pulses.resize(pair.to.cells.size());
            add_pulses(pair.pulses[i], pair.to.cells[i]);
        }
    }
    void give_pulses(State& pair, StoredRow& row) const {
        for (size_t i = 0; i < pair.pulses.size(); ++i) {
            if (is_null(pair.pulses[i].measurement.value)) continue;
            row.cells[i] = pair.pulses[i];
            row.cells[i].measurement.weight = 1;
            spec_.conclude_pulses(row.cells[i].measurement, pair.to.timing.period_ns);
        }
        pair.pulses.clear();
    }

    void cut(State& pair, SensorId id, Batch& out) const {
        if (pair.has_end()) {
            pair.silent_since = pair.to.time;
            const Time next = spec_.grid_from(pair.to.time + 1);
            if (!pair.pulses.empty() || holds_on(pair, next)) pair.next = next;
        }
        interpolator_.cut(pair, id, out);
    }

    [[nodiscard]] bool has_level(const State& pair, size_t field) const {
        return spec_.holds_steps() && spec_.is(field, SignalKind::steps) && pair.anchors[field].time != min_time;
    }
    [[nodiscard]] bool holds_on(const State& pair, Time time) const {
        if (spec_.request.max_gap > 0 || time - pair.silent_since > spec_.longest_step()) return false;
        for (size_t i = 0; i < pair.anchors.size(); ++i)
            if (has_level(pair, i)) return true;
        return false;
    }

    void write_next(State& pair, bool holds, SensorId id, Batch& out) {
        if (!holds && pair.pulses.empty()) return;
        const auto every = static_cast<double>(spec_.request.every);
        const Duration age = pair.next - pair.silent_since;
        row_ = pair.to;
        row_.time = pair.next;
        const Duration waited = std::max<Duration>(0, spec_.max_gap(pair.to.timing.period_ns) - age);
        row_.timing = {.wait_s = pair.to.timing.wait_s + to_seconds(waited),
                       .readings = pair.pulses.empty() ? 0 : pair.to.timing.readings,
                       .period_ns = every};
        for (size_t i = 0; i < row_.cells.size(); ++i) {
            Cell& cell = row_.cells[i];
            if (spec_.input.fields[i].measured) cell = {};
            if (holds && has_level(pair, i)) {
                cell = pair.anchors[i].cell;
                cell.measurement.completeness = cell.measurement.amount = 0;
                if (pair.anchors[i].is_interrupted || pair.to.timing.period_ns > 0)
                    cell.measurement.cause = Cause::filled;
                // It may be held for as long again.
                cell.colour =
                    colour_of_resampling(Kernel::pick, every / (every + (2 * static_cast<double>(age))), cell.colour);
            }
            cell.measurement.weight = 1;
        }
        give_pulses(pair, row_);
        row_.write(out, id);
    }

    const Spec& spec_;
    Interpolator interpolator_;
    StoredRow row_;
};

// Needs no later reading, so its rows leave as time passes.
class Hold {
public:
    using Spec = ResampleSpec;
    static constexpr std::string_view quality_rule =
        "the errors of the held value, which do not average out over its copies, and how far the signal moves in "
        "readings that are missing; only its first row counts as measured";
    static FrameId state_id(const Spec& spec) { return {"resample_hold", 1, fingerprint_of(spec.request.every)}; }

    struct State {
        StoredRow last;
        std::vector<Time> since;  // By column: when its value came.
        Time next = max_time;
        Duration gap = 0;  // The time between the last two readings.
        std::vector<SignalMotion> motions;
        Time passed_over = min_time;  // The last row that was dropped on purpose.
        std::vector<Time> last_null;  // By column: its last null or rejected value, if any column has had one.

        void persist(Archive& archive) {
            archive(1, last, 2, since, 3, next, 4, gap, 5, motions, 6, passed_over, 7, last_null);
        }
    };

    Hold(const Spec& spec, const OperatorContext& context)
        : spec_(spec),
          level_(context.level),
          has_measurements_(std::ranges::any_of(spec.input.fields, &Field::measured)) {}

    void take(State& state, const Batch& batch, size_t row, Batch& /*out*/) const {
        const Time time = batch.times[row];
        if (batch.states[row] == RowState::unwanted) state.passed_over = time;
        note_nulls(state, batch, row);
        if (!spec_.is_usable(batch, row)) return;
        state.gap = state.next != max_time ? time - state.last.time : static_cast<Duration>(batch.period_ns[row]);
        const bool goes_on = state.next != max_time;
        if (!goes_on) {
            state.last.take(batch, row);
            state.since.assign(batch.columns.size(), time);
        }
        state.last.time = time;
        state.last.timing = batch.timing(row);
        state.next = spec_.grid_from(time);
        for (size_t i = 0; i < batch.columns.size(); ++i) {
            if (goes_on && has_pulses(state, i, state.next)) {
                Cell more;
                batch.columns[i].copy_to(more, row);
                add_pulses(state.last.cells[i], more);
                continue;
            }
            const bool is_null_here = batch.columns[i].null_at(row);
            if (is_null_here && !spec_.ends_hold(batch, i, row)) continue;
            Cell& cell = state.last.cells[i];
            batch.columns[i].copy_to(cell, row);
            state.since[i] = time;
            if (is_null_here || !can_move_unseen(i, state.last.timing)) continue;
            state.motions.resize(batch.columns.size());
            state.motions[i].observe(time, state.motions[i].continued(cell.measurement, spec_.input.fields[i].kind),
                                     cell.colour);
        }
    }

    static Time deadline(const State& state) { return state.next == max_time ? max_time : state.next + 1; }
    static Time held_from(const State& state) { return state.next; }

    void expire(State& state, SensorId id, Batch& out) {
        const Time time = std::exchange(state.next, max_time);
        if (!has_values(state.last)) return;
        const bool is_within_gap = time - state.last.time <= spec_.max_gap(state.last.timing.period_ns);
        make_row(state, time, true);
        const bool is_worth_writing = has_values(row_) && (is_within_gap || has_measurements_);
        if (is_worth_writing) row_.write(out, id);
        if (is_worth_writing || is_within_gap) state.next = time + spec_.request.every;
    }

    void close(State& state, SensorId id, Batch& out) {
        if (state.next == state.last.time) {
            expire(state, id, out);
        } else if (state.next != max_time && has_measurements_) {
            // Whether the other values hold until then is not known.
            make_row(state, state.next, false);
            if (has_values(row_)) row_.write(out, id);
        }
        state.next = max_time;
    }

private:
    // True if the column has pulses for the grid point at `time`.
    [[nodiscard]] bool has_pulses(const State& state, size_t field, Time time) const {
        return spec_.is(field, SignalKind::pulses) && time - state.since[field] < spec_.request.every &&
               !is_null(state.last.cells[field].measurement.value);
    }

    [[nodiscard]] bool lasts_until(const State& state, size_t field, Time time) const {
        return time - state.since[field] <=
               (spec_.is(field, SignalKind::steps) ? spec_.longest_step() : spec_.max_gap(state.last.timing.period_ns));
    }

    void make_row(const State& state, Time time, bool holds) {
        const Duration every = spec_.request.every;
        const Duration age = time - state.last.time;
        row_ = state.last;
        row_.time = time;
        row_.timing = {state.last.timing.centre_s - to_seconds(age), state.last.timing.wait_s,
                       state.last.timing.readings, static_cast<double>(every)};
        // How long it will be held is not known yet: as long as the last one was, or twice as long as so far.
        const double step =
            static_cast<double>(every) / static_cast<double>(std::max({state.gap, age + every, (2 * age) - state.gap}));
        for (size_t i = 0; i < row_.cells.size(); ++i) {
            Cell& cell = row_.cells[i];
            if (has_pulses(state, i, time)) {
                spec_.conclude_pulses(cell.measurement, state.last.timing.period_ns);
                cell.measurement.weight = 1;
                continue;
            }
            const bool is_copy = time - state.since[i] >= every;
            const Field& field = spec_.input.fields[i];
            // What follows from the keys stays for as long as there are rows.
            if (spec_.is(i, SignalKind::pulses) || (field.measured && !holds) ||
                (!field.fixed_per_sensor && !lasts_until(state, i, time)))
                cell = {};
            if (is_copy) cell.measurement.completeness = cell.measurement.amount = 0;
            if (!is_null(cell.measurement.value) && stands_in(state, i, time)) cell.measurement.cause = Cause::filled;
            cell.measurement.weight = 1;
            allow_for_missed(state, i, time, cell.measurement);
            if (spec_.input.fields[i].measured) cell.colour = colour_of_resampling(Kernel::pick, step, cell.colour);
        }
    }

    void note_nulls(State& state, const Batch& batch, size_t row) const {
        for (size_t i = 0; batch.states[row] != RowState::unwanted && i < batch.columns.size(); ++i) {
            if (!spec_.input.fields[i].measured) continue;
            const double value = batch.columns[i].reals[row];
            if (is_absent(value) || (batch.kept(row) && !is_null(value))) continue;
            state.last_null.resize(batch.columns.size(), min_time);
            state.last_null[i] = batch.times[row];
        }
    }

    [[nodiscard]] bool has_values(const StoredRow& row) const {
        bool has_measurements = false;
        for (size_t i = 0; i < row.cells.size(); ++i) {
            if (spec_.input.fields[i].measured && !is_null(row.cells[i].measurement.value)) return true;
            has_measurements = has_measurements || spec_.input.fields[i].measured;
        }
        return !has_measurements;
    }

    // True if a later reading of the column was null, or is overdue.
    [[nodiscard]] static bool stands_in(const State& state, size_t field, Time time) {
        const Time known = std::max(state.since[field], state.passed_over);
        const double period_ns = state.last.timing.period_ns;
        return (field < state.last_null.size() && state.last_null[field] > state.since[field]) ||
               (period_ns > 0 && static_cast<double>(time - known) >= period_ns);
    }

    // With no period, a sensor is taken to report every change, unless DEADBAND has dropped some for another column.
    [[nodiscard]] bool can_move_unseen(size_t field, const RowTiming& timing) const {
        const Field& its = spec_.input.fields[field];
        return its.measured && (timing.period_ns > 0 || (its.thinned_by_band && !its.banded));
    }

    void allow_for_missed(const State& state, size_t field, Time time, Measurement& measurement) const {
        if (field >= state.motions.size() || !can_move_unseen(field, state.last.timing) || is_null(measurement.value))
            return;
        const double period_s = state.last.timing.period_ns / second;
        // A row that had no news shows that the value still holds, within its band.
        const Time known =
            std::max(state.since[field], spec_.input.fields[field].banded ? state.passed_over : min_time);
        const double age_s = to_seconds(time - known);
        const double missed_s = period_s > 0 ? std::floor(age_s / period_s) * period_s : age_s;
        if (missed_s > 0) state.motions[field].age(measurement, missed_s, level_);
    }

    const Spec& spec_;
    Level level_;
    bool has_measurements_;
    StoredRow row_;
};

}  // namespace

Status add_resample(Plan& plan, ResampleRequest request) {
    if (request.max_gap / request.every > Duration{limits::window_rows})
        return Error{"limit", fmt::format("one gap would be filled with more than {} rows", limits::window_rows),
                     "make MAX GAP shorter, or EVERY longer"};
    const std::vector<Field>& fields = plan.output.schema.fields;
    const auto is_steps = [](const Field& field) { return field.kind == SignalKind::steps; };
    if (!request.names_method && std::ranges::any_of(fields, is_steps))
        request.holds =
            std::ranges::all_of(fields, [&](const Field& field) { return !field.measured || is_steps(field); });
    add_reorder(plan, Ordering::within_sensor);
    ResampleSpec spec{holding_spec(plan), request};
    spec.output.sampled = false;
    for (Field& field : spec.output.fields) {
        field.correlated = field.measured;
        field.whole = field.whole && request.holds;
        field.banded = field.thinned_by_band = false;
    }
    const std::string every = duration_text(request.every);
    const std::string text =
        "EVERY " + every + (request.max_gap > 0 ? " MAX GAP " + duration_text(request.max_gap) : "");
    const WindowSpec grid{.kind = WindowSpec::Kind::duration, .size = {.largest = request.every, .text = every}};
    if (request.holds)
        add_holding<Hold>(plan, "resample", text + " USING hold", std::move(spec), {Effect::Kind::resample, {}, grid});
    else
        add_holding<Linear>(plan, "resample", text, std::move(spec), {Effect::Kind::resample, {}, grid});
    Shape& shape = plan.output;
    shape.has_period = true;
    shape.wanders = false;
    shape.window = grid;
    shape.longest_window = std::max({shape.longest_window, request.every, request.max_gap});
    return Ok{};
}

}  // namespace decant
