// Time windows for each sensor. Rows are added as they come, in any order, to the pane that holds their time; so a
// straggler counts for as long as its window is open, and nothing is buffered.
#include <boost/container/small_vector.hpp>
#include <map>
#include <numeric>

#include "cleaning/smooth/smooth.h"
#include "engine/clock/own_clock.h"
#include "engine/exec/loss_ledger.h"
#include "engine/exec/sensor_grids.h"
#include "engine/exec/sensor_states.h"

namespace decant {
namespace {

// A block of SAMPLE goes wholly to the window that has its row. So less than a block at an edge is not missing: it is
// in the next window, or comes from there.
void fit_to_blocks(WindowFacts& facts, const WindowBank::Rows& rows) {
    if (rows.slot_ns == 0) return;
    const auto misfit_of = [&](Duration gap) {
        const double slots = std::round(static_cast<double>(gap) / rows.slot_ns);
        // Where blocks differ in length, the next may be longer than any in this window.
        const double usual = std::ceil((facts.period_ns / rows.slot_ns) - 1e-3);
        const double block = std::max({1.0, std::round(rows.longest_ns / rows.slot_ns), usual});
        if (slots < block) return slots * rows.slot_ns;
        return facts.period_ns > 0 ? std::fmod(slots, block) * rows.slot_ns : 0;
    };
    const double front = misfit_of(rows.covered.start - facts.span.start);
    const double back = misfit_of(facts.span.end - rows.covered.end);
    const auto length = static_cast<double>(facts.span.end - facts.span.start);
    const double covered = std::max(length - front - back, rows.slot_ns);
    facts.stretch = length / covered;
    facts.misfit = ((front * front) + (back * back)) / (covered * covered);
    if (facts.period_ns == 0) return;
    facts.period_ns = rows.slot_ns;
    facts.planned = covered / rows.slot_ns;
}

class TimeWindows final : public Operator {
public:
    using Spec = SmoothSpec;
    static constexpr std::string_view quality_rule = "completeness is the readings used over those expected";
    static FrameId state_id(const Spec& spec) {
        return {"time_windows", 1,
                fingerprint_of(spec.window.fingerprint(), aggregates_fingerprint(spec.aggregates), spec.carried,
                               spec.own_clocks)};
    }

    TimeWindows(const Spec& spec, const OperatorContext& context)
        : spec_(spec),
          timing_(spec.input.timing),
          shift_(spec.input.marks_end ? 1 : 0),
          edge_(shift_ == 0 && std::ranges::any_of(spec.aggregates,
                                                   [](const AggregateSpec& one) { return one.kind->ends_on_edge; })
                    ? 1
                    : 0),
          rejects_(context.rejects),
          grids_(spec.window, context),
          bank_(spec.aggregates, context.level),
          sensors_(context),
          losses_(context.keys),
          forget_after_(context.forget_after),
          out_(spec.output, context.keys) {
        if (timing_.period_varies && !spec.input.summarised) bank_.average_periods();
        for (size_t i = 0; context.audit != nullptr && spec.window.hop == 0 && i < spec.aggregates.size(); ++i) {
            const AggregateSpec& aggregate = spec.aggregates[i];
            if (!GapAudit::suits(*aggregate.kind)) continue;
            const std::string& column = spec.input.schema.fields[aggregate.field].name;
            bank_.audit(i, aggregate, context.level, context.audit->tally(column, AuditTest::gap));
        }
    }

    void push(Batch& batch) override {
        for (size_t row = 0; !losses_.empty() && row < batch.size(); ++row)
            if (!sensors_.has(batch.sensors[row])) losses_.admit(batch.sensors[row]);
        bank_.begin(batch);
        for (size_t row = 0; row < batch.size(); ++row) bank_.assign(slot_for(batch, row));
        bank_.end();
        emit(out_);
    }

