// Windows of so many rows for each sensor. A sensor's rows come in order of time.
#include <numeric>

#include "cleaning/smooth/smooth.h"
#include "engine/exec/loss_ledger.h"
#include "engine/exec/sensor_states.h"

namespace decant {
namespace {

class RowWindows final : public Operator {
public:
    using Spec = SmoothSpec;
    static constexpr std::string_view quality_rule =
        "completeness is the readings used over those expected between the first row and the last";
    static FrameId state_id(const Spec& spec) {
        return {"row_windows", 1,
                fingerprint_of(spec.window.fingerprint(), aggregates_fingerprint(spec.aggregates), spec.carried)};
    }

    RowWindows(const Spec& spec, const OperatorContext& context)
        : spec_(spec),
          rejects_(context.rejects),
          parameters_(context.parameters),
          bank_(spec.aggregates, context.level, true),
          sensors_(context),
          losses_(context.keys),
          forget_after_(context.forget_after),
          out_(spec.output, context.keys) {}

    void push(Batch& batch) override {
        constexpr size_t rows_between_looks = 256;
        bank_.begin(batch);
        size_t row = 0;
        for (; row < batch.size(); ++row) {
            // A row is in many sliding windows, so a batch may take too long.
            if (spec_.window.hop > 0 && (row + 1) % rows_between_looks == 0 && must_stop()) break;
            add_row(batch, row);
        }
        for (; row < batch.size(); ++row) lose_row(rejects_, spec_.input.schema, batch, row, "reading_micros");
        bank_.end();
        emit(out_);
    }

    void advance(const Progress& progress) override {
        if (progress.watermark < input_watermark_) announced_.watermark = min_time;
        input_watermark_ = progress.watermark;
        // Whether a silent sensor's short window is late must not depend on when time was last told.
        if (progress.flush || progress.sweep)
            announce({progress.watermark, announced_.sealed, progress.stream_watermark});
        if (progress.flush)
            for (const SensorId id : sensors_.known()) close_short(id);
        sensors_.sweep(progress, [&](SensorId id, const Sensor& /*sensor*/) {
            close_short(id);
            bank_.forget(id, out_.keys->key(id));
            return true;
        });
        if (progress.sweep) losses_.forget_before(progress.stream_watermark - forget_after_);
        announce(progress);
    }

    void lose(const Loss& loss) override {
        losses_.add(loss, LossLedger::minute_at(loss.start));
        next().lose({loss.key, loss.start, loss.end, 0});
    }

    void persist(Archive& archive) override {
        // 1 was the size.
        archive(2, bank_, 3, sensors_, 4, input_watermark_, 5, announced_, 6, losses_);
    }
    [[nodiscard]] std::optional<Time> oldest_usable() const override { return min_time; }

private:
    struct Pane {
        uint64_t slot;
        int64_t window_size;  // The size of the window that starts at this pane, if one does.
        int64_t rows = 0;
        Time first = max_time;

        void persist(Archive& archive) { archive(1, slot, 2, window_size, 3, rows, 4, first); }
    };
    struct Sensor {
        std::vector<Pane> panes;  // A window starts at the first.
        int64_t rows = 0;
        int64_t unused_rows = 0;  // Rows that have been in no window yet.
        Time last = min_time;
        Duration patience = 0;
        Carried carried;
        void persist(Archive& archive) { archive(1, panes, 2, rows, 3, unused_rows, 4, last, 5, patience, 6, carried); }
    };

    [[nodiscard]] int64_t hop_of(const Pane& pane) const {
        return spec_.window.hop > 0 ? spec_.window.hop : pane.window_size;
    }

    [[nodiscard]] bool is_full(const Pane& pane) const {
        const bool size_may_vary = spec_.window.size.tuned() && spec_.window.hop > 0;
        return pane.rows >= (size_may_vary ? 1 : std::gcd(pane.window_size, hop_of(pane)));
    }

    static bool is_silent(const Sensor& sensor, Time now) { return now - sensor.last > sensor.patience; }

    void add_row(const Batch& batch, size_t row) {
        const SensorId id = batch.sensors[row];
        const Time time = batch.times[row];
        if (!sensors_.has(id)) losses_.admit(id);
        Sensor& sensor = sensors_.hear(id);

        if (spec_.input.awaited && !sensor.panes.empty() && is_silent(sensor, time)) close_short(id);
        // A later query stopped waiting for this sensor. Tell it now, so that it does not depend on the batches.
        if (spec_.input.ordered && !sensor.panes.empty() && is_silent(sensor, time)) {
            Progress progress = announced_;
            progress.watermark = time;
            announce(progress);
        }
        const bool needs_pane = sensor.panes.empty() || is_full(sensor.panes.back());
        if (needs_pane && bank_.is_full()) {
            lose_row(rejects_, spec_.input.schema, batch, row, "open_panes");
            return bank_.assign(no_slot);
        }
        if (needs_pane) {
            const int64_t size = spec_.window.size.in(parameters_.of(batch.keys->key(id)));
            sensor.panes.push_back({bank_.open_slot(), size});
            bank_.share_with(id, static_cast<size_t>(size / std::gcd(size, hop_of(sensor.panes.back()))));
        }
        Pane& pane = sensor.panes.back();
        bank_.assign(static_cast<uint32_t>(pane.slot));
        if (needs_pane) sensor.carried.take(spec_, batch, row);
        sensor.patience = patience_for(sensor, time, static_cast<Duration>(batch.period_ns[row]));
        sensor.last = time;
        if (!batch.kept(row)) return;

        pane.first = std::min(pane.first, time);
        ++pane.rows;
        ++sensor.rows;
        ++sensor.unused_rows;
        while (!sensor.panes.empty() && sensor.rows >= sensor.panes.front().window_size) {
            write_row(id);
            drop_rows(sensor, hop_of(sensor.panes.front()));
        }
    }

