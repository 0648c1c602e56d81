#include "engine/base/collect.h"
#include "engine/base/text.h"
#include "engine/exec/lanes.h"
#include "engine/exec/sensor_states.h"
#include "engine/ops/ops.h"
#include "engine/ops/twins.h"
#include "engine/quality/kernels.h"
#include "engine/quality/noise.h"
#include "engine/quality/quiet_noise.h"

namespace decant {
namespace {

struct MeasuredField {
    size_t field;
    std::string name;
    ErrorSpec errors;
    SignalKind kind;
};

// Gives one column its random errors, and audits them.
class ColumnMeasure {
public:
    ColumnMeasure(const MeasuredField& spec, const NoiseEstimate::Factors& factors, const OperatorContext& context)
        : spec_(spec),
          factors_(factors),
          level_(context.level),
          noises_(context),
          gaps_(context),
          quiet_(context),
          headings_(context),
          of_readings_(tally_in(context.audit, spec.name, AuditTest::reading)),
          of_means_(tally_in(context.audit, spec.name, AuditTest::mean)) {
        if (!spec.errors.twins) return;
        twins_.emplace(*spec.errors.twins, spec.kind == SignalKind::angle, context);
        of_twins_ = tally_in(context.audit, spec.name, AuditTest::twin);
        of_twin_means_ = tally_in(context.audit, spec.name, AuditTest::twin_mean);
    }

    void push(Batch& batch, WorkerPool* pool, LaneSplit* split) {
        const ErrorSpec& errors = spec_.errors;
        Column& column = batch.columns[spec_.field];
        const bool any_stated = !column.quality.basis.is_all(Basis::settled);
        if (any_stated) stated_ = column;
        set_accuracy(column, errors);
        column.quality.basis.fill(Basis::settled);
        column.quality.variance.fill(errors.noise * errors.noise);
        if (errors.correlation > 0) set_colour(batch, column);
        if (changes_are_real()) {
            if (errors.learn_noise) learn_quiet_noise(batch, column);
        } else if (errors.learn_noise || of_readings_ != nullptr) {
            // Declared noise is learned too, since the audit must know where the signal shows.
            learn_noise(batch, column, pool, split);
        }
        if (twins_) compare_twins(*twins_, batch, column);
        if (any_stated) restore_stated(column);
        for (Findings& lane : lanes_) {
            for (const Probe& probe : lane.probes) audit(probe, column);
            lane.probes.clear();
        }
    }

    void sweep(const Progress& progress) {
        noises_.sweep(progress);
        gaps_.sweep(progress);
        quiet_.sweep(progress);
        headings_.sweep(progress);
        if (twins_) twins_->sweep(progress);
    }

    void persist(Archive& archive) {
        archive.framed({"noise", 1, fingerprint_of(spec_.field)}, [&] {
            archive(1, noises_, 2, gaps_);
            if (twins_) archive(3, *twins_);
            if (spec_.kind != SignalKind::level) archive(4, quiet_, 5, headings_);
        });
    }

private:
    struct Gaps {
        Time last = min_time;
        double skipped = 0;  // Readings that are missing between two that are not, on average.

        void persist(Archive& archive) { archive(1, last, 2, skipped); }
    };
    // Quality that not every reading needs, and that threads could not write side by side.
    struct RowNote {
        size_t row;
        Basis basis;
        double lasting;
        Colour colour;
    };
    // A reading or a mean, less what its neighbours predict for it.
    struct Probe {
        size_t row;
        size_t rung;
        double square;
    };
    struct Rows {
        std::span<const Time> times;
        std::span<const SensorId> sensors;
        std::span<const RowState> states;
        std::span<const double> values;
        std::span<double> variances;  // Empty if the noise is declared.
        uint32_t probe_mask;
    };
    struct Findings {
        std::vector<RowNote> notes;
        std::vector<Probe> probes;
    };

    static void set_accuracy(Column& column, const ErrorSpec& errors) {
        column.quality.accuracy.fill(errors.accuracy);
        if (errors.relative_accuracy == 0) return;
        const std::span<double> accuracy = column.quality.accuracy.spread(column.reals.size());
        for (size_t row = 0; row < accuracy.size(); ++row)
            if (!is_null(column.reals[row])) accuracy[row] += errors.relative_accuracy * std::abs(column.reals[row]);
    }

    [[nodiscard]] bool changes_are_real() const {
        return spec_.kind != SignalKind::level && spec_.kind != SignalKind::angle;
    }

