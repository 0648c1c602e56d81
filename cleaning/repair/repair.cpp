// SMOOTH with a method of repair. A good reading passes as it is, a doubtful one gets a wider bar, and a faulty one is
// filled from those around it, or blanked.
#include <fmt/format.h>
#include <ranges>

#include "cleaning/repair/judge.h"
#include "cleaning/repair/lookahead.h"
#include "cleaning/repair/marks.h"
#include "engine/ops/ops.h"
#include "engine/quality/fill_errors.h"
#include "engine/quality/noise.h"

namespace decant {
namespace {

constexpr uint32_t longest_fill = 100;

class Repair {
public:
    struct Target : RepairedColumn {
        bool noise_is_learned;  // Its noise was learned from the raw readings, outliers and all.
    };
    struct Spec {
        std::vector<Target> targets;
        std::shared_ptr<const RepairMethod> method;
        NoiseEstimate::Factors factors;
        uint32_t fingerprint;
    };
    static constexpr std::string_view quality_rule =
        "a good reading keeps its quality; the bar of a doubtful one reaches the alternative; a repair has "
        "completeness 0, and the error that predictions of the good ones have had";
    static FrameId state_id(const Spec& spec) { return {"repair", 1, spec.fingerprint}; }

    struct Signal : CaseFile {
        NoiseEstimate noise;
        FillErrors past_fills;
        double accuracy = 0;
        double slow_variance = 0;      // The variance that good readings share, and so pass on to a repair.
        double last_sure = null_real;  // The last reading that was under no suspicion.
        uint32_t filled_run = 0;
        uint32_t since_outlier = NoiseEstimate::memory;
        uint32_t since_shift = UINT32_MAX;

        void persist(Archive& archive) {
            archive(1, history, 2, noise, 3, accuracy, 4, slow_variance, 5, outlier_run, 6, filled_run, 7,
                    since_outlier, 8, since_shift, 9, forced_good, 10, past_fills, 11, habits, 12, last, 13, run_left,
                    14, run_cause, 15, last_sure);
        }
    };
    using State = std::vector<Signal>;

    Repair(const Spec& spec, const OperatorContext& context)
        : spec_(spec),
          method_(*spec.method),
          level_(context.level),
          keys_(context.keys),
          notices_(context.rejects),
          hearings_(spec.targets.size()) {
        for (const Target& target : spec.targets)
            auditors_.push_back({tally_in(context.audit, target.name, AuditTest::fill), level_.z()});
    }

    bool settle(State& state, std::span<HeldRow> rows, bool is_final, SensorId sensor) {
        HeldRow& row = rows.front();
        if (row.state != RowState::kept) return true;
        state.resize(spec_.targets.size());
        for (size_t i = 0; i < state.size(); ++i) {
            const Target& target = spec_.targets[i];
            const double value = row.cells[target.field].measurement.value;
            if (is_absent(value) || (is_null(value) && !may_fill(target))) continue;
            gather(state[i], target, rows);
            const auto hearing = Judge(method_, target.kind)
                                     .hear(state[i], readings_, is_null(value),
                                           is_final || has_seen_enough(state[i], rows, is_null(value)));
            if (!hearing) return false;
            hearings_[i] = *hearing;
        }
        for (size_t i = 0; i < state.size(); ++i) {
            Measurement& measurement = row.cells[spec_.targets[i].field].measurement;
            if (is_absent(measurement.value)) continue;
            const Cause before = measurement.cause;
            measurement.cause = graver(before, carry_out(state[i], i, rows, sensor));
            if (measurement.cause != before)
                notices_.count({keys_->key(sensor), spec_.targets[i].name, before, measurement.cause});
        }
        return true;
    }

private:
    static bool may_fill(const Target& target) {
        return target.kind != SignalKind::pulses && target.kind != SignalKind::steps;
    }

    // A null waits for the end of its gap, as long as the gap may still be filled.
    [[nodiscard]] bool has_seen_enough(const Signal& signal, std::span<const HeldRow> rows, bool is_missing) const {
        const Horizon& reach = method_.ahead;
        const Duration max_gap = method_.max_gap.value_or(0);
        const Tracker& tracker = signal.history.tracker;
        if (is_missing && max_gap > 0 && tracker.readings() > 0 && readings_.size() < reach.rows &&
            (readings_.empty() ? rows.back().time : readings_.front().time) - tracker.last().time <= max_gap)
            return rows.size() > limits::repair_rows;
        return rows.size() > reach.rows || (reach.time > 0 && rows.back().time - rows.front().time >= reach.time);
    }