    [[nodiscard]] Duration patience_for(const Sensor& sensor, Time time, Duration period) const {
        if (period > 0) return ten_times(period);
        return std::max(spec_.input.timing.max_ahead, sensor.last == min_time ? 0 : ten_times(time - sensor.last));
    }

    void write_row(SensorId id) {
        Sensor& sensor = sensors_[id];
        const Pane& front = sensor.panes.front();
        slots_.clear();
        int64_t taken = 0;
        Time next_start = max_time;
        for (size_t i = 0; i < sensor.panes.size() && taken < front.window_size; ++i) {
            if (taken == hop_of(front)) next_start = sensor.panes[i].first;
            slots_.push_back(static_cast<uint32_t>(sensor.panes[i].slot));
            taken += sensor.panes[i].rows;
        }
        sensor.unused_rows = std::min(sensor.unused_rows, sensor.rows - taken);

        const WindowBank::Rows rows = bank_.rows_in(slots_);
        const auto period = static_cast<Duration>(rows.period_ns);
        const auto hop = static_cast<double>(hop_of(front));
        WindowFacts facts{
            .owner = id,
            .key = out_.keys->key(id),
            .span = {rows.origin - (period / 2), rows.last + (period / 2)},
            .next_start = next_start,
            .period_ns = rows.period_ns,
            .planned = period > 0 ? std::round(static_cast<double>(rows.last - rows.origin) / rows.period_ns) + 1 : 0,
            .shortfall = static_cast<double>(front.window_size - taken),
            .overlap = static_cast<double>(front.window_size) / hop,
            .by_rows = true};
        // A short window may have been cut short by the losses that followed it.
        const Time end = taken < front.window_size ? rows.last + 1 + sensor.patience : rows.last + 1;
        facts.lost = losses_.close(id, {rows.origin, end}, std::min(next_start, end));
        if (rows.is_sampled() && period > 0)
            facts.planned = std::round(static_cast<double>(rows.covered.end - rows.covered.start) / rows.slot_ns);
        const double span_ns = static_cast<double>(rows.last - rows.origin) + std::max(rows.period_ns, rows.longest_ns);
        const double next_period_ns = std::min(hop * rows.period_ns, static_cast<double>(longest_duration));
        if (bank_.close(slots_, facts, {std::min(rows.first, rows.last), rows.last, next_period_ns, span_ns}, out_))
            sensor.carried.write(out_);
    }

    void drop_rows(Sensor& sensor, int64_t count) {
        auto pane = sensor.panes.begin();
        for (; pane != sensor.panes.end() && count > 0; ++pane) {
            count -= pane->rows;
            sensor.rows -= pane->rows;
            bank_.free_slot(static_cast<uint32_t>(pane->slot));
        }
        sensor.panes.erase(sensor.panes.begin(), pane);
    }

    // No more rows will come, so those that are in no window yet get a short one.
    void close_short(SensorId id) {
        Sensor& sensor = sensors_[id];
        if (sensor.unused_rows > 0) write_row(id);
        drop_rows(sensor, INT64_MAX);
    }

    // A window is labelled by its first row, so later stages wait for the open ones: but not for a silent sensor's.
    void announce(Progress progress) {
        const Time now = progress.watermark;
        for (SensorId id = 0; spec_.input.awaited && now != min_time && id < sensors_.id_bound(); ++id)
            if (!sensors_[id].panes.empty() && is_silent(sensors_[id], now)) close_short(id);
        emit(out_);
        for (SensorId id = 0; now != min_time && id < sensors_.id_bound() && progress.watermark > announced_.watermark;
             ++id) {
            const Sensor& sensor = sensors_[id];
            if (!sensor.panes.empty() && !is_silent(sensor, now))
                progress.watermark = std::min(progress.watermark, sensor.panes.front().first);
        }
        progress.watermark = std::max(progress.watermark, announced_.watermark);
        announced_ = {progress.watermark, progress.sealed, progress.stream_watermark};
        next().advance(progress);
    }

    const Spec& spec_;
    RowRejects& rejects_;
    const Parameters& parameters_;
    WindowBank bank_;
    SensorStates<Sensor> sensors_;
    LossLedger losses_;
    Duration forget_after_;
    Time input_watermark_ = min_time;
    Progress announced_;

    Batch out_;
    std::vector<uint32_t> slots_;
};

}  // namespace

void add_row_windows(Plan& plan, std::string text, SmoothSpec spec) {
    plan.add<RowWindows>("smooth", std::move(text), std::move(spec));
}

}  // namespace decant
