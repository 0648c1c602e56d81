// FLAG: the QARTOD checks, which grade a reading and leave it as it is.
#include <fmt/format.h>
#include <numeric>

#include "cleaning/kernels/sliding_spread.h"
#include "cleaning/repair/flag_check.h"
#include "cleaning/repair/lookahead.h"
#include "cleaning/repair/marks.h"
#include "cleaning/repair/tracker.h"
#include "cleaning/stages/stages.h"
#include "engine/base/text.h"
#include "engine/ops/ops.h"

namespace decant {
namespace {

// The latest readings, for as long as their range is under a tolerance.
struct FlatRun {
    std::vector<Reading> highs;  // In falling order.
    std::vector<Reading> lows;   // In rising order.
    Time start = min_time;

    // The run's length in seconds. Each entry has the time of the reading after it, which starts the run once it goes.
    double extend(Reading reading, double tolerance) {
        if (start == min_time) start = reading.time;
        for (std::vector<Reading>* side : {&highs, &lows}) {
            const double sign = side == &highs ? 1 : -1;
            if (!side->empty()) side->back().time = reading.time;
            const auto is_in = [&](const Reading& earlier) {
                return sign * (earlier.value - reading.value) < tolerance;
            };
            // A steady creep would fill it. The run may then seem a little longer than it is.
            if (side->size() > limits::repair_rows) side->erase(side->end() - 2);
            const auto first_in = std::ranges::find_if(*side, is_in);
            if (first_in != side->begin()) start = std::max(start, std::prev(first_in)->time);
            side->erase(side->begin(), first_in);
            while (!side->empty() && sign * (side->back().value - reading.value) <= 0) side->pop_back();
            side->push_back(reading);
        }
        return to_seconds(reading.time - start);
    }
    void persist(Archive& archive) { archive(1, highs, 2, lows, 3, start); }
};

class Flag {
public:
    struct Spec {
        size_t field;
        Type type;
        size_t mark;
        std::vector<FlagCheck> checks;
        bool needs_next;
        std::string name;
        bool is_measured;
        bool is_angle;
    };
    static constexpr std::string_view quality_rule = "unchanged: a flag only grades the value";
    static FrameId state_id(const Spec& spec) { return {"flag", 1, fingerprint_of(spec.field, spec.checks.size())}; }

    struct State {
        Reading before{min_time, null_real};
        std::vector<FlatRun> runs;
        std::vector<SlidingSpread> spreads;  // Empty unless a check needs one.

        void persist(Archive& archive) { archive(1, before, 2, runs, 3, spreads); }
    };

    Flag(const Spec& spec, const OperatorContext& context)
        : spec_(spec), rejects_(context.rejects), keys_(context.keys) {}

    bool settle(State& state, std::span<HeldRow> rows, bool is_final, SensorId sensor) const {
        HeldRow& row = rows.front();
        if (!counts(row)) return true;
        const Reading reading{row.time, value_of(row)};
        const auto next = std::ranges::find_if(rows.subspan(1), [&](const HeldRow& later) { return counts(later); });
        const bool waits = spec_.needs_next && !is_null(reading.value) && !is_null(state.before.value);
        if (waits && next == rows.end() && !is_final && rows.size() <= limits::repair_rows) return false;
        state.runs.resize(spec_.checks.size());
        int64_t& mark = row.cells[spec_.mark].plain.integer;
        Grade grade = mark >= 1 && mark <= 4 ? static_cast<Grade>(mark) : Grade::missing;
        if (!is_null(reading.value)) {
            const auto [own, cause] = judge(state, row, next != rows.end() ? value_of(*next) : null_real);
            grade = worse_of(grade, own);
            blame(row, cause, sensor);
        }
        mark = static_cast<int64_t>(grade);
        state.before = reading;
        return true;
    }

private:
    // The worst grade, and the first check that gave it, if it is suspect or fail.
    std::pair<Grade, Cause> judge(State& state, const HeldRow& row, double next) const {
        Grade worst = Grade::missing;
        Cause cause = Cause::none;
        for (size_t i = 0; i < spec_.checks.size(); ++i) {
            const Grade before = worst;
            worst = worse_of(worst, spec_.checks[i].grade(figure(state, i, row, next), row));
            if (worst != before && (worst == Grade::suspect || worst == Grade::fail)) cause = spec_.checks[i].cause();
        }
        return {worst, cause};
    }

