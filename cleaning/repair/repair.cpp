// SMOOTH with a method of repair: good readings pass as they are, and the others are filled from those around them.
#include <fmt/format.h>
#include <ranges>

#include "cleaning/repair/lookahead.h"
#include "cleaning/repair/marks.h"
#include "cleaning/repair/method.h"
#include "engine/ops/ops.h"
#include "engine/quality/fill_errors.h"
#include "engine/quality/noise.h"

namespace decant {
namespace {

// After so many outliers running, or such a share of them, it is the method that is wrong.
constexpr uint32_t longest_outlier_run = 12;
constexpr double highest_outlier_share = 0.4;
constexpr uint32_t longest_fill = 100;
constexpr double outlier_memory = 200;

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
        "a good reading keeps its quality; a repair has completeness 0, and the error that predictions of the good "
        "ones have had";
    static FrameId state_id(const Spec& spec) { return {"repair", 1, spec.fingerprint}; }

    struct Signal {
        SignalHistory history;
        NoiseEstimate noise;
        FillErrors past_fills;
        double accuracy = 0;
        double slow_variance = 0;  // The variance that good readings share, and so pass on to a repair.
        uint32_t outlier_run = 0;
        uint32_t filled_run = 0;
        uint32_t since_outlier = NoiseEstimate::memory;
        uint32_t since_shift = UINT32_MAX;
        uint32_t forced_good = 0;  // Readings that pass whatever they are.

        void persist(Archive& archive) {
            archive(1, history, 2, noise, 3, accuracy, 4, slow_variance, 5, outlier_run, 6, filled_run, 7,
                    since_outlier, 8, since_shift, 9, forced_good, 10, past_fills);
        }
    };
    using State = std::vector<Signal>;

    Repair(const Spec& spec, const OperatorContext& context)
        : spec_(spec),
          method_(*spec.method),
          level_(context.level),
          keys_(context.keys),
          notices_(context.rejects),
          decisions_(spec.targets.size()) {
        for (const Target& target : spec.targets)
            auditors_.push_back({tally_in(context.audit, target.name, AuditTest::fill), level_.z()});
    }

    bool settle(State& state, std::span<HeldRow> rows, bool is_final, SensorId sensor) {
        HeldRow& row = rows.front();
        if (row.state != RowState::kept) return true;
        state.resize(spec_.targets.size());
        const Horizon& reach = method_.ahead;
        is_final =
            is_final || rows.size() > reach.rows || (reach.time > 0 && rows.back().time - row.time >= reach.time);
        for (size_t i = 0; i < state.size(); ++i)
            if (!decide(state[i], spec_.targets[i].field, rows, is_final, decisions_[i])) return false;
        for (size_t i = 0; i < state.size(); ++i) {
            if (is_absent(row.cells[spec_.targets[i].field].measurement.value)) continue;
            state[i].history.tracker.keep_time(row.moment());
            if (decisions_[i].is_good)
                pass(state[i], spec_.targets[i], rows, sensor, auditors_[i]);
            else
                replace(state[i], spec_.targets[i], row, decisions_[i]);
        }
        return true;
    }

private:
    struct Decision {
        bool is_good = false;
        std::optional<Reading> next;  // The first good one after it.
        size_t bad_ahead = 0;
        bool may_be_step = false;
    };

    void gather(std::span<const HeldRow> rows, size_t field) {
        readings_.clear();
        for (const HeldRow& row : rows)
            if (const double value = row.cells[field].measurement.value; row.state == RowState::kept && !is_null(value))
                readings_.push_back({row.moment(), value});
    }

    bool decide(const Signal& signal, size_t field, std::span<const HeldRow> rows, bool is_final, Decision& decision) {
        const double value = rows.front().cells[field].measurement.value;
        decision = {};
        if (is_absent(value)) return true;
        // The readings are of no use before the last has come, unless the very first is plainly good.
        gather(rows, field);
        size_t first = 0;
        const bool is_plain = !readings_.empty() &&
                              (signal.forced_good > 0 || method_.is_plainly_good(signal.history, readings_.front()));
        if (!is_plain && !is_final) return false;
        if (!is_plain && !readings_.empty() && signal.outlier_run < longest_outlier_run)
            first = method_.first_good(signal.history, readings_);
        decision.is_good = first == 0 && !is_null(value);
        decision.bad_ahead = first;
        const double step =
            signal.history.tracker.readings() > 0 ? std::abs(value - signal.history.tracker.last().value) : 0;
        const auto is_near = [&](const Reading& reading) { return std::abs(reading.value - value) < step / 4; };
        decision.may_be_step = first > 0 && readings_.size() > 1 &&
                               2 * static_cast<size_t>(std::ranges::count_if(readings_, is_near)) > readings_.size();
        if (first < readings_.size()) decision.next = readings_[first];
        return true;
    }

