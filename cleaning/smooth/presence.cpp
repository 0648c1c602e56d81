// presence(epoch => 200ms): which tags are there, from a reader that misses many of their answers.
//
// As in SMURF, each tag has a window that grows while its reads are steady, and is cut back when they change. The tag
// is gone once it has been missed for longer than its read rate makes likely.
#include <bitset>

#include "cleaning/smooth/smooth.h"
#include "cleaning/stages/stages.h"
#include "engine/exec/holding.h"
#include "engine/exec/loss_ledger.h"
#include "engine/ops/ops.h"

namespace decant {
namespace {

using Epochs = std::bitset<limits::presence_epochs>;

// The logarithm of the chance of so many reads, at the rate that suits them best.
double likelihood(double reads, double epochs) {
    const auto part = [&](double count) { return count > 0 ? count * std::log(count / epochs) : 0; };
    return part(reads) + part(epochs - reads);
}

struct ReadWindow {
    Epochs reads;  // The newest is the lowest.
    size_t size = 0;
    size_t misses = 0;  // The epochs since the last read.
    size_t stay = 0;
    size_t is_present = 0;

    [[nodiscard]] double reads_in(size_t newest) const {
        return static_cast<double>((reads << (reads.size() - newest)).count());
    }

    void skip(size_t epochs) {
        reads <<= epochs;
        size = std::min(size + epochs, reads.size());
        // Back so soon, it was most likely never away.
        stay = misses + epochs <= reads.size() / 4 ? stay + epochs : 0;
    }

    void add(bool is_read) {
        reads <<= 1;
        reads[0] = is_read;
        size = std::min(size + 1, reads.size());
        ++stay;
        misses = is_read ? 0 : misses + 1;
    }

    // The read rate now, over all the epochs at which it may have changed. A change that is clear cuts the window.
    double weigh_changes() {
        constexpr double chance_of_change = 1e-3;
        constexpr double clear_evidence = 12;
        const double all = reads_in(size);
        const double if_steady = likelihood(all, static_cast<double>(size));
        double weights = 1;
        double rate = all / static_cast<double>(size);
        std::pair<double, size_t> cut{clear_evidence, size};
        for (size_t newest = 2; newest + 2 <= size; newest += 1 + (newest / 4)) {
            const double recent = reads_in(newest);
            const auto epochs = static_cast<double>(newest);
            const double evidence =
                likelihood(recent, epochs) + likelihood(all - recent, static_cast<double>(size - newest)) - if_steady;
            // It stands for the epochs that are skipped too, and pays for having a rate of its own.
            const double weight = chance_of_change * (1 + (epochs / 4)) / std::sqrt(epochs) * std::exp(evidence);
            weights += weight;
            rate += (((recent + 0.5) / (epochs + 1)) - rate) * weight / weights;
            if (recent > 0) cut = std::max(cut, {evidence, newest});
        }
        size = cut.second;
        return rate;
    }

    // The chance of the misses, over all the rates that the reads before them leave open.
    [[nodiscard]] double chance_of_misses() const {
        const size_t epochs = std::max(std::min(size, stay), misses);
        const double hits = reads_in(epochs) + 1;
        const double earlier = static_cast<double>(epochs - misses) + 3;
        double chance = 1;
        for (size_t miss = 0; miss < misses; ++miss)
            chance *= std::max(0.0, 1 - (hits / (earlier + static_cast<double>(miss))));
        return chance;
    }
    void persist(Archive& archive) {
        constexpr size_t word_bits = 64;
        std::array<uint64_t, limits::presence_epochs / word_bits> words{};
        for (size_t i = 0; i < words.size(); ++i)
            words.at(i) = (reads >> (i * word_bits) & Epochs(UINT64_MAX)).to_ullong();
        archive(1, words, 2, size, 3, misses, 4, stay, 5, is_present);
        for (size_t i = 0; i < words.size(); ++i) reads |= Epochs(words.at(i)) << (i * word_bits);
    }
};

class Presence {
public:
    struct Spec : HoldingSpec {
        Duration epoch;
        double miss;  // 0 if it follows from how long tags stay.
    };
    static constexpr std::string_view quality_rule = "the read rate has the error of a share of its window's epochs";
    static FrameId state_id(const Spec& spec) { return {"presence", 1, fingerprint_of(spec.epoch)}; }

    struct State {
        ReadWindow window;
        StoredRow row;  // The row of the last epoch, if the tag is present.

        void persist(Archive& archive) { archive(1, window, 2, row); }
    };

    Presence(const Spec& spec, const OperatorContext& context) : spec_(spec), losses_(context.keys) {}

    Loss lose(const Loss& loss) {
        losses_.add(loss, LossLedger::minute_at(loss.start));
        return loss;
    }