    void learn_quiet_noise(const Batch& batch, Column& column) {
        const std::span<double> variances = column.quality.variance.spread(batch.size());
        for (size_t row = 0; row < batch.size(); ++row) {
            if (!batch.kept(row) || is_null(column.reals[row])) continue;
            QuietNoise& noise = quiet_.hear(batch.sensors[row]);
            noise.learn(column.reals[row]);
            // With no period, a sensor is taken to report only what is news.
            if (spec_.kind == SignalKind::counter)
                variances[row] = noise.rounding_variance();
            else if (batch.period_ns[row] > 0)
                variances[row] = noise.variance(factors_);
            if (noise.is_young() || variances[row] == unknown)
                column.quality.basis.set(row, batch.size(), Basis::young);
        }
    }

    // Each direction within half a turn of the one before it.
    std::span<const double> without_jumps(const Batch& batch, const Column& column) {
        turned_ = column.reals;
        for (size_t row = 0; row < batch.size(); ++row) {
            if (!batch.kept(row) || is_null(turned_[row])) continue;
            double& heading = headings_.hear(batch.sensors[row]);
            heading = turned_[row] += full_turn * std::round((heading - turned_[row]) / full_turn);
        }
        return turned_;
    }

    void learn_noise(const Batch& batch, Column& column, WorkerPool* pool, LaneSplit* split) {
        // A large fleet gives tests enough with few from each sensor.
        const uint32_t readings_between_probes = std::bit_ceil(std::clamp(noises_.id_bound(), 16U, 256U));
        const bool wants_tests = of_readings_ != nullptr && !of_readings_->has_enough();
        const Rows rows{
            batch.times,
            batch.sensors,
            batch.states,
            spec_.kind == SignalKind::angle ? without_jumps(batch, column) : std::span<const double>(column.reals),
            spec_.errors.learn_noise ? column.quality.variance.spread(batch.size()) : std::span<double>(),
            wants_tests ? 0 : readings_between_probes - 1};
        const bool is_shared = pool != nullptr && batch.size() >= 8 * pool->least_rows();
        lanes_.resize(is_shared ? split->lanes() : 1);
        if (is_shared) {
            noises_.make_room();
            split->split(batch);
            pool->run(split->lanes(), [&](size_t lane) {
                for (const auto [begin, end] : split->runs_of(lane)) learn_rows(rows, begin, end, lanes_[lane]);
            });
        } else {
            learn_rows(rows, 0, batch.size(), lanes_.front());
        }
        for (Findings& lane : lanes_) {
            for (auto& [row, basis, lasting, colour] : lane.notes) {
                column.quality.basis.set(row, batch.size(), basis);
                if (!colour.is_white()) column.quality.colour.spread(batch.size())[row] = std::move(colour);
                if (lasting == 0) continue;
                column.quality.lasting.set(row, batch.size(), lasting);
                rows.variances[row] -= lasting;
            }
            lane.notes.clear();
        }
    }

    // `rows` is a copy, so that it need not be loaded again after every call.
    void learn_rows(Rows rows, size_t begin, size_t end, Findings& found) {
        for (size_t row = begin; row < end; ++row) {
            if (rows.states[row] != RowState::kept || is_null(rows.values[row])) continue;
            NoiseEstimate& noise = noises_.hear(rows.sensors[row]);
            if (((noise.steps() + 1) & rows.probe_mask) == 0 && of_readings_ != nullptr) [[unlikely]]
                learn_and_probe(noise, rows.times[row], rows.values[row], row, found.probes);
            else
                noise.learn(rows.times[row], rows.values[row]);
            if (rows.variances.empty()) continue;
            rows.variances[row] = noise.variance(factors_);
            const double bias = noise.squared_rounding_bias();
            if (noise.basis() != Basis::settled || bias > 0 || !noise.colour().is_white())
                found.notes.push_back(
                    {row, noise.basis(), std::min(level_.variance(1) * bias, rows.variances[row]), noise.colour()});
        }
    }

    [[gnu::noinline]] void learn_and_probe(NoiseEstimate& noise, Time time, double value, size_t row,
                                           std::vector<Probe>& probes) const {
        constexpr size_t highest_rung = 4;
        constexpr size_t lowest_rung_of_means = 2;
        const size_t quiet = noise.quiet_rungs();
        const bool is_young = noise.is_young();
        // Where the signal shows, a miss says nothing of the noise. Learned noise takes in all that shows on rung 0.
        noise.learn(time, value, [&](size_t rung, double square) {
            const bool is_fair = rung == 0
                                     ? quiet > 0 || spec_.errors.learn_noise
                                     : rung >= lowest_rung_of_means && rung + 1 == std::min(quiet, highest_rung + 1);
            if (is_fair && !is_young) probes.push_back({row, rung, square});
        });
    }

