// The step that shares each rise of a COUNTER out over the panes that it spans. It holds the clock back meanwhile, so
// that their windows stay open.
#include <fmt/format.h>

#include "cleaning/aggregates/counter_track.h"
#include "cleaning/aggregates/departed.h"
#include "cleaning/aggregates/shared_increase.h"
#include "engine/base/text.h"
#include "engine/exec/holding.h"
#include "engine/ops/ops.h"

namespace decant {
namespace {

constexpr size_t share_parts = 3;

class CounterSharing {
public:
    struct Spec : HoldingSpec {
        std::vector<size_t> counters;
        WindowSpec window;
        Timing timing;
        Duration shift;  // Under MARKS END, a row belongs to the instant before its timestamp.
    };
    static constexpr std::string_view quality_rule =
        "a rise is shared by time; each share may be off by as much as the counter has been known to gain in that time";
    static FrameId state_id(const Spec& spec) {
        return {"counter_sharing", 1, fingerprint_of(spec.counters, spec.window.fingerprint())};
    }

    struct Counter {
        CounterTrack track;
        Time deadline = max_time;   // Until then, windows wait for its next reading.
        Time open_from = min_time;  // Earlier windows may have closed.

        void persist(Archive& archive) { archive(1, track, 2, deadline, 3, open_from); }
    };
    struct WaitingRow : StoredRow {
        RowState state = RowState::kept;

        void persist(Archive& archive) { archive(1, static_cast<StoredRow&>(*this), 2, state); }
    };
    struct State {
        std::vector<Counter> counters;
        StoredRow blank;  // A row with only the values that follow from the keys.
        // Under CLOCK PER SENSOR a row closes its sensor's windows, so it must not pass the shares before it.
        std::vector<WaitingRow> waiting;

        void persist(Archive& archive) { archive(1, counters, 2, blank, 3, waiting); }
    };

    CounterSharing(const Spec& spec, const OperatorContext& context)
        : spec_(spec),
          rejects_(context.rejects),
          level_(context.level),
          forget_after_(context.forget_after),
          grid_(spec.window, context.parameters) {}

    void apply(const Parameters& parameters) { grid_.resize(parameters.values, min_time); }
    void observe(const Progress& progress) {
        known_until_ = std::max(known_until_, progress.known_until);
        if (progress.flush && progress.sealed != min_time && !spec_.timing.clock_per_sensor)
            sealed_end_ = open_after_flush(progress.sealed);
    }

    void take(State& state, const Batch& batch, size_t row, Batch& out) {
        const SensorId id = batch.sensors[row];
        const Time time = batch.times[row];
        if (state.counters.empty()) begin(state, batch, row);
        take_fixed_fields(state.blank, batch, row);
        state.blank.timing = {
            .wait_s = batch.wait_s[row], .readings = 0, .period_ns = batch.period_ns[row], .weight = 0};
        for (size_t i = 0; batch.kept(row) && i < spec_.counters.size(); ++i) {
            const Column& column = batch.columns[spec_.counters[i]];
            const Reading reading{time, column.reals[row]};
            if (is_null(reading.value)) continue;
            if (column.quality.completeness[row] > 0 || state.counters[i].track.can_use_made_up(reading))
                follow(state.counters[i], i, reading, batch.period_ns[row]);
            else
                wait_on(state.counters[i], time, batch.period_ns[row]);
        }
        WaitingRow& own = state.waiting.emplace_back();
        own.take(batch, row);
        own.state = batch.states[row];
        own.cells.resize(spec_.output.fields.size(), absent_cell());
        const auto is_settled = [](const Counter& counter) {
            return counter.deadline == max_time || counter.track.is_settled();
        };
        write(state, id, time,
              !spec_.timing.clock_per_sensor || std::ranges::all_of(state.counters, is_settled) ||
                  state.waiting.size() > limits::repair_rows,
              out);
    }

