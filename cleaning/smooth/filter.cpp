#include "cleaning/smooth/filter.h"

#include "cleaning/repair/marks.h"
#include "engine/exec/sensor_states.h"
#include "engine/ops/ops.h"
#include "engine/quality/signal_motion.h"

namespace decant {
namespace {

class Filter final : public Operator {
public:
    struct Spec {
        size_t field;
        FilterDesign design;
        bool sets_age;    // The first of a stage's columns speaks for the row.
        uint32_t method;  // The fingerprint of the method and its arguments.
        SignalKind kind;
    };
    static constexpr std::string_view quality_rule =
        "the noise that the filter lets through, exactly; missing readings are filled first, and lower the "
        "completeness";
    static FrameId state_id(const Spec& spec) { return {"filter", 1, fingerprint_of(spec.field, spec.method)}; }

    Filter(const Spec& spec, const OperatorContext& context) : spec_(spec), sensors_(context) {}

    void push(Batch& batch) override {
        Column& column = batch.columns[spec_.field];
        for (size_t row = 0; row < batch.size(); ++row) {
            Sensor& sensor = sensors_.hear(batch.sensors[row]);
            if (batch.states[row] == RowState::unwanted) sensor.unwanted += 1;
            if (batch.kept(row) && !is_null(column.reals[row])) filter_row(sensor, batch, row);
        }
        next().push(batch);
    }

    void advance(const Progress& progress) override {
        sensors_.sweep(progress);
        next().advance(progress);
    }

    void persist(Archive& archive) override { archive(1, sensors_); }

private:
    struct Design {
        RecursiveFilter filter;
        Response response;

        explicit Design(std::vector<Section> sections)
            : filter(std::move(sections)), response([this](double frequency) { return filter.power(frequency); }, 1) {}
    };

    struct Sensor {
        Time time = min_time;
        double period_ns = 0;
        double unwanted = 0;
        double skipped = 0;  // Rows missing for each that came, lately.
        Measurement last;
        Measurement smoothed;  // Accuracy, completeness and amount, over about as many rows as the filter remembers.
        double unbounded = 0;  // The share of those rows whose variance was unknown.
        std::vector<double> values;
        std::vector<double> biases;
        StateCovariance covariance;
        SignalMotion motion;

        void persist(Archive& archive) {
            archive(1, time, 2, period_ns, 3, unwanted, 4, skipped, 5, last, 6, smoothed, 7, unbounded, 8, values, 9,
                    biases, 10, covariance, 11, motion);
        }
    };

    const Design& design_for(double period_ns) {
        if (const auto known = designs_.find(period_ns); known != designs_.end()) return known->second;
        if (designs_.size() >= limits::kept_responses) designs_.clear();
        return designs_.try_emplace(period_ns, spec_.design(period_ns / second)).first->second;
    }

    void filter_row(Sensor& sensor, Batch& batch, size_t row) {
        Column& column = batch.columns[spec_.field];
        RowTiming timing = batch.timing(row);
        const Time time = timing.middle(batch.times[row]);
        const Measurement input = sensor.motion.continued(column.measurement(row), spec_.kind);
        const Colour colour = column.quality.colour[row];
        const Design& design = design_for(timing.period_ns);
        const RecursiveFilter& filter = design.filter;

        const auto gap_ns = static_cast<double>(sensor.time == min_time ? 0 : time - sensor.time);
        const bool fills = timing.period_ns > 0 && spec_.kind != SignalKind::pulses;
        const double steps = fills ? std::round(gap_ns / timing.period_ns) - sensor.unwanted : 1;
        sensor.motion.observe(time, input, colour);
        const bool goes_on = sensor.time != min_time && gap_ns >= 0 && steps <= limits::filled_rows &&
                             std::isfinite(sensor.values.back());
        if (goes_on && sensor.values.size() == filter.state_size() && sensor.period_ns == timing.period_ns)
            step(sensor, filter, input, static_cast<int>(std::max(steps, 1.0)));
        else
            start(sensor, filter, input);
        sensor.time = time;
        sensor.period_ns = timing.period_ns;
        sensor.unwanted = 0;
        sensor.last = input;

        // The rows that are missing from the output scatter its fast errors over all frequencies.
        const Colour passed = design.response.colour(colour);
        const double scattered = sensor.skipped > 0 ? 1.25 * sensor.skipped * (1 - passed.neighbour_correlation()) : 0;
        Measurement result = result_of(sensor, filter, design.response.gain(colour));
        if (spec_.kind == SignalKind::angle && filter.passes_level()) result.value = normal_angle(result.value);
        column.set(row, result, mix(passed, 1, white, scattered));
        if (!spec_.sets_age || !filter.passes_level() || timing.slots > 0) return;
        const double age_rows = std::min(filter.memory(), (sensor.smoothed.amount / std::max(input.amount, 1.0)) - 1);
        timing.centre_s -= std::max(0.0, age_rows) * (timing.period_ns > 0 ? timing.period_ns : gap_ns) / second;
        batch.set_timing(row, timing);
    }