    void take(State& state, const Batch& batch, size_t row, Batch& out) {
        if (!losses_.empty()) update_losses(state, batch.sensors[row], batch.times[row]);
        newest_ = batch.times[row];
        if (!batch.kept(row) || !(batch.columns.back().reals[row] > 0)) return;
        // After a FLUSH an epoch can come twice. An earlier one means that the stream's clock has gone back.
        const bool is_repeat = batch.times[row] <= state.row.time && batch.times[row] >= state.row.time - spec_.epoch;
        if (is_repeat && state.window.is_present != 0) return;
        // A tag that is heard now and then from afar must not count as new each time.
        if (state.window.size > 0 && batch.times[row] > state.row.time)
            state.window.skip(static_cast<size_t>((batch.times[row] - state.row.time) / spec_.epoch) - 1);
        state.row.take(batch, row);
        state.window.add(true);
        state.window.is_present = 1;
        write(state, batch.sensors[row], RowState::kept, out);
    }

    [[nodiscard]] Time deadline(const State& state) const {
        return state.window.is_present != 0 ? state.row.time + (2 * spec_.epoch) : max_time;
    }
    [[nodiscard]] Time held_from(const State& state) const {
        return state.window.is_present != 0 ? state.row.time + spec_.epoch : max_time;
    }

    void expire(State& state, SensorId id, Batch& out) {
        ReadWindow& window = state.window;
        state.row.time += spec_.epoch;
        window.add(false);
        // A tag that has stayed long is less likely to leave just now.
        const double chance_to_leave = 0.2 / static_cast<double>(window.stay - window.misses);
        const bool is_present = window.misses < window.reads.size() / 2 &&
                                window.chance_of_misses() > (spec_.miss > 0 ? spec_.miss : chance_to_leave);
        // An unwanted row tells a later MERGE not to miss the tag.
        write(state, id, is_present ? RowState::kept : RowState::unwanted, out);
        window.is_present = is_present ? 1 : 0;
    }

    void close(State& state, SensorId id, Batch& out) {
        while (spec_.ordered && held_from(state) <= newest_) expire(state, id, out);
    }

    void persist(Archive& archive) { archive(1, newest_, 2, losses_); }

private:
    [[nodiscard]] Duration span_of(size_t epochs) const {
        return spec_.epoch * std::min(static_cast<Duration>(epochs), 1 + (longest_duration / spec_.epoch));
    }

    void update_losses(const State& state, SensorId id, Time time) {
        const Duration longest = span_of(limits::presence_epochs);
        if (spec_.ordered && time / longest > newest_ / longest) losses_.forget_before(time - longest);
        if (state.window.size == 0) losses_.admit(id);
    }

    void write(State& state, SensorId id, RowState row_state, Batch& out) {
        ReadWindow& window = state.window;
        const double rate = window.weigh_changes();
        const auto size = static_cast<double>(window.size);
        const double reads = window.reads_in(window.size);
        // Agresti and Coull's, which is not 0 when every epoch had a read.
        const double share = (reads + 3) / (size + 6);
        const double variance = (share * (1 - share) / (size + 6)) + (std::pow(share - rate, 2) / 2);
        Cell& cell = state.row.cells.back();
        cell.measurement = {.value = rate, .variance = 0, .lasting = variance, .amount = reads};
        cell.colour = white;
        // An epoch that a limit has emptied looks like a miss.
        const Time end = state.row.time + spec_.epoch;
        if (losses_.close(id, {end - span_of(window.size), end}, end - span_of(limits::presence_epochs)))
            cell.measurement.variance = unknown;
        state.row.write(out, id, row_state);
    }

    const Spec& spec_;
    Time newest_ = min_time;
    LossLedger losses_;
};

}  // namespace

Status add_presence(Plan& plan, const MethodRequest& request) {
    DECANT_TRY(request.check_arguments({"epoch", "miss"}));
    if (!request.columns.empty())
        return Error{"syntax", "presence takes no column", "write SMOOTH USING presence", request.columns.front().span};
    DECANT_LET(epoch_s, request.seconds("epoch"));
    DECANT_LET(miss, request.number("miss", 0, 1e-9, 0.5));
    const Duration epoch = epoch_s > 0 ? std::llround(epoch_s * second) : plan.output.timing.every;
    if (epoch == 0) return request.lacks("the time of one round of the reader", "epoch => 200ms");
    const WindowSpec window = windows_of(epoch);
    const AggregateCall reads{.function = "count", .of_all_rows = true, .name = "read_rate", .text = "count(*)"};
    DECANT_TRY(add_windows(plan, {{reads}, window}, SmoothRole::stage));
    Presence::Spec spec{holding_spec(plan), epoch, miss};
    spec.output.fields.back().whole = false;
    spec.output.fields.back().biased = true;
    add_holding<Presence>(plan, "presence", request.text, spec, {});
    plan.output.window = window;
    // Epochs with no read leave one epoch later than the others.
    plan.output.ordered_per_sensor = !spec.ordered;
    add_reorder(plan, Ordering::within_sensor);
    return Ok{};
}

}  // namespace decant