    void pass(Signal& signal, const Target& target, std::span<HeldRow> rows, SensorId sensor,
              FillErrors::Auditor auditor) {
        Measurement& measurement = rows.front().cells[target.field].measurement;
        Colour& colour = rows.front().cells[target.field].colour;
        const Reading reading{rows.front().moment(), measurement.value};
        SignalHistory& history = signal.history;
        watch_for_shift(signal, target, rows, sensor);
        method_.accept(history, reading);
        history.tracker.learn(
            reading, target.noise_is_learned || !std::isfinite(measurement.variance) || measurement.completeness == 0
                         ? 0
                         : measurement.variance);
        history.outlier_share -= history.outlier_share / outlier_memory;
        history.recent.push_back(reading);
        const Horizon& back = method_.back;
        const auto is_old = [&] { return back.time > 0 && reading.time - history.recent.front().time > back.time; };
        while (!history.recent.empty() && (history.recent.size() > back.rows || is_old()))
            history.recent.erase(history.recent.begin());
        signal.accuracy = measurement.accuracy;
        signal.outlier_run = signal.filled_run = 0;
        signal.forced_good -= std::min(signal.forced_good, 1U);
        if (target.noise_is_learned) relearn_noise(signal, reading, measurement, colour);
        signal.past_fills.observe(reading.time, measurement, colour.neighbour_correlation(), auditor);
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

    void watch_for_shift(Signal& signal, const Target& target, std::span<const HeldRow> rows, SensorId sensor) {
        constexpr double sigmas = 8;
        constexpr uint32_t quiet_readings = 100;
        const Tracker& tracker = signal.history.tracker;
        signal.since_shift = std::min(signal.since_shift, quiet_readings) + 1;
        if (rows.size() <= readings_to_confirm / 2 || tracker.readings() < 2 * readings_to_predict) return;
        gather(rows, target.field);
        const Guess guess = tracker.expect(readings_.front().time);
        const double step = readings_.front().value - guess.value;
        const auto stays = [&](const Reading& later) {
            return std::abs(later.value - guess.value - step) < std::abs(step) / 2;
        };
        if (guess.sigmas_to(readings_.front().value) < sigmas ||
            4 * static_cast<size_t>(std::ranges::count_if(readings_, stays)) < 3 * readings_.size())
            return;
        if (std::exchange(signal.since_shift, 0) <= quiet_readings) return;
        notices_.notice({HealthEvent::shifted, rows.front().time, std::string(keys_->key(sensor)), target.name,
                         fmt::format("from {:.6g} to {:.6g}", guess.value, readings_.front().value)});
    }

    void replace(Signal& signal, const Target& target, HeldRow& row, const Decision& decision) const {
        Cell& cell = row.cells[target.field];
        const Reading bad{row.moment(), cell.measurement.value};
        SignalHistory& history = signal.history;
        if (!is_null(bad.value)) {
            history.outlier_share += (1 - history.outlier_share) / outlier_memory;
            ++signal.outlier_run;
            if (history.outlier_share > highest_outlier_share)
                signal.forced_good = 2 * static_cast<uint32_t>(outlier_memory);
            signal.since_outlier = 0;
        }
        signal.filled_run = std::min(signal.filled_run, longest_fill) + 1;
        if (is_null(bad.value) && signal.filled_run > longest_fill && !decision.next) return;
        const Guess guess = history.tracker.fill(bad.time, decision.next, level_);
        if (is_null(guess.value)) return;
        double value = method_.replacement(history, bad, decision.next, guess.value);
        if (!std::isfinite(value)) value = guess.value;
        const auto run = static_cast<double>(signal.filled_run + std::max<size_t>(decision.bad_ahead, 1) - 1);
        const double accuracy = history.tracker.readings() > 0 ? signal.accuracy : 0;
        // If most of the next readings side with this one, it may be right after all.
        const double modelled = level_.shifted(guess.variance + std::pow(value - guess.value, 2),
                                               decision.may_be_step ? bad.value - value : 0);
        const double variance =
            std::max(modelled, as_past_fills(signal, {bad.time, value}, decision.next) - signal.slow_variance);
        cell.measurement = repaired(value, accuracy, or_unknown(variance), (run - 1) / (run + 3), row.timing.weight);
        (signal.slow_variance == unknown ? cell.measurement.variance : cell.measurement.lasting) +=
            signal.slow_variance;
        cell.colour = white;
        row.cells[target.mark].plain.integer = 1;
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
        const double plain = is_between ? std::lerp(last.value, next->value, share) : last.value;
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
    std::vector<Decision> decisions_;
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
