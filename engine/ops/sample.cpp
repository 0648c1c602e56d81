// SAMPLE above 1, which puts rows between a sensor's own, and the choice between that and thinning.
#include "engine/data/nulls.h"
#include "engine/exec/holding.h"
#include "engine/ops/interpolator.h"
#include "engine/ops/ops.h"

namespace decant {
namespace {

class Upsample {
public:
    struct Spec : HoldingSpec {
        Rate rate;
    };
    static constexpr std::string_view quality_rule =
        "a new row has the errors of the line between two, and of how far the signal strays from it; it is not "
        "measured";
    static FrameId state_id(const Spec& /*spec*/) { return {"upsample", 1}; }

    struct State {
        RowPair pair;
        Duration patience = 0;
        Duration step = 0;
        Time last = min_time;
        double owed = 0;  // A fraction of a row.

        void persist(Archive& archive) { archive(1, pair, 2, patience, 3, step, 4, last, 5, owed); }
    };

    Upsample(const Spec& spec, const OperatorContext& context)
        : spec_(spec), parameters_(context.parameters), interpolator_(spec.input, {}, context) {}

    void take(State& state, const Batch& batch, size_t row, Batch& out) {
        const double rate = spec_.rate.in(parameters_.of(batch.keys->key(batch.sensors[row])));
        const double period_ns = batch.period_ns[row];
        const Time time = batch.times[row];
        if (state.last != min_time && time > state.last) state.step = time - state.last;
        state.last = time;
        // A rejected or empty row is a gap like any other, and will be filled.
        const bool is_gap = batch.states[row] == RowState::rejected || is_empty(batch, row);
        if (rate > 1 && is_gap && state.pair.has_end()) return interpolator_.pass_over(state.pair, batch, row);
        if (rate <= 1 || !batch.kept(row)) {
            close(state, batch.sensors[row], out);
            return out.append(batch, row, row + 1);
        }
        const Duration max_gap = state.patience;
        state.patience =
            period_ns > 0 ? ten_times(static_cast<Duration>(period_ns)) : std::max(hour, ten_times(state.step));
        interpolator_.extend(state.pair, batch, row, max_gap);
        const Duration gap = state.pair.has_start() ? time - state.pair.from.time : 0;
        // A row that was sampled before may be from anywhere in its block.
        const StoredRow& from = state.pair.from;
        const auto apart =
            static_cast<double>(gap > 0 ? batch.timing(row).middle(time) - from.timing.middle(from.time) : 0);
        state.owed += rate * (period_ns > 0 ? std::max(1.0, std::round(apart / period_ns)) : 1);
        const int64_t rows =
            std::clamp<int64_t>(static_cast<int64_t>(state.owed + 1e-9), 1, std::max<Duration>(gap, 1));
        state.owed = std::fmod(state.owed + 1e-9, 1) - 1e-9;
        const double spacing_ns = static_cast<double>(gap) / static_cast<double>(rows);
        for (int64_t left = rows - 1; left >= 0; --left) {
            const Time at = time - std::llround(spacing_ns * static_cast<double>(left));
            StoredRow& made = interpolator_.add_row(state.pair, at, spacing_ns);
            made.timing.period_ns = period_ns / rate;
            made.timing.weight = batch.weight[row] / rate;
            // No pulse is copied, so each still stands for itself.
            for (size_t i = 0; i < made.cells.size(); ++i)
                made.cells[i].measurement.weight =
                    spec_.input.fields[i].kind == SignalKind::pulses ? batch.weight[row] : made.timing.weight;
        }
        interpolator_.release(state.pair, batch.sensors[row], out);
    }

    static Time deadline(const State& state) {
        return state.pair.has_end() ? state.pair.to.time + state.patience + 1 : max_time;
    }
    static Time held_from(const State& state) {
        if (!state.pair.waiting.empty()) return state.pair.waiting.front().time;
        return state.pair.has_end() ? state.pair.to.time : max_time;
    }
    void expire(State& state, SensorId id, Batch& out) const { close(state, id, out); }
    void close(State& state, SensorId id, Batch& out) const { interpolator_.cut(state.pair, id, out); }

private:
    [[nodiscard]] bool is_empty(const Batch& batch, size_t row) const {
        for (size_t i = 0; i < batch.columns.size(); ++i) {
            const bool is_steps = spec_.input.fields[i].kind == SignalKind::steps;
            if (!batch.columns[i].null_at(row) || (is_steps && ends_a_step(batch.columns[i].measurement(row))))
                return false;
        }
        return !batch.columns.empty();
    }

    const Spec& spec_;
    const Parameters& parameters_;
    Interpolator interpolator_;
};

}  // namespace

void add_sample(Plan& plan, const SampleRequest& request) {
    if (request.rate.highest > 1) {
        add_reorder(plan, Ordering::within_sensor);
        Upsample::Spec spec{holding_spec(plan), request.rate};
        spec.output.sampled = true;
        for (Field& field : spec.output.fields) field.correlated = field.measured;
        const Effect effect{.kind = Effect::Kind::thicken, .rate = request.rate, .takes_ordered_rows = spec.ordered};
        add_holding<Upsample>(plan, "interpolate", request.rate.text, std::move(spec), effect);
    }
    if (request.rate.lowest < 1) {
        add_reorder(plan, Ordering::within_sensor);
        add_downsampling(plan, request);
        // All sensors' blocks end together, so order costs no more waiting.
        if (plan.output.has_period && !plan.output.may_be_stale) add_reorder(plan, Ordering::across_sensors);
    }
}

}  // namespace decant