    // Directions are unwound, so that north is no step. A number that is no direction stays as wild as it is.
    void gather(const Signal& signal, const Target& target, std::span<const HeldRow> rows) {
        readings_.clear();
        const Tracker& tracker = signal.history.tracker;
        for (const HeldRow& row : rows) {
            double value = row.cells[target.field].measurement.value;
            if (row.state != RowState::kept || is_null(value)) continue;
            if (target.kind == SignalKind::angle && std::abs(value) <= 2 * full_turn) {
                const double first = readings_.empty() ? value : readings_.front().value;
                const double near = tracker.readings() > 0 ? tracker.last().value : first;
                value += full_turn * std::round((near - value) / full_turn);
            }
            readings_.push_back({row.moment(), value});
        }
    }

    Cause carry_out(Signal& signal, size_t number, std::span<HeldRow> rows, SensorId sensor) {
        const Target& target = spec_.targets[number];
        const Hearing& hearing = hearings_[number];
        HeldRow& row = rows.front();
        Cell& cell = row.cells[target.field];
        signal.history.tracker.keep_time(row.moment());
        if (is_null(cell.measurement.value)) {
            const bool is_filled = may_fill(target) && replace(signal, target, row, hearing, null_real);
            return is_filled ? Cause::filled : Cause::none;
        }
        gather(signal, target, rows);
        const Reading reading = readings_.front();
        watch_for_shift(signal, target, hearing, sensor);
        const Ruling ruling = Judge(method_, target.kind).rule(signal, hearing, readings_);
        if (ruling.is_faulty()) {
            signal.since_outlier = 0;
            if (ruling.cause != Cause::spike || !replace(signal, target, row, hearing, reading.value))
                cell.measurement.value = null_real;
            return ruling.cause;
        }
        const Guess other = ruling.cause == Cause::doubtful ? alternative_to(signal, reading, hearing) : Guess{};
        if (ruling.is_on_path) learn(signal, target, reading, cell, auditors_[number]);
        if (ruling.cause == Cause::none)
            signal.last_sure = reading.value;
        else
            doubt(cell.measurement, cell.measurement.value + (other.value - reading.value), other.variance, level_);
        return ruling.cause;
    }

    // Where the truth is, if a doubtful reading is wrong.
    [[nodiscard]] Guess alternative_to(const Signal& signal, Reading reading, const Hearing& hearing) const {
        const Tracker& tracker = signal.history.tracker;
        if (hearing.bad_ahead > 0) {
            const Guess guess = tracker.fill(reading.time, hearing.next, level_);
            return {guess.value,
                    std::max(guess.variance, as_past_fills(signal, {reading.time, guess.value}, hearing.next))};
        }
        if (hearing.is_fleeting) return tracker.expect(reading.time);
        // A signal that has stepped far away may be anywhere in its usual range.
        if (hearing.habit == Habits::Verdict::far) return {signal.last_sure, level_.variance(signal.habits.span() / 2)};
        return {reading.value, as_past_fills(signal, reading, std::nullopt)};
    }

    void learn(Signal& signal, const Target& target, Reading reading, Cell& cell, FillErrors::Auditor auditor) const {
        Measurement& measurement = cell.measurement;
        Colour& colour = cell.colour;
        SignalHistory& history = signal.history;
        method_.accept(history, reading);
        history.tracker.learn(
            reading, target.noise_is_learned || !std::isfinite(measurement.variance) || measurement.completeness == 0
                         ? 0
                         : measurement.variance);
        history.recent.push_back(reading);
        const Horizon& back = method_.back;
        const auto is_old = [&] { return back.time > 0 && reading.time - history.recent.front().time > back.time; };
        while (!history.recent.empty() && (history.recent.size() > back.rows || is_old()))
            history.recent.erase(history.recent.begin());
        signal.accuracy = measurement.accuracy;
        signal.filled_run = 0;
        if (target.noise_is_learned) relearn_noise(signal, reading, measurement, colour);
        Measurement unwound = measurement;
        unwound.value = reading.value;
        signal.past_fills.observe(reading.time, unwound, colour.neighbour_correlation(), auditor);
        signal.slow_variance =
            measurement.lasting + (colour.is_white() || colour.overlap() < 1 ? 0 : measurement.variance);
    }

