// SAMPLE below 1: one row at random from each block of a sensor's rows. The rest are seen before they are dropped, so
// the error of dropping them is measured and need not be guessed.
#include "engine/exec/holding.h"
#include "engine/exec/window_grid.h"
#include "engine/ops/ops.h"
#include "engine/quality/blocks.h"
#include "engine/quality/kernels.h"

namespace decant {
namespace {

// A fraction, since slots are counted from 1970 and a double would lose the edges of blocks.
class Share {
public:
    explicit Share(double rate) {
        const double every = std::round(1 / rate);
        if (std::abs((every * rate) - 1) < 1e-4) {
            out_of_ = static_cast<int64_t>(every);
        } else {
            approach(rate);
        }
    }

    [[nodiscard]] bool is_all() const { return kept_ >= out_of_; }
    // The first slot of the block that has `slot`, and of the next.
    [[nodiscard]] std::pair<int64_t, int64_t> block_at(int64_t slot) const {
        const Wide block = floor_of(Wide{slot} * kept_, out_of_);
        const auto start = [&](Wide number) { return static_cast<int64_t>(-floor_of(-number * out_of_, kept_)); };
        return {start(block), start(block + 1)};
    }

private:
    __extension__ using Wide = __int128;
    // By continued fractions, so that 0.05833333 is 7 in 120, and fits a window of 120 slots.
    void approach(double rate) {
        std::pair<int64_t, int64_t> before{1, 0};
        kept_ = 0;
        for (double rest = rate;
             std::abs((static_cast<double>(kept_) / static_cast<double>(out_of_)) - rate) > 1e-6 * rate;) {
            const auto whole = static_cast<int64_t>((1 / rest) + 1e-9);
            rest = (1 / rest) - static_cast<double>(whole);
            std::tie(before, kept_, out_of_) = std::tuple(std::pair(kept_, out_of_), (whole * kept_) + before.first,
                                                          (whole * out_of_) + before.second);
        }
    }

    static Wide floor_of(Wide number, int64_t divisor) { return (number / divisor) - (number % divisor < 0 ? 1 : 0); }

    int64_t kept_ = 1;
    int64_t out_of_ = 1;
};

// SplitMix64's finaliser.
uint64_t scramble(uint64_t bits) {
    bits = (bits ^ (bits >> 30U)) * 0xBF58'476D'1CE4'E5B9U;
    bits = (bits ^ (bits >> 27U)) * 0x94D0'49BB'1331'11EBU;
    return bits ^ (bits >> 31U);
}

// The time that a row stands for, around the middle of its readings: for a sliding window, only that up to the next.
Window extent_of(const Batch& batch, size_t row) {
    const bool slides = batch.slots[row] == 0 && batch.span_ns[row] >= 1.5 * batch.period_ns[row];
    const Duration length = std::llround(slides ? batch.period_ns[row] : batch.span_ns[row]);
    if (batch.span_ns[row] == 0 || length == 0) return {batch.times[row], min_time};
    const Time start = batch.times[row] + std::llround(batch.centre_s[row] * second) - (length / 2);
    return {start, start + length};
}

// The usable values of one column in a block.
struct Sums {
    double count = 0;
    double mean = 0;
    double squares = 0;
    double accuracy = 0;
    double variance = 0;
    double lasting = 0;
    double completeness = 0;
    double weight = 0;
    double young = 0;
    double young_variance = 0;
    double lowest = unknown;
    double highest = -unknown;
    Time first = min_time;
    Spacing spacing;

    void add(Time time, const Measurement& measurement) {
        if (first == min_time) first = time;
        spacing.step_to(to_seconds(time - first));
        const double offset = measurement.value - mean;
        mean += offset / ++count;
        squares += offset * (measurement.value - mean);
        lowest = std::min(lowest, measurement.value);
        highest = std::max(highest, measurement.value);
        accuracy += measurement.accuracy;
        lasting += std::sqrt(measurement.lasting);
        weight += measurement.weight;
        young += measurement.is_young() ? 1 : 0;
        if (measurement.is_young())
            young_variance = measurement.variance;
        else
            variance += measurement.variance;
    }

