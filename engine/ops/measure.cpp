#include "engine/base/text.h"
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

    Measure(const Spec& spec, const OperatorContext& context)
        : spec_(spec), noise_(spec.fields.size(), SensorStates<NoiseEstimate>(context)) {}

    void push(Batch& batch) override {
        for (size_t i = 0; i < spec_.fields.size(); ++i) {
            const auto& [field, errors] = spec_.fields[i];
            Column& column = batch.columns[field];
            set_accuracy(column, errors);
            if (errors.learn_noise) {
                learn_noise(batch, column, noise_[i]);
            } else {
                const double variance = errors.noise * errors.noise;
                column.quality.variance.fill(variance);
                column.quality.long_run.fill(variance * (1 + errors.correlation) / (1 - errors.correlation));
            }
        }
        next().push(batch);
    }

    void advance(const Progress& progress) override {
        for (auto& estimates : noise_) estimates.sweep(progress);
        next().advance(progress);
    }

    void persist(Archive& archive) override {
        for (auto& estimates : noise_) archive(estimates);
    }

private:
    static void set_accuracy(Column& column, const ErrorSpec& errors) {
        column.quality.accuracy.fill(errors.accuracy);
        if (errors.relative_accuracy == 0) return;
        const std::span<double> accuracy = column.quality.accuracy.spread(column.reals.size());
        for (size_t row = 0; row < accuracy.size(); ++row)
            if (!is_null(column.reals[row])) accuracy[row] += errors.relative_accuracy * std::abs(column.reals[row]);
    }

    void learn_noise(const Batch& batch, Column& column, SensorStates<NoiseEstimate>& estimates) const {
        const std::span<double> variance = column.quality.variance.spread(batch.size());
        for (size_t row = 0; row < batch.size(); ++row) {
            if (!batch.kept(row) || is_null(column.reals[row])) continue;
            NoiseEstimate& estimate = estimates.hear(batch.sensors[row]);
            estimate.learn(batch.times[row], column.reals[row]);
            variance[row] = estimate.variance(spec_.factors);
        }
        column.quality.long_run = column.quality.variance;
    }

    const Spec& spec_;
    std::vector<SensorStates<NoiseEstimate>> noise_;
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
    if (!names.empty()) plan.add<Measure>("measure", join(names), std::move(spec));
}

}  // namespace decant