    // Many outliers pass for loud noise with the step that measures it, and hide its colour.
    void relearn_noise(Signal& signal, Reading reading, Measurement& measurement, Colour& colour) const {
        signal.noise.learn(reading.time, reading.value);
        if (signal.since_outlier >= NoiseEstimate::memory) return;
        ++signal.since_outlier;
        const double variance = signal.noise.variance(spec_.factors);
        if (signal.noise.is_young() && variance >= measurement.total_variance()) return;
        if (variance == unknown) return;
        colour = signal.noise.colour();
        measurement.lasting = std::min(variance, signal.noise.squared_rounding_bias() / (level_.z() * level_.z()));
        measurement.variance = variance - measurement.lasting;
    }

    // Steps are everyday events in most signals, so only one that leaves all that the sensor has shown is told.
    void watch_for_shift(Signal& signal, const Target& target, const Hearing& hearing, SensorId sensor) {
        constexpr double sigmas = 8;
        constexpr uint32_t quiet_readings = 100;
        const Tracker& tracker = signal.history.tracker;
        const Reading reading = readings_.front();
        signal.since_shift = std::min(signal.since_shift, quiet_readings) + 1;
        if (readings_.size() <= readings_to_confirm / 2 || tracker.readings() < 2 * readings_to_predict ||
            target.kind != SignalKind::level || hearing.bad_ahead > 0 || !hearing.next ||
            !signal.habits.is_outside_range(reading.value) || signal.habits.is_zero(reading.value))
            return;
        const Guess guess = tracker.expect(reading.time);
        const double step = reading.value - guess.value;
        const auto stays = [&](const Reading& later) {
            return std::abs(later.value - reading.value) < std::abs(step) / 2;
        };
        if (guess.sigmas_to(reading.value) < sigmas ||
            4 * static_cast<size_t>(std::ranges::count_if(readings_, stays)) < 3 * readings_.size())
            return;
        if (std::exchange(signal.since_shift, 0) <= quiet_readings) return;
        notices_.notice({HealthEvent::shifted, reading.time, std::string(keys_->key(sensor)), target.name,
                         fmt::format("from {:.6g} to {:.6g}", guess.value, reading.value)});
    }

    [[nodiscard]] bool is_short_gap(const Signal& signal, const Target& target, std::optional<Reading> next) const {
        const Tracker& tracker = signal.history.tracker;
        // Nothing tells when in the gap a counter started again.
        if (target.kind == SignalKind::counter && (!next || next->value < tracker.last().value)) return false;
        if (!method_.max_gap) return signal.filled_run <= longest_fill || next;
        if (!next || tracker.readings() == 0) return false;
        if (*method_.max_gap > 0) return next->time - tracker.last().time <= *method_.max_gap;
        return std::round(tracker.steps(tracker.last().time, next->time)) <=
               static_cast<double>(method_.ahead.rows + 1);
    }

    // `wrong` is the reading, or null. Returns false if there is no good estimate.
    bool replace(Signal& signal, const Target& target, HeldRow& row, const Hearing& hearing, double wrong) const {
        Cell& cell = row.cells[target.field];
        const Reading bad{row.moment(), wrong};
        const SignalHistory& history = signal.history;
        signal.filled_run = std::min(signal.filled_run, longest_fill) + 1;
        if (is_null(wrong) && !is_short_gap(signal, target, hearing.next)) return false;
        const Guess guess = history.tracker.fill(bad.time, hearing.next, level_);
        if (is_null(guess.value)) return false;
        double value = method_.replacement(history, bad, hearing.next, guess.value);
        if (!std::isfinite(value)) value = guess.value;
        if (target.kind == SignalKind::counter && hearing.next && history.tracker.readings() > 0)
            value = on_line(history.tracker.last(), *hearing.next, bad.time);
        const auto run = static_cast<double>(signal.filled_run + std::max<size_t>(hearing.bad_ahead, 1) - 1);
        const double accuracy = history.tracker.readings() > 0 ? signal.accuracy : 0;
        const double modelled = level_.shifted(guess.variance + std::pow(value - guess.value, 2),
                                               may_be_step(history.tracker, wrong) ? wrong - value : 0);
        const double variance =
            std::max(modelled, as_past_fills(signal, {bad.time, value}, hearing.next) - signal.slow_variance);
        if (target.kind == SignalKind::angle) value = normal_angle(value);
        cell.measurement = repaired(value, accuracy, or_unknown(variance), (run - 1) / (run + 3), row.timing.weight);
        (signal.slow_variance == unknown ? cell.measurement.variance : cell.measurement.lasting) +=
            signal.slow_variance;
        cell.colour = white;
        row.cells[target.mark].plain.integer = 1;
        return true;
    }