    void advance(const Progress& progress) override {
        progress_ = progress;
        Progress own = spec_.own_clocks ? allow_for_next_reading(progress, timing_, fallback_period()) : progress;
        if (own.watermark != min_time) own.watermark -= shift_ + edge_;
        if (own.sealed != min_time) own.sealed -= shift_;
        closed_end_ = grids_.closed_end_after(own, closed_end_);
        open_from_ = grids_.open_from(closed_end_);

        bool is_done = true;
        if (!spec_.own_clocks) {
            is_done = close_due(progress.flush ? max_time : closed_end_);
        } else if (progress.flush) {
            for (const SensorId id : sensors_.known()) is_done = close_own(id, max_time) && is_done;
        }
        sensors_.sweep(progress, [&](SensorId id, const Sensor& sensor) {
            if (spec_.own_clocks) close_own(id, max_time);
            if (!sensor.panes.empty()) return false;
            bank_.forget(id, out_.keys->key(id));
            grids_.forget(id);
            if (id < extras_.size()) extras_[id] = {};
            return true;
        });
        emit(out_);
        // The rows of one window leave together, and room for so many would lie idle until the next.
        if (out_.times.capacity() > 8 * limits::batch_rows) out_ = out_.blank();
        own.watermark = open_from_;
        if (!is_done) {
            own.flush = own.last = false;
            if (!due_.empty()) own.watermark = std::min(open_from_, grids_.open_from(due_.begin()->first - 1));
        }
        if (progress.sweep)
            losses_.forget_before(spec_.own_clocks ? progress.stream_watermark - forget_after_ - spec_.window.longest()
                                                   : own.watermark);
        next().advance(own);
    }

    void lose(const Loss& loss) override {
        const Loss own{loss.key, loss.start - shift_, loss.end - shift_, loss.rows};
        const WindowGrid& grid = grids_.of(loss.key ? out_.keys->find(*loss.key) : no_sensor);
        const Window pane = grid.pane_at(own.start);
        const bool is_news = losses_.add(own, pane);
        const Time start = grid.open_from(own.start);
        const Duration hop = spec_.window.hop;
        const Time end = hop > 0 ? floor_to(own.end - 1, hop) + hop : grid.pane_at(own.end - 1).end;
        // Later stages expect the rows of a sensor that they know, but not those of one that never got this far.
        const bool is_stranger = is_news && loss.key && !sensors_.has(out_.keys->find(*loss.key));
        const double rows = hop > 0 ? static_cast<double>(end - start) / static_cast<double>(hop) : 1;
        if (start < end) next().lose({loss.key, start, end, is_stranger ? rows : 0});
    }

    void apply(const Parameters& /*parameters*/) override {
        if (!spec_.window.size.tuned()) return;
        Time in_use = closed_end_;
        for (SensorId id = 0; id < sensors_.id_bound(); ++id) {
            for (const Pane& pane : sensors_[id].panes) {
                // A window from a wrong clock must not put the change off for ever.
                const bool is_near =
                    closed_end_ == min_time || pane.span.start - closed_end_ <= timing_.max_ahead + timing_.lateness;
                if (is_near) in_use = std::max(in_use, pane.span.start);
            }
        }
        for (SensorId id = 0; id < sensors_.id_bound(); ++id)
            if (sensors_.has(id)) grids_.resize_own(id, in_use);
        grids_.resize_shared(in_use);
    }

    void persist(Archive& archive) override {
        archive(1, grids_.shared(), 2, bank_, 3, sensors_, 4, extras_, 5, due_, 6, closed_end_, 7, open_from_, 8,
                progress_, 9, losses_, 10, grids_);
    }

    [[nodiscard]] std::optional<Time> oldest_usable() const override {
        return spec_.own_clocks || open_from_ == min_time ? min_time : open_from_ + shift_;
    }

private:
    struct Pane {
        Window span;
        uint64_t slot;

        void persist(Archive& archive) { archive(1, span, 2, slot); }
    };
    struct Sensor {
        // The open panes, in order of time. There are two while a window waits for its stragglers.
        boost::container::small_vector<Pane, 2> panes;
        Window due;  // The next window to close, while there are panes.

        void persist(Archive& archive) { archive(1, panes, 2, due); }
    };

