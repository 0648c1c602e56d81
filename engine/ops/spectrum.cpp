// SPECTRUM: the discrete Fourier transform of each window of a sensor's rows, as a row for each frequency.
#include <fmt/format.h>
#include <numbers>
#include <unsupported/Eigen/FFT>

#include "engine/exec/holding.h"
#include "engine/exec/loss_ledger.h"
#include "engine/ops/ops.h"
#include "engine/quality/kernels.h"
#include "engine/quality/signal_motion.h"

namespace decant {
namespace {

using std::numbers::pi;

class Spectrum {
public:
    struct Spec : HoldingSpec {
        size_t field;
        WindowSpec window;
        Duration max_ahead;
    };
    static constexpr std::string_view quality_rule =
        "each frequency gets its share of the noise, and twice the mean accuracy; a phase has no bound where its "
        "amplitude may be noise; filled gaps weaken high frequencies";
    static FrameId state_id(const Spec& spec) {
        return {"spectrum", 1, fingerprint_of(spec.field, spec.window.fingerprint())};
    }

    struct Slot {
        Time time;
        Measurement measurement;
        double gap;  // The slots from the reading before it to the one after it; for a reading, from the one before.
        double sag;  // For a filled slot: the product of its distances from those two.

        void persist(Archive& archive) { archive(1, time, 2, measurement, 3, gap, 4, sag); }
    };

    struct State {
        std::vector<Slot> slots;
        uint64_t size = 0;
        uint64_t unused = 0;  // The slots at the end that have been in no window yet.
        Slot last{min_time, {}, 0, 0};
        Time middle = min_time;  // The time that `last` stands for.
        uint64_t nulls = 0;      // Null readings since `last`.
        Duration patience = 0;
        Colour colour;
        SignalMotion motion;

        void persist(Archive& archive) {
            archive(1, slots, 2, size, 3, unused, 4, last, 5, middle, 6, nulls, 7, patience, 8, colour, 9, motion);
        }
    };

    Spectrum(const Spec& spec, const OperatorContext& context)
        : spec_(spec),
          level_(context.level),
          rejects_(context.rejects),
          losses_(context.keys),
          parameters_(context.parameters),
          one_column_{spec.input.time, spec.input.keys, {spec.input.fields[spec.field]}} {
        fft_.SetFlag(Eigen::FFT<double>::HalfSpectrum);
    }

    Loss lose(const Loss& loss) {
        losses_.add(loss, LossLedger::minute_at(loss.start));
        return {loss.key, loss.start, loss.end, 0};
    }

    void take(State& state, const Batch& batch, size_t row, Batch& out) {
        const Column& column = batch.columns[spec_.field];
        const Measurement measurement = column.measurement(row);
        if (batch.states[row] == RowState::unwanted || is_absent(measurement.value)) return;
        const bool is_usable = batch.kept(row) && !is_null(measurement.value);
        if (!is_usable || stored_ >= limits::stored_rows) {
            if (is_usable) reject_over_limit(rejects_, spec_.input, batch, row, "stored_rows");
            state.nulls = std::min<uint64_t>(state.nulls + 1, limits::filled_rows);
            return;
        }
        const RowTiming timing = batch.timing(row);
        const Time time = batch.times[row];
        const Slot before = state.last;
        const Duration gap = before.time == min_time ? 0 : time - before.time;
        const double counted = gap > 0 ? static_cast<double>(state.nulls) + 1 : 1;
        const double steps =
            timing.period_ns > 0 && gap > 0
                ? std::round(static_cast<double>(timing.middle(time) - state.middle) / timing.period_ns)
                : counted;
        state.middle = timing.middle(time);
        state.motion.observe(time, measurement, column.quality.colour[row]);
        state.colour = column.quality.colour[row];
        state.last = {time, measurement, std::max(1.0, steps), 0};
        state.nulls = 0;
        const Duration unplanned = gap > 0 ? std::max(spec_.max_ahead, ten_times(gap)) : day;
        state.patience = timing.period_ns > 0 ? ten_times(static_cast<Duration>(timing.period_ns)) : unplanned;

        for (int step = 1; step < steps; ++step) {
            const double share = step / steps;
            Measurement filled = interpolate(before.measurement, measurement, share, state.colour, state.motion);
            const SignalKind kind = spec_.input.fields[spec_.field].kind;
            if (kind == SignalKind::steps) filled.value = before.measurement.value;
            if (kind == SignalKind::pulses) filled.value = 0;
            const Time at = before.time + std::llround(share * static_cast<double>(gap));
            add_slot(state, {at, filled, steps, step * (steps - step)}, batch, row, out);
        }
        add_slot(state, state.last, batch, row, out);
    }

