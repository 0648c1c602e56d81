#include "engine/base/text.h"
#include "engine/exec/lanes.h"
#include "engine/exec/sensor_states.h"
#include "engine/ops/ops.h"
#include "engine/quality/noise.h"

namespace decant {
namespace {

class Measure final : public Operator {
public:
    struct Spec {
        std::vector<std::pair<size_t, ErrorSpec>> fields;
        NoiseEstimate::Factors factors;
    };
    static constexpr std::string_view quality_rule =
        "accuracy as declared; confidence from the declared noise, or from what each sensor has shown so far";
    static FrameId state_id(const Spec& /*spec*/) { return {"measure", 1}; }

    Measure(const Spec& spec, const OperatorContext& context)
        : spec_(spec),
          level_(context.level),
          noises_(spec.fields.size(), SensorStates<NoiseEstimate>(context)),
          gaps_(spec.fields.size(), SensorStates<Gaps>(context)) {}

    void push(Batch& batch) override {
        for (size_t i = 0; i < spec_.fields.size(); ++i) {
            const auto& [field, errors] = spec_.fields[i];
            Column& column = batch.columns[field];
            const bool any_stated = !column.quality.basis.is_all(Basis::settled);
            if (any_stated) stated_ = column;
            set_accuracy(column, errors);
            column.quality.basis.fill(Basis::settled);
            column.quality.variance.fill(errors.noise * errors.noise);
            if (errors.learn_noise) learn_noise(batch, column, noises_[i]);
            if (errors.correlation > 0) set_colour(batch, column, errors.correlation, gaps_[i]);
            if (any_stated) restore_stated(column);
        }
        next().push(batch);
    }

    void advance(const Progress& progress) override {
        for (auto& states : noises_) states.sweep(progress);
        for (auto& states : gaps_) states.sweep(progress);
        next().advance(progress);
    }

    void use_workers(WorkerPool& pool) override {
        pool_ = &pool;
        split_ = std::make_unique<LaneSplit>(pool);
    }

    void persist(Archive& archive) override {
        for (size_t i = 0; i < noises_.size(); ++i)
            archive.framed({"noise", 1, fingerprint_of(spec_.fields[i].first)},
                           [&] { archive(1, noises_[i], 2, gaps_[i]); });
    }

private:
    struct Gaps {
        Time last = min_time;
        double skipped = 0;  // Readings that are missing between two that are not, on average.

        void persist(Archive& archive) { archive(1, last, 2, skipped); }
    };

    static void set_accuracy(Column& column, const ErrorSpec& errors) {
        column.quality.accuracy.fill(errors.accuracy);
        if (errors.relative_accuracy == 0) return;
        const std::span<double> accuracy = column.quality.accuracy.spread(column.reals.size());
        for (size_t row = 0; row < accuracy.size(); ++row)
            if (!is_null(column.reals[row])) accuracy[row] += errors.relative_accuracy * std::abs(column.reals[row]);
    }

    // Quality that few readings need, and that threads could not write side by side.
    struct RowNote {
        size_t row;
        bool is_young;
        double lasting;
    };

    void learn_noise(const Batch& batch, Column& column, SensorStates<NoiseEstimate>& sensors) {
        Quality& quality = column.quality;
        const std::span<double> variance = quality.variance.spread(batch.size());
        const auto learn = [&](size_t begin, size_t end, std::vector<RowNote>& notes) {
            for (size_t row = begin; row < end; ++row) {
                if (!batch.kept(row) || is_null(column.reals[row])) continue;
                NoiseEstimate& noise = sensors.hear(batch.sensors[row]);
                noise.learn(batch.times[row], column.reals[row]);
                variance[row] = noise.variance(spec_.factors);
                const double bias = noise.squared_rounding_bias();
                if (noise.is_young() || bias > 0) [[unlikely]]
                    notes.push_back({row, noise.is_young(), std::min(bias / (level_.z() * level_.z()), variance[row])});
            }
        };
        const bool is_shared = pool_ != nullptr && batch.size() >= 8 * pool_->least_rows();
        notes_.resize(is_shared ? split_->lanes() : 1);
        if (is_shared) {
            sensors.make_room();
            split_->split(batch);
            pool_->run(split_->lanes(), [&](size_t lane) {
                for (const auto [begin, end] : split_->runs_of(lane)) learn(begin, end, notes_[lane]);
            });
        } else {
            learn(0, batch.size(), notes_.front());
        }
        for (const auto& [row, is_young, lasting] : notes_ | std::views::join) {
            if (is_young) quality.basis.set(row, variance.size(), Basis::young);
            if (lasting == 0) continue;
            quality.lasting.set(row, variance.size(), lasting);
            variance[row] -= lasting;
        }
        for (std::vector<RowNote>& notes : notes_) notes.clear();
    }

    // Where readings are missing, those that are left are further apart, and so less alike.
    void set_colour(const Batch& batch, Column& column, double correlation, SensorStates<Gaps>& sensors) {
        constexpr double memory = 64;
        constexpr double grades = 16;
        constexpr double most_skipped = 8;
        for (size_t row = 0; row < batch.size(); ++row) {
            size_t grade = 0;
            if (batch.kept(row) && !is_null(column.reals[row]) && batch.period_ns[row] > 0) {
                Gaps& sensor = sensors.hear(batch.sensors[row]);
                const Time last = std::exchange(sensor.last, batch.times[row]);
                const double periods =
                    last == min_time ? 1 : std::round(static_cast<double>(sensor.last - last) / batch.period_ns[row]);
                sensor.skipped += (std::clamp(periods - 1, 0.0, most_skipped) - sensor.skipped) / memory;
                grade = static_cast<size_t>(sensor.skipped * grades);
            }
            // The mean of correlation^gap, if readings go missing at random.
            const double skipped = static_cast<double>(grade) / grades;
            const auto [colour, is_new] = colours_.try_emplace({correlation, grade});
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
            column.set(row, measurement, colour.is_white() ? Colour(column.quality.colour[row]) : colour);
        }
    }

    const Spec& spec_;
    Level level_;
    std::vector<SensorStates<NoiseEstimate>> noises_;
    std::vector<SensorStates<Gaps>> gaps_;
    std::map<std::pair<double, size_t>, Colour> colours_;
    Column stated_;
    WorkerPool* pool_ = nullptr;
    std::unique_ptr<LaneSplit> split_;
    std::vector<std::vector<RowNote>> notes_;  // Notes by lane.
};

}  // namespace

void add_measure(Plan& plan, const std::vector<ErrorSpec>& errors) {
    Measure::Spec spec;
    std::vector<std::string> names;
    for (size_t i = 0; i < errors.size(); ++i) {
        const Field& field = plan.output.schema.fields[i];
        if (!field.measured) continue;
        spec.fields.emplace_back(i, errors[i]);
        names.push_back(field.name + (errors[i].learn_noise ? " (noise learned)" : " (noise declared)"));
        if (errors[i].learn_noise && spec.factors.empty()) spec.factors = NoiseEstimate::factors_for(plan.level);
    }
    if (names.empty()) return;
    plan.add<Measure>("measure", join(names), std::move(spec), {.kind = Effect::Kind::measure, .errors = errors});
}

}  // namespace decant