    // What only some queries need of a sensor.
    struct Extra {
        OwnClock clock;
        Time own_closed_end = min_time;
        Carried carried;

        void persist(Archive& archive) { archive(1, clock, 2, own_closed_end, 3, carried); }
    };

    Extra& extra_of(SensorId id) {
        if (id >= extras_.size()) extras_.resize(sensors_.id_bound());
        return extras_[id];
    }

    [[nodiscard]] Duration fallback_period() const {
        return spec_.window.hop > 0 ? spec_.window.hop : spec_.window.longest();
    }

    uint32_t slot_for(const Batch& batch, size_t row) {
        const SensorId id = batch.sensors[row];
        const Time time = batch.times[row] - shift_;
        Sensor& sensor = sensors_.hear(id);
        if (spec_.own_clocks) follow_own_clock(id, time);
        const bool in_last_pane = !sensor.panes.empty() && sensor.panes.back().span.contains(time);
        return in_last_pane ? static_cast<uint32_t>(sensor.panes.back().slot) : slot_in_other_pane(batch, row);
    }

    [[gnu::noinline]] uint32_t slot_in_other_pane(const Batch& batch, size_t row) {
        const SensorId id = batch.sensors[row];
        const Time time = batch.times[row] - shift_;
        Sensor& sensor = sensors_[id];

        const Time closed_end = spec_.own_clocks ? extra_of(id).own_closed_end : closed_end_;
        if (sensor.panes.empty()) grids_.admit(id, closed_end);
        const WindowGrid& grid = grids_.of(id);
        if (const Time open_from = grid.open_from(closed_end); time < open_from) {
            reject_late(rejects_, spec_.input.schema, batch, row, open_from);
            return no_slot;
        }
        if (!spec_.carried.empty()) extra_of(id).carried.take(spec_, batch, row);
        const auto place =
            std::ranges::upper_bound(sensor.panes, time, {}, [](const Pane& pane) { return pane.span.end; });
        if (place != sensor.panes.end() && place->span.contains(time)) return static_cast<uint32_t>(place->slot);

        if (bank_.is_full()) {
            lose_row(rejects_, spec_.input.schema, batch, row, "open_panes");
            return no_slot;
        }
        const Duration size = spec_.window.size.largest;
        bank_.share_with(id, spec_.window.hop > 0 ? static_cast<size_t>(size / std::gcd(size, spec_.window.hop)) : 1);
        const Window first = grid.first_ending_after(std::max(time, closed_end));
        if (sensor.panes.empty() || first.end < sensor.due.end) schedule(id, first);
        const Window span = grid.pane_at(time);
        const uint32_t slot = bank_.open_slot();
        sensor.panes.insert(place, {span, slot});
        bank_.holds_window(slot, span);
        return slot;
    }

    void follow_own_clock(SensorId id, Time time) {
        Extra& sensor = extra_of(id);
        const Time before = sensor.clock.watermark;
        sensor.clock.observe(time, timing_, progress_);
        if (sensor.clock.watermark < before) sensor.own_closed_end = min_time;
        close_own(id, sensor.clock.watermark - edge_);
        sensor.own_closed_end = std::max(sensor.own_closed_end, sensor.clock.watermark - edge_);
    }

    // A row is in many sliding windows, so closing those may have to be put off.
    [[nodiscard]] bool must_put_off() const { return spec_.window.hop > 0 && must_stop(); }

    // Like `close_due`, false if some are put off.
    bool close_own(SensorId id, Time closed_end) {
        const Sensor& sensor = sensors_[id];
        while (!sensor.panes.empty() && sensor.due.end <= closed_end) {
            if (must_put_off()) return false;
            extra_of(id).own_closed_end = std::max(extra_of(id).own_closed_end, sensor.due.end);
            close_next(id);
        }
        return true;
    }

    void schedule(SensorId id, Window window) {
        sensors_[id].due = window;
        if (!spec_.own_clocks) due_[window.end].push_back(id);
    }

