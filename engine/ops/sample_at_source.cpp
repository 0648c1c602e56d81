// SAMPLE AT SOURCE: the devices do the sampling, so every row passes. Each gets the line from the reading before it,
// which stands for the readings that its device was told to leave out.
#include "engine/exec/holding.h"
#include "engine/ops/ops.h"
#include "engine/quality/kernels.h"
#include "engine/quality/roughness.h"

namespace decant {
namespace {

// In the periods that were asked for. Two readings in a row may be lost before a line is given up.
constexpr double longest_line = 3.5;
// After so many readings at the full rate, the noise that was learned from them owes nothing to a sleep.
constexpr uint32_t readings_to_recover = 1'000;

class SampleAtSource {
public:
    struct Spec : HoldingSpec {
        Rate rate;
        Duration period;
        std::vector<bool> is_noise_learned;  // By field.
    };
    static constexpr std::string_view quality_rule =
        "a row stands for the line from the reading before it, with the error that such lines have lately had; the "
        "readings that were not asked for are not missing";
    static FrameId state_id(const Spec& /*spec*/) { return {"sample_at_source", 1}; }

    struct State {
        std::vector<Roughness> signals;
        std::vector<Time> line_starts;  // By field; `min_time` after a null.
        // The periods between readings that were asked for at the last few, since a device hears of a change late.
        std::array<double, 3> asked{};
        Time last = min_time;
        Duration patience = 0;  // 0: no line is open.
        uint32_t awake_for = readings_to_recover;

        void persist(Archive& archive) {
            archive(1, signals, 2, line_starts, 3, asked, 4, last, 5, patience, 6, awake_for);
        }
    };

    SampleAtSource(const Spec& spec, const OperatorContext& context) : spec_(spec), parameters_(context.parameters) {}

    void take(State& state, const Batch& batch, size_t row, Batch& out) const {
        const double now_asked = asked_of(batch.sensors[row], out);
        const double asked = std::max(now_asked, std::ranges::max(state.asked));
        std::ranges::rotate(state.asked, state.asked.end() - 1);
        state.asked.front() = now_asked;
        state.signals.resize(batch.columns.size());
        state.line_starts.resize(batch.columns.size(), min_time);
        state.awake_for = std::min(state.awake_for + 1, readings_to_recover);
        const Time previous = std::exchange(state.last, batch.times[row]);
        state.patience = patience_for(asked);

        out.append(batch, row, row + 1);
        for (size_t field = 0; field < batch.columns.size(); ++field) {
            if (!spec_.output.fields[field].lined || is_absent(batch.columns[field].reals[row])) continue;
            const bool is_usable = batch.kept(row) && !batch.columns[field].null_at(row);
            const Time start = std::exchange(state.line_starts[field], is_usable ? state.last : min_time);
            // A line that began before the last row would be behind the time that has been told.
            if (is_usable) stand_for(state, field, start == previous ? start : min_time, asked, out.columns[field]);
        }
    }

    static Time deadline(const State& state) { return state.patience > 0 ? state.last + state.patience : max_time; }
    static Time held_from(const State& state) { return state.patience > 0 ? state.last + 1 : max_time; }
    void expire(State& state, SensorId id, Batch& out) const {
        const Duration patience = patience_for(asked_of(id, out));
        if (patience <= std::exchange(state.patience, patience)) close(state, id, out);
    }
    static void close(State& state, SensorId /*id*/, Batch& /*out*/) {
        state.patience = 0;
        std::ranges::fill(state.line_starts, min_time);
    }

private:
    [[nodiscard]] double asked_of(SensorId id, const Batch& rows) const {
        return 1 / spec_.rate.in(parameters_.of(rows.keys->key(id)));
    }
    [[nodiscard]] Duration patience_for(double asked) const {
        return static_cast<Duration>(
            std::min(longest_line * asked * static_cast<double>(spec_.period), static_cast<double>(longest_duration)));
    }

    // For the last value of the column. `start` is `min_time` if no line leads to it.
    void stand_for(State& state, size_t field, Time start, double asked, Column& column) const {
        const size_t row = column.reals.size() - 1;
        const SignalKind kind = spec_.input.fields[field].kind;
        Measurement own = column.measurement(row);
        Roughness& signal = state.signals[field];
        const double from = signal.value();
        signal.observe(state.last, own.value, spec_.period, kind);
        const double periods =
            start == min_time ? 1
                              : std::round(static_cast<double>(state.last - start) / static_cast<double>(spec_.period));
        // A counter that is reset does not run down to 0.
        const bool has_slept = periods > 1 && periods <= limits::window_rows && asked > 1 &&
                               (kind != SignalKind::counter || own.value >= from);
        if (has_slept) state.awake_for = 0;
        // Noise that is learned from readings so far apart has taken in the signal.
        const bool replaces_noise =
            spec_.is_noise_learned[field] && state.awake_for < readings_to_recover && signal.has_changed();
        if (has_slept || replaces_noise) {
            own.variance = std::max(signal.variance(has_slept ? periods : 1), replaces_noise ? 0 : own.variance);
            own.basis = Basis::settled;
            if (has_slept) own.completeness /= std::max(1.0, std::round(periods / asked));
            column.set(row, own, has_slept ? colour_of_windows(Kernel::box, periods, periods, white) : white);
        }
        column.set_last_line(has_slept ? LineSegment{periods, to_seconds(state.last - start), from} : LineSegment{1});
    }

    const Spec& spec_;
    const Parameters& parameters_;
};

// False where the stream declares the noise, or twins show it.
bool is_noise_learned(const Plan& plan, const Field& field) {
    const auto measure =
        std::ranges::find(plan.stages, Effect::Kind::measure, [](auto& one) { return one.effect.kind; });
    if (measure == plan.stages.end()) return false;
    for (size_t i = 0; i < measure->effect.errors.size(); ++i) {
        const ErrorSpec& errors = measure->effect.errors[i];
        if (field.ancestors.contains(measure->output.fields[i].name) && (!errors.learn_noise || errors.twins))
            return false;
    }
    return true;
}

}  // namespace

Status add_sample_at_source(Plan& plan, const Rate& rate) {
    const Shape& shape = plan.output;
    if (!plan.input.is_stream || shape.respaced || shape.summarised || shape.schema.keys != plan.input.schema.keys)
        return Error{"bad_option", "AT SOURCE is about a stream's own readings",
                     "put it before any window, MERGE or other SAMPLE, in a query that reads the stream itself"};
    if (shape.timing.every == 0)
        return Error{"bad_option", "AT SOURCE needs the period of a device that does not sleep",
                     "declare the stream with EVERY"};
    if (shape.timing.period_varies)
        return Error{"bad_option", "AT SOURCE sets the periods, so the stream can have no PERIOD"};
    if (rate.highest > 1) return Error{"bad_number", "a device cannot be asked for more readings than EVERY says"};
    add_reorder(plan, Ordering::within_sensor);
    SampleAtSource::Spec spec{holding_spec(plan), rate, shape.timing.every, {}};
    for (Field& field : spec.output.fields) {
        // Nothing says what a device does with the pulses that come while it sleeps.
        field.lined = field.measured && field.kind != SignalKind::pulses;
        field.correlated = field.correlated || field.lined;
        spec.is_noise_learned.push_back(is_noise_learned(plan, field));
    }
    DECANT_TRY(spec.output.validate());
    const Effect effect{.kind = Effect::Kind::sleep, .rate = rate, .period = shape.timing.every, .draws_lines = true};
    add_holding<SampleAtSource>(plan, "sample", rate.text + " AT SOURCE", std::move(spec), effect);
    return Ok{};
}

}  // namespace decant