    // A variance that is not known yet stands as 1, and is revised with the first that is.
    static double or_one(double variance) { return variance == unknown ? 1 : variance; }

    static void start(Sensor& sensor, const RecursiveFilter& filter, const Measurement& input) {
        sensor.values = filter.settled_state(input.value);
        sensor.biases = filter.settled_state(std::sqrt(input.lasting));
        sensor.covariance = StateCovariance(filter, or_one(input.variance));
        sensor.smoothed = input;
        sensor.unbounded = input.variance == unknown ? 1 : 0;
    }

    void step(Sensor& sensor, const RecursiveFilter& filter, const Measurement& input, int steps) const {
        const double rate = 1 / (1 + filter.memory());
        constexpr double memory_of_loss = 128;
        constexpr int longest_counted_gap = 4;
        sensor.skipped += (std::min(steps - 1, longest_counted_gap) - sensor.skipped) / memory_of_loss;
        Measurement& smoothed = sensor.smoothed;
        const bool revises = input.variance != unknown && (sensor.last.is_young() || sensor.unbounded == 1);
        if (revises) {
            sensor.covariance.revise(input.variance);
            sensor.unbounded = 0;
        }
        for (int step = 1; step <= steps; ++step) {
            const bool measured = step == steps;
            const double share = !measured && spec_.kind == SignalKind::steps ? 0 : static_cast<double>(step) / steps;
            filter.step(sensor.values, std::lerp(sensor.last.value, input.value, share));
            filter.step(sensor.biases, std::sqrt(input.lasting));
            smoothed.accuracy += (input.accuracy - smoothed.accuracy) * rate;
            smoothed.completeness += ((measured ? input.completeness : 0) - smoothed.completeness) * rate;
            smoothed.amount += (measured ? input.amount : 0) - (smoothed.amount * rate);
            smoothed.lasting += (input.lasting - smoothed.lasting) * rate;
        }
        if (!std::isfinite(smoothed.accuracy)) smoothed.accuracy = input.accuracy;
        sensor.unbounded = input.variance == unknown ? std::max(sensor.unbounded, 0.5) : sensor.unbounded * (1 - rate);
        sensor.covariance.advance(filter, steps, or_one(input.variance), sensor.motion.between(0.5));
    }

    static Measurement result_of(const Sensor& sensor, const RecursiveFilter& filter, double gain) {
        constexpr double faded = 1e-3;
        Measurement result = sensor.smoothed;
        const Measurement& input = sensor.last;
        const double own = sensor.covariance.of_output();
        const double if_all_alike = filter.reach() * filter.reach() * input.variance;
        result.value = std::isfinite(sensor.values.back()) ? sensor.values.back() : null_real;
        result.accuracy *= filter.reach() > 1 + 1e-6 ? filter.reach() : 1;
        result.variance =
            sensor.unbounded > faded ? unknown : or_unknown(std::min(own * gain, std::max(own, if_all_alike)));
        // A bias that stays is filtered like a signal. But it may change with the real one, by about a fifth.
        result.lasting = filter.passes_level() ? std::pow(sensor.biases.back(), 2) : 0;
        if (!filter.passes_level())
            result.variance += std::pow(sensor.biases.back(), 2) + (sensor.smoothed.lasting / 25);
        result.weight = input.weight;
        result.basis = input.basis;
        result.cause = input.cause;
        result.mended = unknown;
        return result;
    }

    const Spec& spec_;
    SensorStates<Sensor> sensors_;
    std::map<double, Design> designs_;
};

}  // namespace

Status add_filter(Plan& plan, const MethodRequest& request, const FilterDesign& design,
                  const MethodArgument* needs_period) {
    if (needs_period != nullptr && !plan.output.has_period)
        return Error{"wrong_arguments", needs_period->name + " needs to know how far apart the rows are",
                     "give the stream an EVERY, or RESAMPLE first", needs_period->span};
    add_reorder(plan, Ordering::within_sensor);
    for (const NamedColumn& column : request.columns) {
        Field& field = plan.output.schema.fields[column.column.index];
        const SignalKind kind = field.kind;
        if (field.wraps_at > 0)
            return Error{"type_mismatch", "a filter has no meaning for a COUNTER that wraps", "filter its increase",
                         column.span};
        if (kind != SignalKind::angle || request.name == "highpass") field.kind = SignalKind::level;
        field.correlated = true;
        field.whole = false;
        plan.add<Filter>("filter", column.name + " USING " + request.text,
                         {column.column.index, design, &column == request.columns.data(), request.fingerprint(), kind});
    }
    // A filter changes every value, and repairs none.
    DECANT_TRY(add_marks(plan, request));
    return Ok{};
}

}  // namespace decant