    bool close_due(Time closed_end) {
        while (!due_.empty() && due_.begin()->first <= closed_end) {
            if (must_put_off()) return false;
            auto entry = due_.extract(due_.begin());
            out_.keys->sort(entry.mapped());
            for (const SensorId id : entry.mapped()) {
                const bool still_due = !sensors_[id].panes.empty() && sensors_[id].due.end == entry.key();
                if (still_due) close_next(id);
            }
            if (out_.size() >= limits::batch_rows) emit(out_);
        }
        return true;
    }

    void close_next(SensorId id) {
        Sensor& sensor = sensors_[id];
        const Window window = sensor.due;
        const Window following = grids_.of(id).first_ending_after(window.end);
        const Time next_start = spec_.window.hop > 0 ? following.start : window.end;
        slots_.clear();
        for (size_t i = 0; i < sensor.panes.size() && sensor.panes[i].span.start < window.end; ++i)
            slots_.push_back(static_cast<uint32_t>(sensor.panes[i].slot));
        write_row(id, window, next_start);

        const auto used_up =
            std::ranges::find_if(sensor.panes, [&](const Pane& pane) { return pane.span.start >= next_start; });
        for (auto pane = sensor.panes.begin(); pane != used_up; ++pane)
            bank_.free_slot(static_cast<uint32_t>(pane->slot));
        sensor.panes.erase(sensor.panes.begin(), used_up);
        if (!sensor.panes.empty())
            schedule(id, grids_.of(id).first_ending_after(std::max(sensor.panes.front().span.start, window.end)));
    }

    void write_row(SensorId id, Window window, Time next_start) {
        const bool instant = spec_.window.kind == WindowSpec::Kind::instant;
        const auto length = static_cast<double>(window.end - window.start);
        const auto hop = static_cast<double>(next_start - window.start);
        const WindowBank::Rows rows = bank_.rows_in(slots_);
        const double period_ns = instant ? 0 : rows.period_ns;
        WindowFacts facts{.owner = id,
                          .span = window,
                          .next_start = next_start + shift_ + edge_,
                          .period_ns = period_ns,
                          .planned = period_ns > 0 ? length / period_ns : 0,
                          .lost = losses_.close(id, window, next_start),
                          .overlap = length / hop};
        if (shift_ + edge_ > 0) facts.key = out_.keys->key(id);
        if (const auto& panes = sensors_[id].panes; edge_ > 0 && slots_.size() < panes.size())
            facts.next_slot = static_cast<uint32_t>(panes[slots_.size()].slot);
        WindowBank::Label label{window.start, (instant ? window.start : window.end) + timing_.lateness,
                                instant ? 0 : hop, instant ? 0 : length};
        if (rows.is_sampled() && !instant) {
            fit_to_blocks(facts, rows);
            if (rows.longest_ns > length) label.windows_in_block = 1 / facts.stretch;
        }
        if (bank_.close(slots_, facts, label, out_) && !spec_.carried.empty()) extra_of(id).carried.write(out_);
    }

    const Spec& spec_;
    const Timing& timing_;
    Duration shift_;  // Under MARKS END, a reading belongs to the instant before its timestamp.
    Duration edge_;   // `increase` needs the instant after a window too.
    RowRejects& rejects_;

    SensorGrids grids_;
    WindowBank bank_;
    SensorStates<Sensor> sensors_;
    LossLedger losses_;
    Duration forget_after_;
    std::vector<Extra> extras_;
    std::map<Time, std::vector<SensorId>> due_;  // Sensors by the end of their next window. An entry may be stale.
    Time closed_end_ = min_time;
    Time open_from_ = min_time;
    Progress progress_;

    Batch out_;
    std::vector<uint32_t> slots_;
};

}  // namespace

void add_time_windows(Plan& plan, std::string name, std::string text, SmoothSpec spec) {
    if (spec.window.kind == WindowSpec::Kind::instant) spec.input.marks_end = false;
    plan.add<TimeWindows>(std::move(name), std::move(text), std::move(spec));
}

}  // namespace decant