    static Time deadline(const State& state) {
        return state.last.time == min_time ? max_time : state.last.time + state.patience + 1;
    }
    static Time held_from(const State& state) {
        if (!state.slots.empty()) return state.slots.front().time;
        return state.last.time == min_time ? max_time : state.last.time;
    }
    void expire(State& state, SensorId id, Batch& out) { close(state, id, out); }

    // A short window would have other frequencies, so its readings are not used.
    void close(State& state, SensorId id, Batch& out) {
        Batch left(one_column_, out.keys);
        for (const Slot& slot : std::span(state.slots).last(state.unused)) {
            if (slot.sag > 0) continue;
            left.start_row(slot.time, id, RowState::kept, {});
            left.columns[0].push(slot.measurement);
        }
        const auto detail = [&] {
            return fmt::format("SPECTRUM had {} of its {} rows", state.slots.size(), state.size);
        };
        for (size_t row = 0; row < left.size(); ++row)
            rejects_.reject(Reason::incomplete, detail, one_column_, left, row);
        stored_ -= state.slots.size();
        state = {};
    }

    void persist(Archive& archive) { archive(1, stored_, 2, losses_); }

private:
    // Means over the slots of a window.
    struct Summary {
        Measurement mean{0, 0, 0, 0, 0, 0};
        double repeated = 0;  // The slots of a gap share their errors, which adds this at low frequencies.
        double sag = 0;
        double filled = 0;
    };

    void add_slot(State& state, const Slot& slot, const Batch& batch, size_t row, Batch& out) {
        if (state.slots.empty())
            state.size =
                static_cast<uint64_t>(spec_.window.size.in(parameters_.of(batch.keys->key(batch.sensors[row]))));
        state.slots.push_back(slot);
        ++state.unused;
        ++stored_;
        if (state.slots.size() < state.size) return;
        transform(state, batch, row, out);
        const int64_t hop = spec_.window.hop > 0 ? spec_.window.hop : std::ssize(state.slots);
        state.slots.erase(state.slots.begin(), state.slots.begin() + hop);
        stored_ -= static_cast<uint64_t>(hop);
        state.unused = 0;
    }

    static Summary summarise(const std::vector<Slot>& slots) {
        Summary summary;
        Measurement& mean = summary.mean;
        const auto count = static_cast<double>(slots.size());
        double level = 0;
        double spread = 0;
        for (const Slot& slot : slots) level += slot.measurement.value / count;
        for (const Slot& slot : slots) spread += 2 * std::pow(slot.measurement.value - level, 2) / count;
        for (const Slot& slot : slots) {
            const Measurement& own = slot.measurement;
            mean.accuracy += own.accuracy / count;
            const double noise = own.is_young() ? slots.back().measurement.variance : own.variance;
            // A line misses a signal by little more than the signal varies.
            const double variance = slot.sag > 0 && noise != unknown
                                        ? std::min(noise, std::max(spread, slots.back().measurement.variance))
                                        : noise;
            mean.variance += variance / count;
            summary.repeated += slot.gap > 1 ? variance * (slot.gap - 1) / count : 0;
            mean.lasting += own.lasting / count;
            mean.completeness += own.completeness;
            mean.amount += own.amount;
            summary.sag += slot.sag / count;
            summary.filled += slot.sag > 0 ? 1 / count : 0;
        }
        mean.completeness /= count;
        return summary;
    }