    [[nodiscard]] double near_mean(double angle) const {
        return angle + (full_turn * std::round((mean - angle) / full_turn));
    }

    // The kept value's own distance has a say, in case it is a spike. Where many values lie evenly about their mean and
    // have no tails, as on a wave, no dropped one can surprise, and that distance is the better measure.
    [[nodiscard]] double variance_of_choosing(double value) const {
        constexpr double many = 200;
        const double spread = squares / count;
        const double range = highest - lowest;
        const bool is_even =
            count >= many && std::abs(highest + lowest - (2 * mean)) < range / 8 && range * range < 24 * spread;
        return std::lerp(spread, std::pow(value - mean, 2), is_even ? 0.95 : 1.0 / 3);
    }
    void persist(Archive& archive) {
        archive(1, count, 2, mean, 3, squares, 4, accuracy, 5, variance, 6, lasting, 7, completeness, 8, weight, 9,
                young, 10, young_variance, 11, lowest, 12, highest, 13, first, 14, spacing);
    }
};

class Downsample {
public:
    struct Spec : HoldingSpec {
        SampleRequest request;
        uint64_t seed;
        bool on_grid;
    };
    static constexpr std::string_view quality_rule =
        "a row stands for the mean of its block: it has the errors of that mean, and the block's measured spread too";
    static FrameId state_id(const Spec& spec) { return {"downsample", 1, fingerprint_of(spec.on_grid)}; }

    struct Block {
        double rows = 0;
        double kept = 0;
        double unwanted = 0;
        double weight = 0;
        double inner_slots = 0;     // The slots of its rows, which may have been sampled before.
        Time last_ends = min_time;  // The end of its last row, if rows are windows or blocks.
        int64_t end_slot = 0;
        Duration period = 0;
        Time start = min_time;
        Time first = min_time;
        Time ready = min_time;                 // When the last of them could leave the stage above.
        uint64_t missing_values = UINT64_MAX;  // Nulls in the chosen row. The fewest win, then the lowest ticket.
        uint64_t ticket = 0;

        void persist(Archive& archive) {
            archive(1, rows, 2, kept, 3, unwanted, 4, weight, 5, inner_slots, 6, last_ends, 7, end_slot, 8, period, 9,
                    start, 10, first, 11, ready, 12, missing_values, 13, ticket);
        }
    };

    struct State {
        Block block;
        StoredRow chosen;
        std::vector<Sums> sums;
        uint64_t salt = 0;
        int64_t rows_seen = 0;
        Time last = min_time;
        Time last_end = min_time;
        Duration step = 0;
        std::vector<Reach> reaches;

        void persist(Archive& archive) {
            archive(1, block, 2, chosen, 3, sums, 4, salt, 5, rows_seen, 6, last, 7, last_end, 8, step, 9, reaches);
        }
    };

    Downsample(const Spec& spec, const OperatorContext& context)
        : spec_(spec), level_(context.level), parameters_(context.parameters) {}

    void take(State& state, const Batch& batch, size_t row, Batch& out) {
        Block& block = state.block;
        if (block.rows == 0 && !open(state, batch, row)) return out.append(batch, row, row + 1);
        const Time time = batch.times[row];
        if (state.last != min_time && time > state.last) state.step = std::min(time - state.last, longest_duration);
        state.last = time;
        ++state.rows_seen;
        ++block.rows;
        if (block.period == 0)
            block.ready = std::max<Time>(block.ready, time + std::llround(batch.wait_s[row] * second));
        block.inner_slots += std::max(1.0, batch.slots[row]);
        if (block.period == 0) block.last_ends = extent_of(batch, row).end;
        count_values(state, batch, row);
        if (block.period == 0 && state.rows_seen >= block.end_slot) close(state, batch.sensors[row], out);
    }

    static Time deadline(const State& state) {
        const Block& block = state.block;
        if (block.rows == 0) return max_time;
        return block.period > 0 ? block.end_slot * block.period : state.last + std::max(minute, ten_times(state.step));
    }

    static Time held_from(const State& state) { return state.block.rows > 0 ? state.chosen.time : max_time; }
    void expire(State& state, SensorId id, Batch& out) const { close(state, id, out); }