    void blame(HeldRow& row, Cause cause, SensorId sensor) const {
        Cause& its = row.cells[spec_.field].measurement.cause;
        if (cause == Cause::none || !spec_.is_measured || its != Cause::none) return;
        its = cause;
        rejects_.count({keys_->key(sensor), spec_.name, Cause::none, cause});
    }

    // A row that is not wanted, or has no such field, is nobody's neighbour.
    [[nodiscard]] bool counts(const HeldRow& row) const {
        return row.state != RowState::unwanted &&
               (spec_.type != Type::real || !is_absent(row.cells[spec_.field].measurement.value));
    }

    [[nodiscard]] double value_of(const HeldRow& row) const {
        const Cell& cell = row.cells[spec_.field];
        if (row.state != RowState::kept) return null_real;
        if (spec_.type == Type::real) return cell.measurement.value;
        return is_null(cell.plain.integer) ? null_real : static_cast<double>(cell.plain.integer);
    }

    // Null while the window has too few readings to tell.
    double variation(State& state, size_t number, Reading reading) const {
        const FlagCheck& check = spec_.checks[number];
        state.spreads.resize(spec_.checks.size());
        SlidingSpread& spread = state.spreads[number];
        if (spec_.is_angle && !is_null(spread.last()))
            reading.value = spread.last() + turn_between(spread.last(), reading.value);
        spread.add(reading.time, reading.value, check.window);
        const SlidingSpread::Summary all = spread.summary();
        const bool has_enough = check.least_readings > 0 ? all.count >= check.least_readings
                                                         : 2 * (reading.time - spread.first_time()) >= check.window;
        if (!has_enough || all.count < 2) return null_real;
        return check.has_other_method ? all.highest - all.lowest : all.deviation();
    }

    double figure(State& state, size_t number, const HeldRow& row, double next) const {
        const FlagCheck& check = spec_.checks[number];
        Reading reading{row.time, value_of(row)};
        if (check.kind == FlagCheck::Kind::range) return reading.value;
        if (check.kind == FlagCheck::Kind::climatology) return check.is_in_season(row.time) ? reading.value : null_real;
        if (check.kind == FlagCheck::Kind::attenuated) return variation(state, number, reading);
        double before = state.before.value;
        if (spec_.is_angle) {
            // A flat run goes on from its last reading, through any number of turns.
            if (const std::vector<Reading>& run = state.runs[number].highs; !run.empty())
                reading.value = run.back().value + turn_between(run.back().value, reading.value);
            before = reading.value + turn_between(reading.value, before);
            next = before + turn_between(before, next);
        }
        const double rise = reading.value - before;
        if (check.kind == FlagCheck::Kind::flat) return state.runs[number].extend(reading, check.flat_within(row));
        if (check.kind == FlagCheck::Kind::rate && is_null(rise)) return 0;
        if (check.kind == FlagCheck::Kind::rate)
            return reading.time > state.before.time ? std::abs(rise) / to_seconds(reading.time - state.before.time)
                                                    : null_real;
        const double fall = reading.value - next;
        if (!check.has_other_method || is_null(rise + fall))
            return std::abs(reading.value - std::midpoint(before, next));
        return (rise > 0) == (fall > 0) ? std::min(std::abs(rise), std::abs(fall)) : 0;
    }

    const Spec& spec_;
    RowRejects& rejects_;
    std::shared_ptr<KeyTable> keys_;
};

}  // namespace

Status add_flag(Plan& plan, const std::vector<MethodRequest>& requests) {
    const NamedColumn& column = requests.front().columns.front();
    const Field field = plan.output.schema.fields[column.column.index];
    Flag::Spec spec{
        column.column.index, field.type, 0, {}, false, field.name, field.measured, field.kind == SignalKind::angle};
    for (const MethodRequest& request : requests) {
        DECANT_LET(check, FlagCheck::of(request));
        spec.checks.push_back(check);
        spec.needs_next = spec.needs_next || check.kind == FlagCheck::Kind::spike;
    }
    add_reorder(plan, Ordering::within_sensor);
    DECANT_LET(mark,
               add_mark(plan, field.name + "_flag", Type::integer, static_cast<int64_t>(Grade::missing), column.span));
    spec.mark = mark;
    add_lookahead<Flag>(plan, "flag",
                        fmt::format("{} USING {} (delay: {})", column.name,
                                    join(collect(requests, &MethodRequest::text)), spec.needs_next ? "1 row" : "none"),
                        spec, spec.needs_next);
    return Ok{};
}

}  // namespace decant
