// SMOOTH with a method of repair. A good reading passes as it is, a doubtful one gets a wider bar, and a faulty one is
// filled from those around it, or blanked.
#include <fmt/format.h>
#include <ranges>

#include "cleaning/repair/judge.h"
#include "cleaning/repair/lookahead.h"
#include "cleaning/repair/marks.h"
#include "cleaning/repair/stand_ins.h"
#include "engine/ops/ops.h"

namespace decant {
namespace {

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

    using State = std::vector<CaseFile>;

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
    [[nodiscard]] bool has_seen_enough(const CaseFile& file, std::span<const HeldRow> rows, bool is_missing) const {
        const Horizon& reach = method_.ahead;
        const Duration max_gap = method_.max_gap.value_or(0);
        const Tracker& tracker = file.history.tracker;
        if (is_missing && max_gap > 0 && tracker.readings() > 0 && readings_.size() < reach.rows &&
            (readings_.empty() ? rows.back().time : readings_.front().time) - tracker.last().time <= max_gap)
            return rows.size() > limits::repair_rows;
        return rows.size() > reach.rows || (reach.time > 0 && rows.back().time - rows.front().time >= reach.time);
    }

    // Directions are unwound, so that north is no step. A number that is no direction stays as wild as it is.
    void gather(const CaseFile& file, const Target& target, std::span<const HeldRow> rows) {
        readings_.clear();
        const Tracker& tracker = file.history.tracker;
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

    Cause carry_out(CaseFile& file, size_t number, std::span<HeldRow> rows, SensorId sensor) {
        const Target& target = spec_.targets[number];
        const Hearing& hearing = hearings_[number];
        HeldRow& row = rows.front();
        Cell& cell = row.cells[target.field];
        file.history.tracker.keep_time(row.moment());
        const auto is_marked_good = [&] { return target.good.contains(keys_->key(sensor), row.time); };
        if (is_null(cell.measurement.value)) {
            const bool is_filled =
                may_fill(target) && !is_marked_good() && replace(file, target, row, hearing, null_real);
            return is_filled ? Cause::filled : Cause::none;
        }
        gather(file, target, rows);
        const Reading reading = readings_.front();
        watch_for_shift(file, target, hearing, sensor);
        const Ruling ruling = Judge(method_, target.kind).rule(file, hearing, readings_);
        if (ruling.cause != Cause::none && is_marked_good()) {
            if (!ruling.is_faulty() && ruling.is_on_path) learn(file, target, reading, cell, auditors_[number]);
            return Cause::none;
        }
        if (ruling.is_faulty()) {
            file.since_outlier = 0;
            if (ruling.cause != Cause::spike || !replace(file, target, row, hearing, reading.value))
                cell.measurement.value = null_real;
            return ruling.cause;
        }
        const Guess other = ruling.cause == Cause::doubtful ? alternative_to(file, reading, hearing, level_) : Guess{};
        if (ruling.is_on_path) learn(file, target, reading, cell, auditors_[number]);
        if (ruling.cause == Cause::none)
            file.last_sure = reading.value;
        else
            doubt(cell.measurement, cell.measurement.value + (other.value - reading.value), other.variance, level_);
        return ruling.cause;
    }

    // `wrong` is the reading, or null. Returns false if there is no good estimate.
    bool replace(CaseFile& file, const Target& target, HeldRow& row, const Hearing& hearing, double wrong) const {
        file.filled_run = std::min(file.filled_run, longest_fill) + 1;
        const auto stand_in =
            StandIns(method_, target.kind, level_).at(file, {row.moment(), wrong}, hearing, readings_);
        if (!stand_in) return false;
        Cell& cell = row.cells[target.field];
        const double as_sent = std::exchange(cell.measurement, *stand_in).value;
        cell.measurement.weight = row.timing.weight;
        if (!is_null(wrong) && method_.finds_lasting_faults) cell.measurement.mended = as_sent;
        cell.colour = white;
        row.cells[target.mark].plain.integer = 1;
        return true;
    }

    void learn(CaseFile& file, const Target& target, Reading reading, Cell& cell, FillErrors::Auditor auditor) const {
        Measurement& measurement = cell.measurement;
        Colour& colour = cell.colour;
        SignalHistory& history = file.history;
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
        file.accuracy = measurement.accuracy;
        file.filled_run = 0;
        if (target.noise_is_learned) relearn_noise(file, reading, measurement, colour);
        Measurement unwound = measurement;
        unwound.value = reading.value;
        file.past_fills.observe(reading.time, unwound, colour.neighbour_correlation(), auditor);
        file.slow_variance =
            measurement.lasting + (colour.is_white() || colour.overlap() < 1 ? 0 : measurement.variance);
    }

    // Many outliers pass for loud noise with the step that measures it, and hide its colour.
    void relearn_noise(CaseFile& file, Reading reading, Measurement& measurement, Colour& colour) const {
        file.noise.learn(reading.time, reading.value);
        if (file.since_outlier >= NoiseEstimate::memory) return;
        ++file.since_outlier;
        const double variance = file.noise.variance(spec_.factors);
        if (file.noise.is_young() && variance >= measurement.total_variance()) return;
        if (variance == unknown) return;
        colour = file.noise.colour();
        measurement.lasting = std::min(variance, file.noise.squared_rounding_bias() / (level_.z() * level_.z()));
        measurement.variance = variance - measurement.lasting;
    }

    // Steps are everyday events in most signals, so only one that leaves all that the sensor has shown is told.
    void watch_for_shift(CaseFile& file, const Target& target, const Hearing& hearing, SensorId sensor) {
        constexpr double sigmas = 8;
        constexpr uint32_t quiet_readings = 100;
        const Tracker& tracker = file.history.tracker;
        const Reading reading = readings_.front();
        file.since_shift = std::min(file.since_shift, quiet_readings) + 1;
        if (readings_.size() <= readings_to_confirm / 2 || tracker.readings() < 2 * readings_to_predict ||
            target.kind != SignalKind::level || hearing.bad_ahead > 0 || !hearing.next ||
            !file.habits.is_outside_range(reading.value) || file.habits.is_zero(reading.value))
            return;
        const Guess guess = tracker.expect(reading.time);
        const double step = reading.value - guess.value;
        const auto stays = [&](const Reading& later) {
            return std::abs(later.value - reading.value) < std::abs(step) / 2 &&
                   file.habits.is_outside_range(later.value);
        };
        if (guess.sigmas_to(reading.value) < sigmas ||
            4 * static_cast<size_t>(std::ranges::count_if(readings_, stays)) < 3 * readings_.size())
            return;
        if (std::exchange(file.since_shift, 0) <= quiet_readings) return;
        notices_.notice({HealthEvent::shifted, reading.time, std::string(keys_->key(sensor)), target.name,
                         fmt::format("from {:.6g} to {:.6g}", guess.value, reading.value)});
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