    void transform(const State& state, const Batch& batch, size_t row, Batch& out) {
        const std::vector<Slot>& slots = state.slots;
        const auto count = static_cast<double>(slots.size());
        values_.clear();
        for (const Slot& slot : slots) values_.push_back(slot.measurement.value);
        fft_.fwd(bins_, values_);
        Summary summary = summarise(slots);
        const Time start = slots.front().time;
        const double planned_ns = batch.period_ns[row];
        if (const auto lost = losses_.close(batch.sensors[row], {start, slots.back().time + 1}, start)) {
            summary.mean.variance = unknown;
            // With a period, the lost rows have been filled in, and count as missing already.
            if (planned_ns == 0) summary.mean.completeness *= count / (count + std::max(1.0, *lost));
        }
        const double period_ns =
            planned_ns > 0 ? planned_ns : static_cast<double>(slots.back().time - start) / (count - 1);
        const RowTiming timing{.centre_s = to_seconds(slots.back().time - start) / 2,
                               .wait_s = to_seconds(batch.times[row] - start) + batch.wait_s[row],
                               .readings = summary.mean.amount,
                               .span_ns = count * period_ns};
        for (size_t bin = 0; bin < bins_.size(); ++bin) {
            const double cycles = static_cast<double>(bin) / count;
            const double variance = summary.mean.variance + (summary.repeated * std::pow(std::cos(pi * cycles), 6));
            const bool is_real = bin == 0 || 2 * bin == slots.size();
            const double noise = ((variance * density_at(cycles, count, state.colour)) + summary.mean.lasting) / count;
            const Measurement amplitude = amplitude_of(std::abs(bins_[bin]) / count, is_real, noise, cycles, summary);
            out.start_row(start, batch.sensors[row], RowState::kept, timing);
            out.columns[0].push(Value{.real = period_ns > 0 ? cycles * second / period_ns : null_real});
            out.columns[1].push(amplitude);
            out.columns[2].push(
                phase_of(bins_[bin], amplitude, is_real ? noise : 2 * noise, weakening(cycles, summary)));
        }
    }

    // A straight line cuts the corners of a wave, by this share of it on average.
    static double weakening(double cycles, const Summary& summary) {
        return std::min({summary.sag * std::pow(2 * pi * cycles, 2) / 2, 1.5 * summary.filled, 0.9});
    }

    // The edges of the window let slow errors leak into every frequency.
    static double density_at(double cycles, double count, const Colour& colour) {
        if (cycles == 0) return window_gain(Kernel::box, count, colour);
        const double leak = std::max(0.0, colour.neighbour_correlation()) * window_gain(Kernel::ends, count, colour);
        return colour.density_at(cycles) + (leak / (2 * count * std::pow(std::sin(pi * cycles), 2)));
    }

    [[nodiscard]] Measurement amplitude_of(double size, bool is_real, double noise, double cycles,
                                           const Summary& summary) const {
        constexpr double clear_of_noise = 6;
        const double scale = is_real ? 1 : 2;
        Measurement amplitude = summary.mean;
        amplitude.value = std::isfinite(scale * size) ? scale * size : null_real;
        amplitude.accuracy *= scale;
        const double weakened = weakening(cycles, summary);
        const double shift = amplitude.value * weakened / (1 - weakened);
        const double variance = scale * noise;
        // Noise alone has an amplitude too, which follows Rayleigh's law and is never below the truth of 0.
        const bool is_faint = amplitude.value < clear_of_noise * std::sqrt(variance);
        const double rayleigh = level_.variance(std::sqrt(-2 * std::log(1 - level_.probability()) * variance));
        const double total = level_.shifted(is_faint && !is_real ? rayleigh : variance, shift);
        amplitude.variance = or_unknown(is_faint ? std::min(total, 0.7 * variance) : variance);
        amplitude.lasting =
            std::isfinite(total) ? total - amplitude.variance + (cycles == 0 ? summary.mean.lasting : 0) : 0;
        return amplitude;
    }

