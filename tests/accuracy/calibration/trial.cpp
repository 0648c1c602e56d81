#include "tests/accuracy/calibration/trial.h"

#include <algorithm>
#include <fmt/format.h>

#include "tests/unit/harness.h"

namespace decant::calibration {
namespace {

constexpr Time start = 1'700'000'000 * second;

class Results final : public Receiver, public RowRejects {
public:
    Results(const Plan& plan, Duration stride) : level_(plan.level), stride_(stride) {
        const Schema& schema = plan.output.schema;
        for (size_t i = 0; i < schema.fields.size(); ++i)
            if (schema.fields[i].measured) field_ = i;
        is_verdict_ = schema.fields.back().name == "maybe";
    }

    void push(const Batch& batch) override {
        for (size_t row = 0; row < batch.size(); ++row) {
            const Time time = batch.timing(row).middle(batch.times[row]);
            // Results that are much closer than a window say little more than one of them.
            const bool is_needed =
                batch.period_ns[row] == 0 || batch.period_ns[row] >= static_cast<double>(stride_) ||
                (time - start) % stride_ < std::max(static_cast<Duration>(batch.period_ns[row]), second);
            if (!batch.kept(row) || !is_needed) continue;
            const size_t sensor = std::hash<std::string_view>{}(batch.keys->key(batch.sensors[row]));
            const bool same_time =
                !all.empty() && std::get<0>(all.back().place) == sensor && std::get<1>(all.back().place) == time;
            all.push_back(result_of(batch, row, {sensor, time, same_time ? std::get<2>(all.back().place) + 1 : 0}));
        }
    }

    void advance(const Progress& /*progress*/) override {}
    void reject(Reason /*reason*/, const std::function<std::string()>& /*detail*/, const Schema& /*schema*/,
                const Batch& /*batch*/, size_t /*row*/) override {}

    std::vector<Result> all;

private:
    [[nodiscard]] Result result_of(const Batch& batch, size_t row, std::tuple<size_t, Time, int> place) const {
        if (is_verdict_) {
            const auto surely = static_cast<double>(batch.columns[batch.columns.size() - 2].ints[row]);
            const auto maybe = static_cast<double>(batch.columns.back().ints[row]);
            return {place, (surely + maybe) / 2, (maybe - surely) / 2};
        }
        const Measurement measurement = batch.columns[field_].measurement(row);
        return {place, measurement.value, measurement.accuracy + level_.confidence(measurement.total_variance())};
    }

    Level level_;
    Duration stride_;
    size_t field_ = 0;
    bool is_verdict_ = false;
};

}  // namespace

Run run_query(const Trial& trial, const Conditions& conditions, const World& world, bool noisy) {
    const std::string noise = noisy ? conditions.declaration() : "NOISE 0";
    const bool uses_w = trial.query.find(" w") != std::string::npos || trial.query.find("(w") != std::string::npos;
    const testing::Compiled compiled = testing::compile(fmt::format(
        "CREATE STREAM s (ts TIME, room KEY, sensor KEY, v REAL {}{}) EVERY 1s LATENESS 2s REPLAY; CREATE QUERY q AS "
        "FROM s {};",
        noise, uses_w ? ", w REAL " + noise : "", noisy || trial.true_query.empty() ? trial.query : trial.true_query));
    Results results(*compiled.plan, static_cast<Duration>((trial.window / 8) | 1U) * second);
    testing::Rig rig(compiled, results, results);
    Batch batch(compiled.stream->schema, std::make_shared<KeyTable>());
    for (size_t sensor = 0; sensor < sensor_count; ++sensor)
        batch.keys->intern(fmt::format("r{}{}s{:02}{}", sensor / sensors_per_room, '\0', sensor, '\0'));
    const double noise_scale = noisy ? 1 : 0;
    for (size_t i = 0; i < trial.seconds() * sensor_count; ++i) {
        if (!world.arrives[i] && (noisy || trial.on_what_came)) continue;
        const size_t at = i / sensor_count;
        const double truth = world.truth.at(i) + (trial.counter ? 40 * static_cast<double>(at) : 0);
        batch.times.push_back(start + (static_cast<Duration>(at) * second));
        batch.sensors.push_back(static_cast<SensorId>(i % sensor_count));
        batch.states.push_back(RowState::kept);
        batch.columns[0].reals.push_back(truth + (noise_scale * world.noise[i]));
        if (uses_w) batch.columns[1].reals.push_back(truth + (noise_scale * world.other_noise[i]));
        if (batch.size() < limits::batch_rows) continue;
        rig.gate.push(batch, min_time);
        batch.clear();
    }
    rig.gate.push(batch, min_time);
    rig.gate.flush();
    std::ranges::sort(results.all, {}, &Result::place);
    Run run{std::move(results.all), {}};
    rig.pipeline->read_audit([&](const Audit::Subject& subject, const AuditTally& tally) {
        if (const AuditCount count = tally.recent(); count.tests > 0)
            run.audited[subject.second] = static_cast<double>(count.held) / static_cast<double>(count.tests);
    });
    return run;
}

size_t Trial::seconds() const {
    constexpr size_t most = 100'000;
    const size_t wanted = window < 20 ? 16'000 : 6'000;
    return learning + std::clamp<size_t>(wanted * window / results_per_window, 2'000, most - learning);
}

Score score(const Trial& trial, const std::vector<Result>& results, const std::vector<Result>& truths) {
    // The first bars are very wide, since noise is still being learned; and the last window misses the readings after
    // the end, which the truth does not. These count for the coverage only.
    constexpr Duration warm_up = 100 * second;
    const Duration window = static_cast<Duration>(trial.window) * second;

    std::vector<double> errors;
    double held = 0;
    double bars = 0;
    double bar_count = 0;
    for (const Result& result : results) {
        const auto truth = std::ranges::lower_bound(truths, result.place, {}, &Result::place);
        if (truth == truths.end() || truth->place != result.place || is_null(result.value) || is_null(truth->value))
            continue;
        const Time time = std::get<1>(result.place);
        if (time < start + (static_cast<Duration>(trial.learning) * second)) continue;
        // docs/reference/quality.md states that a sensor's first results may have no bound. Any other null is a miss.
        if (result.bar == unknown && (trial.null_is_stated || time <= start + window + (2 * second))) continue;
        const double difference = result.value - truth->value;
        errors.push_back(std::abs(trial.full_circle > 0 ? std::remainder(difference, trial.full_circle) : difference));
        if (result.bar == unknown) continue;
        held += errors.back() <= result.bar + (1e-9 * std::abs(truth->value)) + 1e-12 ? 1 : 0;
        if (time < start + warm_up || time + window > start + (static_cast<Duration>(trial.seconds()) * second))
            continue;
        bars += result.bar;
        ++bar_count;
    }
    if (errors.empty()) return {};
    std::ranges::sort(errors);
    const double needed = errors[errors.size() * 99 / 100];
    return {errors.size(), held / static_cast<double>(errors.size()), needed > 1e-9 ? bars / bar_count / needed : 1};
}

}  // namespace decant::calibration