    static Time deadline(const State& state) {
        Time soonest = max_time;
        for (const Counter& counter : state.counters) soonest = std::min(soonest, counter.deadline);
        return soonest;
    }
    [[nodiscard]] Time held_from(const State& state) const {
        Time earliest = state.waiting.empty() ? max_time : state.waiting.front().time;
        for (const Counter& counter : state.counters)
            if (counter.deadline != max_time)
                earliest = std::min(earliest, std::max(counter.track.settled_until(), counter.open_from) + spec_.shift);
        return earliest;
    }
    void expire(State& state, SensorId id, Batch& out) {
        const Time now = deadline(state);
        for (size_t i = 0; i < state.counters.size(); ++i) {
            Counter& counter = state.counters[i];
            if (counter.deadline != now) continue;
            counter.deadline = max_time;
            // Readings that raise a doubt go on waiting for those after the outage.
            CounterTrack settled = counter.track;
            settled.settle(wraps_at(i), steps_);
            if (std::ranges::all_of(steps_, [](const CounterStep& step) { return step.doubt == 0 && step.rise > 0; }))
                counter.track = std::move(settled);
            else
                steps_.clear();
            share_steps(counter, i);
        }
        write(state, id, now, true, out);
    }
    void close(State& state, SensorId id, Batch& out) {
        Time now = min_time;
        for (size_t i = 0; i < state.counters.size(); ++i) {
            Counter& counter = state.counters[i];
            if (std::exchange(counter.deadline, max_time) == max_time) continue;
            counter.track.settle(wraps_at(i), steps_);
            share_steps(counter, i);
            now = std::max(now, counter.track.newest());
        }
        write(state, id, now, true, out);
        for (Counter& counter : state.counters)
            if (spec_.timing.clock_per_sensor && counter.track.has_begun())
                counter.open_from =
                    std::max(counter.open_from, grid_.pane_at(counter.track.newest() - spec_.shift).end);
    }

    [[nodiscard]] bool outlasts_silence(const State& state, Time now) const {
        return !spec_.timing.clock_per_sensor && deadline(state) != max_time && deadline(state) > now;
    }
    void forget(State& state, std::string_view key) {
        if (state.counters.empty()) return;
        departed_.keep(key, std::move(state.counters));
        --sensors_;
    }
    void persist(Archive& archive) { archive(1, grid_, 2, departed_, 3, sealed_end_, 4, sensors_, 5, known_until_); }

private:
    struct Share {
        Time time;
        size_t counter;
        double rise;
        double when;     // How far off it may be, for not knowing when the counter rose,
        double whether;  // and whether it did.
        double seconds;
        double pace;
    };

    static Cell absent_cell() { return {{}, {.value = absent_real}, {}}; }
    [[nodiscard]] double wraps_at(size_t counter) const { return spec_.input.fields[spec_.counters[counter]].wraps_at; }

    [[nodiscard]] Time open_after_flush(Time newest) const {
        return grid_.open_from(grid_.closed_end_after({.sealed = newest - spec_.shift, .flush = true}, min_time));
    }

    void begin(State& state, const Batch& batch, size_t row) {
        ++sensors_;
        state.counters =
            departed_.take(batch.keys->key(batch.sensors[row])).value_or(std::vector<Counter>(spec_.counters.size()));
        state.blank.time = batch.times[row];
        state.blank.cells.assign(spec_.output.fields.size(), absent_cell());
        for (size_t i = 0; i < spec_.input.fields.size(); ++i) state.blank.cells[i].measurement.weight = 1;
    }

    // From each row anew, since a table may be edited.
    void take_fixed_fields(StoredRow& blank, const Batch& batch, size_t row) const {
        for (size_t i = 0; i < spec_.input.fields.size(); ++i) {
            if (!spec_.input.fields[i].fixed_per_sensor) continue;
            batch.columns[i].copy_to(blank.cells[i], row);
            blank.cells[i].measurement.weight = 0;  // No aggregate may take it for an ordinary value.
        }
    }