    void audit(const Probe& probe, const Column& column) const {
        const Measurement measurement = column.measurement(probe.row);
        if (measurement.variance == unknown) return;
        // Rounding is the only error that may last and still shows between neighbours.
        const double expected = (measurement.variance * rung_gain(probe.rung, column.quality.colour[probe.row])) +
                                (measurement.lasting * static_cast<double>(1U << probe.rung));
        const double rounding = 1e-12 * std::abs(measurement.value);
        (probe.rung == 0 ? of_readings_ : of_means_)
            ->record(std::sqrt(probe.square) <= level_.confidence(expected) + rounding);
    }

    void compare_twins(Twins& twins, const Batch& batch, Column& column) {
        for (size_t row = 0; row < batch.size(); ++row) {
            if (!batch.kept(row) || is_null(column.reals[row])) continue;
            const auto test = [&](const TwinErrors& errors) { audit(errors, column, row); };
            const Twins::Verdict verdict = twins.hear(batch.sensors[row], batch.times[row], column.reals[row], test);
            if (verdict.errors != nullptr && spec_.errors.learn_noise)
                take_verdict(verdict, changes_are_real() ? 0 : noises_[batch.sensors[row]].rounding_variance(), column,
                             row);
        }
    }

    void take_verdict(const Twins::Verdict& verdict, double rounding_variance, Column& column, size_t row) const {
        // Until then a slow error may pass for an offset, so the sensor's own estimate stands if it is wider.
        constexpr uint64_t pairs_to_trust = 500;
        const TwinErrors& errors = *verdict.errors;
        Measurement measurement = column.measurement(row);
        const Colour own = column.quality.colour[row];
        // Two that agree to their last digit may be one instrument that is published twice.
        const bool may_be_copy = errors.variance() <= 4 * rounding_variance;
        const bool is_trusted = verdict.is_fresh && errors.pairs() >= pairs_to_trust && !may_be_copy;
        const double least = is_trusted ? 0 : measurement.variance;
        const bool is_slower = errors.variance() * errors.colour().overlap() > least * own.overlap();
        if (measurement.variance == unknown && !is_trusted) return;
        measurement.variance = std::max(errors.variance(), least);
        // While the two disagree by more than that, the bar reaches over the twin's.
        const double bar = level_.confidence(measurement.total_variance());
        if (verdict.is_fresh && errors.disagreement() > bar)
            measurement.lasting = level_.variance(errors.disagreement() + bar);
        column.set(row, measurement, is_trusted || is_slower ? errors.colour() : own);
    }

    void audit(const TwinErrors& errors, const Column& column, size_t row) const {
        constexpr uint64_t pairs_to_settle = 100;
        constexpr uint64_t pairs_between_means = 16;
        if (of_twins_ == nullptr || errors.pairs() < pairs_to_settle) return;
        // A declared bar is that of one sensor, and a learned one is that of the difference.
        const bool is_learned = spec_.errors.learn_noise;
        const double variance = is_learned ? errors.variance() : 2 * column.quality.variance[row];
        of_twins_->record(std::abs(errors.difference()) <= level_.confidence(variance));
        if (errors.pairs() % pairs_between_means != 0) return;
        const double rows = TwinErrors::slow_readings;
        const double gain = window_gain(Kernel::box, rows, is_learned ? errors.colour() : column.quality.colour[row]);
        of_twin_means_->record(std::abs(errors.slow_difference()) <= level_.confidence(variance * gain / rows));
    }

    // Where readings are missing, those that are left are further apart, and so less alike.
    void set_colour(const Batch& batch, Column& column) {
        constexpr double memory = 64;
        constexpr double grades = 16;
        constexpr double most_skipped = 8;
        const double correlation = spec_.errors.correlation;
        for (size_t row = 0; row < batch.size(); ++row) {
            size_t grade = 0;
            if (batch.kept(row) && !is_null(column.reals[row]) && batch.period_ns[row] > 0) {
                Gaps& sensor = gaps_.hear(batch.sensors[row]);
                const Time last = std::exchange(sensor.last, batch.times[row]);
                const double periods =
                    last == min_time ? 1 : std::round(static_cast<double>(sensor.last - last) / batch.period_ns[row]);
                sensor.skipped += (std::clamp(periods - 1, 0.0, most_skipped) - sensor.skipped) / memory;
                grade = static_cast<size_t>(sensor.skipped * grades);
            }
            // The mean of correlation^gap, if readings go missing at random.
            const double skipped = static_cast<double>(grade) / grades;
            const auto [colour, is_new] = colours_.try_emplace(grade);
            if (is_new) colour->second = Colour::autoregressive(correlation / (1 + (skipped * (1 - correlation))));
            if (row == 0) column.quality.colour.fill(white);
            column.quality.colour.push(row, colour->second);
        }
    }