    // If most of the next readings side with an outlier, it may be right after all.
    [[nodiscard]] bool may_be_step(const Tracker& tracker, double outlier) const {
        if (is_null(outlier) || tracker.readings() == 0 || readings_.size() < 2) return false;
        const double step = std::abs(outlier - tracker.last().value);
        const auto is_near = [&](const Reading& reading) { return std::abs(reading.value - outlier) < step / 4; };
        return 2 * static_cast<size_t>(std::ranges::count_if(readings_, is_near)) > readings_.size();
    }

    static double on_line(Reading from, Reading to, Time time) {
        if (to.time <= from.time) return from.value;
        return std::lerp(from.value, to.value,
                         static_cast<double>(time - from.time) / static_cast<double>(to.time - from.time));
    }

    // The variance that a plain fill of this gap has had on the sensor's good readings, and room for the way to it.
    static double as_past_fills(const Signal& signal, Reading fill, std::optional<Reading> next) {
        const Tracker& tracker = signal.history.tracker;
        if (tracker.readings() == 0) return 0;
        const Reading last = tracker.last();
        const bool is_between = next && next->time > last.time;
        const double share =
            is_between ? static_cast<double>(fill.time - last.time) / static_cast<double>(next->time - last.time) : 0;
        const FillErrors::Miss miss = is_between
                                          ? signal.past_fills.of_line(next->time - last.time, next->value - last.value)
                                          : signal.past_fills.of_hold(to_seconds(fill.time - last.time));
        const double plain = is_between ? on_line(last, *next, fill.time) : last.value;
        // Near an end of the gap a line is safer, but a burst can come anywhere.
        const double nearness = is_between ? 4 * share * (1 - share) : 1;
        const double least = miss.least * std::sqrt(nearness);
        return std::max(miss.of_signal * nearness, least > 0 ? least + squared(fill.value - plain) : 0);
    }

    const Spec& spec_;
    const RepairMethod& method_;
    Level level_;
    std::shared_ptr<KeyTable> keys_;
    RowRejects& notices_;
    std::vector<Hearing> hearings_;
    std::vector<FillErrors::Auditor> auditors_;
    std::vector<Reading> readings_;
};

// True if the field is a stream's own, whose noise this plan learns.
bool is_noise_learned(const Plan& plan, size_t field) {
    for (const Stage& stage : plan.stages | std::views::reverse) {
        const Effect& effect = stage.effect;
        if (effect.kind == Effect::Kind::measure)
            return field < effect.errors.size() && effect.errors[field].learn_noise && !effect.errors[field].twins;
        if (effect.kind == Effect::Kind::compute) {
            const auto lineage = effect.lineages.find(field);
            if (lineage == effect.lineages.end()) continue;
            const auto& [kind, terms] = lineage->second;
            if (kind != Lineage::Kind::linear || terms.size() != 1 || terms.begin()->second != 1) return false;
            field = terms.begin()->first;
        } else if (effect.kind != Effect::Kind::order && effect.kind != Effect::Kind::select &&
                   stage.state_id.name != "flag") {
            return false;
        }
    }
    return false;
}

}  // namespace

Status add_repair(Plan& plan, const MethodRequest& request, const std::shared_ptr<const RepairMethod>& method) {
    add_reorder(plan, Ordering::within_sensor);
    DECANT_LET(columns, add_marks(plan, request));
    Repair::Spec spec{{}, method, NoiseEstimate::factors_for(plan.level), request.fingerprint()};
    for (const RepairedColumn& column : columns) {
        spec.targets.push_back({column, is_noise_learned(plan, column.field)});
        plan.output.schema.fields[column.field].biased = true;
    }
    const Horizon& ahead = method->ahead;
    const std::string delay = ahead.time > 0 ? duration_text(ahead.time) : fmt::format("{} rows", ahead.rows);
    add_lookahead<Repair>(plan, "repair", fmt::format("{} (delay: up to {})", text_of(request), delay), spec);
    return Ok{};
}

}  // namespace decant