    void follow(Counter& counter, size_t number, const Reading& reading, double period_ns) {
        // The clock was wrong, and has gone back.
        if (reading.time < counter.track.newest()) counter = {};
        if (counter.deadline == max_time) counter.open_from = std::max(counter.open_from, reading.time - spec_.shift);
        const Duration gap = counter.track.has_begun() ? reading.time - counter.track.newest() : 0;
        const Duration wait = patience(reading.time, period_ns > 0 ? static_cast<Duration>(period_ns) : gap);
        // At its first reading, the sensors that share the panes may not all be known.
        counter.deadline = reading.time + (counter.track.has_begun() ? wait : std::min(wait, forget_after_));
        counter.track.add(reading, wraps_at(number), steps_);
        share_steps(counter, number);
    }

    // A made-up row has the period of its grid, and not that of the readings. They get up to a pane to come.
    void wait_on(Counter& counter, Time time, double period_ns) const {
        const Window pane = grid_.pane_at(time);
        if (counter.deadline == max_time || time - counter.track.newest() > pane.end - pane.start) return;
        if (!spec_.timing.replay)
            counter.deadline = std::max(counter.deadline, time + patience(time, static_cast<Duration>(period_ns)));
    }

    // Live, windows wait for the next reading only. History can wait out an outage, as far as all its panes fit.
    [[nodiscard]] Duration patience(Time time, Duration gap) const {
        const Window pane = grid_.pane_at(time);
        const Duration length = pane.end - pane.start;
        const Duration for_next = std::min({gap + (gap / 2), longest_duration, forget_after_});
        const Duration live = spec_.timing.every > 0 ? for_next : std::min(for_next, length);
        if (!spec_.timing.replay && time >= known_until_) return 1 + live;
        const auto panes =
            static_cast<Duration>(std::min<uint64_t>(limits::empty_windows, limits::waiting_panes / sensors_));
        const Duration longest = spec_.timing.clock_per_sensor ? forget_after_ : longest_duration;
        const Duration patient = std::max(for_next, std::min(panes, longest / length) * length);
        return 1 + (spec_.timing.replay ? patient : std::clamp(known_until_ - time, live, patient));
    }

    void share_steps(const Counter& counter, size_t number) {
        const Time open_from = std::max(counter.open_from, sealed_end_);
        for (const CounterStep& step : steps_) {
            const Time open_pane = grid_.pane_at(open_from).start;
            const Time first = std::max(step.from.time, open_pane);
            Time start = std::min(first, step.to.time);
            const auto add = [&](Share share, Time time) {
                share.time = std::max(time, open_from) + spec_.shift;
                share.counter = number;
                shares_.push_back(share);
            };
            // What closed windows should have had goes to the first that is open.
            if (start > step.from.time || step.from.time == step.to.time) {
                Share missed = share_of(step, start - step.from.time);
                missed.when = start > step.from.time ? missed.rise : 0;
                missed.seconds = 0;
                add(missed, start - spec_.shift);
                if (start > step.from.time && !spec_.timing.replay) outages_.push_back({step.from.time, step.to.time});
            }
            while (start < step.to.time) {
                const Time end = std::min(grid_.pane_at(start).end, step.to.time);
                add(share_of(step, end - start), end - 1);
                start = end;
            }
        }
        steps_.clear();
    }

    static Share share_of(const CounterStep& step, Duration length) {
        constexpr double may_be_faster = 2;
        const Duration whole = step.to.time - step.from.time;
        const double part = whole > 0 ? static_cast<double>(length) / static_cast<double>(whole) : 1;
        const double rise = step.rise * part;
        const double own_pace = whole > 0 ? step.rise / to_seconds(whole) : 0;
        // A rise that is faster than any before may have come all at once.
        const bool is_as_usual = step.pace > 0 && own_pace <= may_be_faster * step.pace;
        const double most =
            is_as_usual ? std::min(step.rise, may_be_faster * step.pace * to_seconds(length)) : step.rise;
        return {0,
                0,
                rise,
                length == whole ? 0 : std::max(rise, most - rise),
                step.doubt * part,
                to_seconds(length),
                std::max(step.pace, own_pace)};
    }