    [[nodiscard]] Measurement phase_of(std::complex<double> bin, const Measurement& amplitude, double noise,
                                       double weakened) const {
        // Nearer to the noise than this, too many peaks are nothing but noise.
        constexpr double largest_sine = 0.75;
        const auto angle = [&](double error) {
            return error < largest_sine * amplitude.value ? std::asin(error / amplitude.value) : unknown;
        };
        Measurement phase = amplitude;
        phase.value = is_null(amplitude.value) ? null_real : std::arg(bin);
        phase.accuracy = amplitude.accuracy > 0 ? std::min(angle(amplitude.accuracy), pi) : 0;
        // Corners are cut early as often as late, so that turns the wave only by chance.
        const double by_gaps = 0.4 * weakened / static_cast<double>(values_.size());
        phase.variance = level_.variance(angle(level_.confidence(noise))) + by_gaps;
        phase.lasting = 0;
        return phase;
    }

    const Spec& spec_;
    Level level_;
    RowRejects& rejects_;
    LossLedger losses_;
    const Parameters& parameters_;
    Schema one_column_;
    uint64_t stored_ = 0;
    Eigen::FFT<double> fft_;
    std::vector<double> values_;
    std::vector<std::complex<double>> bins_;
};

int64_t largest_prime_factor(int64_t number) {
    for (int64_t factor = 2; factor * factor <= number; ++factor)
        while (number % factor == 0 && number > factor) number /= factor;
    return number;
}

}  // namespace

Status add_spectrum(Plan& plan, const NamedColumn& column, const WindowSpec& window) {
    const Schema input = plan.output.schema;
    if (column.column.kind != ColumnRef::Kind::field || !input.fields[column.column.index].measured)
        return Error{"type_mismatch", "SPECTRUM needs a REAL column", "", column.span};
    if (input.fields[column.column.index].kind == SignalKind::angle)
        return Error{"type_mismatch", "SPECTRUM has no meaning for an ANGLE",
                     "take it of sin(radians(" + column.name + "))", column.span};
    const int64_t smallest =
        window.size.tuned() ? std::llround(plan.tunables[window.size.parameter].lowest) : window.size.largest;
    if (window.kind != WindowSpec::Kind::rows || smallest < 2)
        return Error{"bad_window", "SPECTRUM needs a window of 2 ROWS or more", "write OVER 256 ROWS"};
    if ((window.size.tuned() ? window.size.largest : largest_prime_factor(smallest)) > int64_t{limits::spectrum_prime})
        return Error{"limit",
                     fmt::format("a size with a prime factor above {} would be too slow", limits::spectrum_prime),
                     "choose a power of two"};
    add_reorder(plan, Ordering::within_sensor);
    Spectrum::Spec spec{holding_spec(plan), column.column.index, window, plan.output.timing.max_ahead};
    const Field& source = input.fields[spec.field];
    Field result{
        .name = "amplitude", .measured = true, .quality_window = source.quality_window, .ancestors = source.ancestors};
    spec.output = {input.time, input.keys, {{.name = "frequency"}, result, result}};
    spec.output.fields[1].biased = true;
    spec.output.fields[2].name = "phase";
    DECANT_TRY(spec.output.validate());
    const Lineage of_bin{Lineage::Kind::mean, {{spec.field, 1}}};
    add_holding<Spectrum>(plan, "spectrum", column.name + " OVER " + window.text(), std::move(spec),
                          {Effect::Kind::spectrum, {}, window, {{1, of_bin}, {2, of_bin}}});
    plan.output.summarised = true;
    plan.output.has_period = plan.output.marks_end = false;
    plan.output.timing.every = 0;
    return Ok{};
}

}  // namespace decant