    void close(State& state, SensorId id, Batch& out) const {
        const Block& block = state.block;
        if (block.rows == 0) return;

        const Time end = block.period > 0 ? deadline(state) : end_of_counted(state);
        const auto length = static_cast<double>(end - block.start);
        const double slots =
            block.period > 0 ? std::max(block.rows, length / static_cast<double>(block.period)) : block.rows;
        StoredRow& row = state.chosen;
        RowTiming& timing = row.timing;
        timing.centre_s = to_seconds(block.start - row.time) + (length / second / 2);
        // A block of readings has its middle half a step after theirs, which must not make them seem younger.
        const Time ready =
            block.period > 0 ? end : block.ready + (block.last_ends > block.start ? 0 : (end - state.last) / 2);
        timing.wait_s = (block.period > 0 ? timing.wait_s : 0) + to_seconds(ready - row.time);
        timing.period_ns = std::min(timing.period_ns / rate_of(id, out), static_cast<double>(longest_duration));
        timing.span_ns = length;
        timing.weight = block.weight;
        timing.slots = slots * block.inner_slots / block.rows;
        state.reaches.resize(row.cells.size());
        for (size_t i = 0; i < row.cells.size(); ++i) {
            const Field& field = spec_.input.fields[i];
            if (!field.measured) continue;
            double& value = row.cells[i].measurement.value;
            const bool turns = is_angle(i) && !is_null(value);
            if (turns) value = state.sums[i].near_mean(value);
            // A counter has no mean across a wrap.
            stand_for(row.cells[i], state.sums[i], {block.start, end}, slots - block.unwanted, slots, state.reaches[i],
                      spec_.request.keeps_mean && field.wraps_at == 0);
            if (turns) value = normal_angle(value);
        }
        const RowState if_none_kept = block.unwanted > 0 ? RowState::unwanted : RowState::rejected;
        row.write(out, id, block.kept > 0 ? RowState::kept : if_none_kept);
        state.last_end = end;
        state.block = {};
    }

private:
    [[nodiscard]] double rate_of(SensorId id, const Batch& rows) const {
        return std::min(spec_.request.rate.in(parameters_.of(rows.keys->key(id))), 1.0);
    }
    [[nodiscard]] bool is_angle(size_t field) const { return spec_.input.fields[field].kind == SignalKind::angle; }

    static Time end_of_counted(const State& state) {
        const Block& block = state.block;
        if (block.last_ends > block.start) return block.last_ends;
        const Duration spacing =
            block.rows > 1 ? (state.last - block.first) / (std::llround(block.rows) - 1) : state.step;
        return state.last + std::max<Duration>(spacing, 1);
    }

    // Where rows keep to their period, blocks lie on a grid of time, so that they fit the windows that follow. False if
    // all rows are kept.
    bool open(State& state, const Batch& batch, size_t row) {
        const double rate = rate_of(batch.sensors[row], batch);
        if (std::exchange(last_rate_, rate) != rate) share_ = Share(rate);
        if (share_.is_all()) return false;
        if (state.salt == 0) {
            state.salt = scramble(spec_.seed + 1);
            for (const char c : batch.keys->key(batch.sensors[row]))
                state.salt = scramble(state.salt + static_cast<unsigned char>(c));
        }
        const Time time = batch.times[row];
        Block& block = state.block;
        const bool fits_time = batch.period_ns[row] / rate < static_cast<double>(longest_duration);
        block.period = fits_time && spec_.on_grid ? static_cast<Duration>(batch.period_ns[row]) : 0;
        const auto [first_slot, end_slot] =
            share_.block_at(block.period > 0 ? floor_to(time, block.period) / block.period : state.rows_seen);
        block.end_slot = end_slot;
        block.first = time;
        block.start = block.period > 0
                          ? std::max(first_slot * block.period, state.last_end <= time ? state.last_end : min_time)
                          : extent_of(batch, row).start;
        state.sums.assign(batch.columns.size(), {});
        return true;
    }