    void write(State& state, SensorId id, Time now, bool with_waiting, Batch& out) {
        for (const Window outage : std::exchange(outages_, {}))
            rejects_.revisit(spec_.input, out.keys->key(id), outage.start, outage.end);
        std::ranges::stable_sort(shares_, {}, &Share::time);
        auto row = state.waiting.begin();
        const auto write_rows_before = [&](Time time) {
            for (; row != state.waiting.end() && row->time < time; ++row) {
                row->timing.wait_s += to_seconds(std::max<Duration>(0, now - row->time));
                row->write(out, id, row->state);
            }
        };
        for (const Share& share : shares_) {
            write_rows_before(share.time);
            write_share(state.blank, share, id, now, out);
        }
        if (with_waiting) write_rows_before(max_time);
        if (spec_.timing.clock_per_sensor) {
            const Time told = std::max(shares_.empty() ? min_time : shares_.back().time,
                                       row == state.waiting.begin() ? min_time : row[-1].time);
            for (Counter& counter : state.counters)
                if (told != min_time) counter.open_from = std::max(counter.open_from, told - spec_.shift);
        }
        state.waiting.erase(state.waiting.begin(), row);
        shares_.clear();
    }

    void write_share(const StoredRow& blank, const Share& share, SensorId id, Time now, Batch& out) {
        row_ = blank;
        row_.time = share.time;
        row_.timing.wait_s += to_seconds(std::max<Duration>(0, now - share.time));
        const auto part = [&](SharePart which) -> Measurement& {
            return row_.cells[spec_.input.fields.size() + (share.counter * share_parts) + static_cast<size_t>(which)]
                .measurement;
        };
        part(SharePart::rise) = {
            .value = share.rise, .variance = level_.variance(share.when), .lasting = level_.variance(share.whether)};
        part(SharePart::seconds) = {.value = share.seconds};
        part(SharePart::pace) = {.value = share.pace};
        row_.write(out, id);
    }

    const Spec& spec_;
    RowRejects& rejects_;
    Level level_;
    Duration forget_after_;
    WindowGrid grid_;
    Departed<std::vector<Counter>> departed_;
    Time sealed_end_ = min_time;  // A FLUSH has closed the windows before it.
    uint64_t sensors_ = 0;
    Time known_until_ = min_time;

    CounterTrack::Steps steps_;
    std::vector<Share> shares_;
    std::vector<Window> outages_;  // The steps that span closed windows.
    StoredRow row_;
};

}  // namespace

void add_counter_sharing(Plan& plan, const WindowSpec& window, std::vector<AggregateSpec>& aggregates) {
    const size_t fields = plan.output.schema.fields.size();
    std::vector<size_t> counters;
    for (AggregateSpec& aggregate : aggregates) {
        if (!aggregate.kind->ends_on_edge || plan.output.schema.fields[aggregate.field].kind != SignalKind::counter)
            continue;
        aggregate.kind = &shared_increase();
        aggregate.second_field = fields + (counters.size() * share_parts);
        counters.push_back(aggregate.field);
    }
    if (counters.empty()) return;
    add_reorder(plan, Ordering::within_sensor);
    const Shape before = plan.output;
    CounterSharing::Spec spec{holding_spec(plan), counters, window, before.timing, before.marks_end ? 1 : 0};
    std::vector<std::string> names;
    for (const size_t counter : counters) {
        names.push_back(before.schema.fields[counter].name);
        for (const char* part : {"rise", "seconds", "pace"})
            spec.output.fields.push_back({.name = fmt::format("({} of {})", part, names.back())});
    }
    add_holding<CounterSharing>(plan, "share", join(names) + " OVER " + window.text(), std::move(spec), {});
    plan.output.respaced = before.respaced;
}

}  // namespace decant