    // What the sender says of a reading beats what the stream says of them all.
    void restore_stated(Column& column) const {
        for (size_t row = 0; row < column.reals.size(); ++row) {
            const Measurement stated = stated_.measurement(row);
            Measurement measurement = states_confidence(stated.basis) ? stated : column.measurement(row);
            measurement.accuracy = states_accuracy(stated.basis) ? stated.accuracy : column.quality.accuracy[row];
            if (states_confidence(stated.basis)) measurement.basis = Basis::settled;
            const Colour& colour = stated_.quality.colour[row];
            // A sender that states a confidence and no overlap says that its noise is white, unless ours is declared.
            const bool is_open = colour.is_white() ? !states_confidence(stated.basis) || !spec_.errors.learn_noise
                                                   : colour == Colour::unstated();
            column.set(row, measurement, is_open ? Colour(column.quality.colour[row]) : colour);
        }
    }

    const MeasuredField& spec_;
    const NoiseEstimate::Factors& factors_;
    Level level_;
    SensorStates<NoiseEstimate> noises_;
    SensorStates<Gaps> gaps_;
    SensorStates<QuietNoise> quiet_;
    SensorStates<double> headings_;
    std::vector<double> turned_;
    std::optional<Twins> twins_;
    std::map<size_t, Colour> colours_;  // Declared colours, by grade of loss.
    Column stated_;
    std::vector<Findings> lanes_;
    AuditTally* of_readings_;
    AuditTally* of_means_;
    AuditTally* of_twins_ = nullptr;
    AuditTally* of_twin_means_ = nullptr;
};

class Measure final : public Operator {
public:
    struct Spec {
        std::vector<MeasuredField> fields;
        NoiseEstimate::Factors factors;
    };
    static constexpr std::string_view quality_rule =
        "accuracy as declared; confidence from the declared noise, or from what each sensor and its twins have shown "
        "so far";
    static FrameId state_id(const Spec& /*spec*/) { return {"measure", 1}; }

    Measure(const Spec& spec, const OperatorContext& context) {
        for (const MeasuredField& field : spec.fields) columns_.emplace_back(field, spec.factors, context);
    }

    void push(Batch& batch) override {
        for (ColumnMeasure& column : columns_) column.push(batch, pool_, split_.get());
        next().push(batch);
    }

    void advance(const Progress& progress) override {
        for (ColumnMeasure& column : columns_) column.sweep(progress);
        next().advance(progress);
    }

    void use_workers(WorkerPool& pool) override {
        pool_ = &pool;
        split_ = std::make_unique<LaneSplit>(pool);
    }

    void persist(Archive& archive) override {
        for (ColumnMeasure& column : columns_) column.persist(archive);
    }

private:
    std::deque<ColumnMeasure> columns_;
    WorkerPool* pool_ = nullptr;
    std::unique_ptr<LaneSplit> split_;
};

}  // namespace

void add_measure(Plan& plan, const std::vector<ErrorSpec>& errors) {
    Measure::Spec spec;
    std::vector<std::string> names;
    for (size_t i = 0; i < errors.size(); ++i) {
        const Field& field = plan.output.schema.fields[i];
        if (!field.measured) continue;
        const ErrorSpec& own = errors[i];
        spec.fields.push_back({i, field.name, own, field.kind});
        const std::string learned = own.twins ? " (noise from twins)" : " (noise learned)";
        names.push_back(field.name + (own.learn_noise ? learned : " (noise declared)"));
        if (own.learn_noise && spec.factors.empty()) spec.factors = NoiseEstimate::factors_for(plan.level);
        if (own.twins && own.learn_noise)
            plan.cross_all_keys_but(collect(*own.twins, [&](size_t key) { return plan.output.schema.keys[key]; }));
    }
    if (names.empty()) return;
    plan.add<Measure>("measure", join(names), std::move(spec), {.kind = Effect::Kind::measure, .errors = errors});
}

}  // namespace decant