    void count_values(State& state, const Batch& batch, size_t row) const {
        Block& block = state.block;
        const bool kept = batch.kept(row);
        block.kept += kept ? 1 : 0;
        block.weight += kept ? batch.weight[row] : 0;
        block.unwanted += batch.states[row] == RowState::unwanted ? 1 : 0;
        uint64_t missing_values = kept ? 0 : limits::columns;
        for (size_t i = 0; i < batch.columns.size(); ++i) {
            if (!spec_.input.fields[i].measured) continue;
            Measurement measurement = batch.columns[i].measurement(row);
            missing_values += is_null(measurement.value) ? 1U : 0U;
            if (is_null(measurement.value) || batch.states[row] == RowState::rejected) continue;
            state.sums[i].completeness += measurement.completeness;
            if (is_angle(i)) measurement.value = state.sums[i].near_mean(measurement.value);
            if (kept) state.sums[i].add(batch.times[row], measurement);
        }
        // With the key in it, sensors keep different instants, and their errors average out in a MERGE.
        const uint64_t ticket = scramble(state.salt + static_cast<uint64_t>(batch.times[row]));
        if (std::pair(missing_values, ticket) >= std::pair(block.missing_values, block.ticket)) return;
        block.missing_values = missing_values;
        block.ticket = ticket;
        state.chosen.take(batch, row);
    }

    void stand_for(Cell& cell, const Sums& sums, Window span, double wanted, double slots, Reach& past,
                   bool keeps_mean) const {
        Measurement& own = cell.measurement;
        own.completeness = std::min(1.0, sums.completeness / slots);
        if (is_null(own.value) || sums.count == 0) return;
        const bool young = sums.young == sums.count;
        const double noise = young ? sums.young_variance : sums.variance / (sums.count - sums.young);
        const double of_mean = noise * window_gain(Kernel::box, sums.count, cell.colour) / sums.count;
        const double spread =
            sums.count > 1 ? (sums.squares / (sums.count - 1)) - (noise == unknown ? 0 : noise - of_mean) : 0;
        const double of_gaps = std::max(0.0, spread) * std::max(0.0, 1 - (sums.completeness / slots)) / sums.count;
        const MeanSquare seen{sums.squares / std::max(1.0, sums.count - 1), noise, sums.count - 1};
        const Blocks blocks(
            {to_seconds(span.end - span.start), to_seconds(std::max(sums.first, span.start) - span.start), sums.spacing,
             sums.count, std::max(0.0, 1 - (sums.count / wanted)), seen},
            past, level_);
        // The bar of one chosen row has room for what a short gap does to the mean.
        const double of_dropping =
            keeps_mean ? blocks.of_mean() + of_gaps
                       : (squared(blocks.hiding()) * blocks.of_mean()) + sums.variance_of_choosing(own.value);
        if (keeps_mean) {
            own.value = sums.mean;
            own.amount *= sums.count;
        }
        own.accuracy = sums.accuracy / sums.count;
        own.variance = or_unknown(of_mean + of_dropping);
        own.lasting = std::pow(sums.lasting / sums.count, 2);
        own.weight = sums.weight;
        own.basis = young && noise == unknown ? Basis::young : Basis::settled;
        if (!cell.colour.is_white())
            cell.colour = mix(colour_of_windows(Kernel::box, sums.count, 1, cell.colour), of_mean, white, of_dropping);
    }

    const Spec& spec_;
    Level level_;
    const Parameters& parameters_;
    double last_rate_ = 1;
    Share share_{1};  // That of `last_rate_`.
};

}  // namespace

void add_downsampling(Plan& plan, const SampleRequest& request) {
    Downsample::Spec spec{holding_spec(plan), request, plan.stages.size(), !plan.output.wanders};
    spec.output.sampled = true;
    const double block = 1 / request.rate.highest;
    plan.output.wanders = plan.output.wanders || request.rate.lowest != request.rate.highest ||
                          std::abs(block - std::round(block)) > 1e-4 * block;
    Effect effect{.kind = Effect::Kind::thin, .rate = request.rate, .takes_ordered_rows = spec.ordered};
    for (size_t field = 0; request.keeps_mean && field < spec.output.fields.size(); ++field)
        effect.lineages[field] = {Lineage::Kind::mean, {{field, 1}}};
    add_holding<Downsample>(plan, "sample", request.rate.text + (request.keeps_mean ? " USING mean" : ""),
                            std::move(spec), std::move(effect));
}

}  // namespace decant
