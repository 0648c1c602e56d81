// COMPRESS: keeps those readings between which straight lines give back all the others, within a tolerance.
//
// Each column has a swinging door: the slopes of the lines from its last kept reading that pass near all since. When
// a door shuts, the last reading whose own line lay within it is kept, and the readings after that are judged again.
#include <boost/container/small_vector.hpp>

#include "engine/base/text.h"
#include "engine/exec/holding.h"
#include "engine/ops/omitted_readings.h"
#include "engine/ops/ops.h"

namespace decant {
namespace {

// A line goes on over a shorter gap, since to end it at each would double the rows of a lossy link.
constexpr Duration periods_in_an_outage = 30;

struct Door {
    uint64_t track = 0;    // Columns that come in the same rows share one.
    Time time = min_time;  // The last kept reading, on which it hinges.
    double value = null_real;
    double low = -unknown;  // The slopes that are left, per second.
    double high = unknown;
    double tolerance = 0;  // The widest that any reading since has had.
    double reach_s = 0;    // To the last reading that was judged; 0 if there is none.
    double change = 0;     // That reading less `value`. An angle's counts its turns.
    OmittedReadings omitted{};

    // True if the line to this reading passes near all before it.
    bool swing(Time to, double reading, double allowed, SignalKind kind) {
        if (allowed > tolerance) {
            const double room = reach_s > 0 ? (allowed - tolerance) / reach_s : 0;
            low -= room;
            high += room;
            tolerance = allowed;
        }
        reach_s = to_seconds(to - time);
        if (is_null(reading)) return true;
        const bool turns = kind == SignalKind::angle;
        change = turns ? change + turn_between(value + change, reading) : reading - value;
        const bool fits = change / reach_s >= low && change / reach_s <= high;
        // 20.3 is 0.2 from 20.1, though their doubles may be a little more.
        allowed += 1e-15 * (std::abs(reading) + std::abs(value));
        low = std::max(low, (change - allowed) / reach_s);
        high = std::min(high, (change + allowed) / reach_s);
        return fits && (!turns || std::abs(change) < full_turn / 2);
    }
    void persist(Archive& archive) {
        archive(1, track, 2, time, 3, value, 4, low, 5, high, 6, tolerance, 7, reach_s, 8, change, 9, omitted);
    }
};

struct Undecided {
    StoredRow row;
    // Those in force when it came. Judged again under narrower ones, a long wait would end in a burst of rows.
    boost::container::small_vector<double, 2> tolerances;

    void persist(Archive& archive) { archive(1, row, 2, tolerances); }
};

struct Track {
    std::vector<Undecided> rows;  // The first is the farthest that fits.
    uint64_t judged = 0;
    Time hinge = min_time;  // The last kept row.
    Time first = max_time;  // The row after that.
    Duration patience = 0;

    void persist(Archive& archive) { archive(1, rows, 2, judged, 3, hinge, 4, first, 5, patience); }
};

class Compress {
public:
    struct Spec : HoldingSpec {
        std::vector<size_t> fields;
        std::vector<Rate> tolerances;
        Duration max_delay;
    };
    static constexpr std::string_view quality_rule =
        "a row stands for the readings on the line to it: it has the widest of their errors, and the tolerance is "
        "added to its accuracy";
    static FrameId state_id(const Spec& spec) { return {"compress", 1, fingerprint_of(spec.fields)}; }

    struct State {
        std::vector<Door> doors;
        std::vector<Track> tracks;
        Time last = min_time;
        Duration step = 0;

        void persist(Archive& archive) { archive(1, doors, 2, tracks, 3, last, 4, step); }
    };

    Compress(const Spec& spec, const OperatorContext& context) : spec_(spec), parameters_(context.parameters) {}

    void take(State& state, const Batch& batch, size_t row, Batch& out) {
        if (!batch.kept(row)) return;
        Undecided next = take_spare();
        next.row.take(batch, row);
        const Place place{batch.sensors[row], batch.times[row], out};
        const std::optional<size_t> number = track_for(state, next.row, place);
        if (!number) return;
        const std::vector<double>& values = parameters_.of(batch.keys->key(place.sensor));
        next.tolerances.clear();
        for (const Rate& tolerance : spec_.tolerances) next.tolerances.push_back(tolerance.in(values));

        Track& track = state.tracks[*number];
        if (state.last != min_time && place.now > state.last) state.step = place.now - state.last;
        state.last = place.now;
        const auto period = static_cast<Duration>(batch.period_ns[row]);
        const Duration usual = period > 0 ? period : std::max(state.step, hour / periods_in_an_outage);
        track.patience = std::min(usual, longest_duration / periods_in_an_outage) * periods_in_an_outage;
        track.first = std::min(track.first, place.now);
        track.rows.push_back(std::move(next));
        judge(state, *number, place);
    }

    [[nodiscard]] Time deadline(const State& state) const {
        Time soonest = max_time;
        for (const Track& track : state.tracks) soonest = std::min(soonest, deadline_of(track));
        return soonest;
    }
    static Time held_from(const State& state) {
        Time oldest = max_time;
        for (const Track& track : state.tracks) oldest = std::min(oldest, track.first);
        return oldest;
    }
    void expire(State& state, SensorId id, Batch& out) {
        const auto due = std::ranges::min_element(state.tracks, {}, [&](const Track& one) { return deadline_of(one); });
        const auto number = static_cast<size_t>(due - state.tracks.begin());
        const Place place{id, std::max(deadline_of(*due) - 1, state.last), out};
        keep_first(state, number, place);
        judge(state, number, place);
    }
    void close(State& state, SensorId id, Batch& out) {
        for (size_t number = 0; number < state.tracks.size(); ++number) finish(state, number, {id, state.last, out});
    }

private:
    struct Place {
        SensorId sensor;
        Time now;
        Batch& out;
    };

    Undecided take_spare() {
        if (spare_.empty()) return {};
        Undecided spare = std::move(spare_.back());
        spare_.pop_back();
        return spare;
    }
    void drop_front(Track& track, size_t count) {
        constexpr size_t most_spare = 256;
        const auto end = track.rows.begin() + static_cast<ptrdiff_t>(count);
        for (auto row = track.rows.begin(); row != end && spare_.size() < most_spare; ++row)
            spare_.push_back(std::move(*row));
        track.rows.erase(track.rows.begin(), end);
    }

    [[nodiscard]] const Field& field_of(size_t column) const { return spec_.input.fields[spec_.fields[column]]; }
    [[nodiscard]] double value_in(const StoredRow& row, size_t column) const {
        return row.cells[spec_.fields[column]].measurement.value;
    }

    [[nodiscard]] Time deadline_of(const Track& track) const {
        if (track.rows.empty()) return max_time;
        const Time silent = track.rows.back().row.time + track.patience;
        return 1 + (spec_.max_delay > 0 ? std::clamp(track.hinge + spec_.max_delay, track.first, silent) : silent);
    }

    // Nothing, if the row has none of the columns.
    std::optional<size_t> track_for(State& state, const StoredRow& row, const Place& place) {
        state.tracks.resize(spec_.fields.size());
        while (state.doors.size() < spec_.fields.size()) state.doors.push_back({.track = state.doors.size()});
        std::optional<size_t> found;
        for (size_t column = 0; column < state.doors.size(); ++column) {
            if (is_absent(value_in(row, column))) continue;
            const size_t own = state.doors[column].track;
            if (found && own != *found) {
                finish(state, own, place);
                for (Door& door : state.doors) door.track = door.track == own ? *found : door.track;
            }
            found = found.value_or(own);
        }
        return found;
    }

    // No line leads to such a row.
    [[nodiscard]] bool is_news(const State& state, const StoredRow& row) const {
        for (size_t column = 0; column < state.doors.size(); ++column) {
            const Door& door = state.doors[column];
            const double value = value_in(row, column);
            if (is_absent(value)) continue;
            if (door.time == min_time || row.time <= door.time || is_null(value) != is_null(door.value) ||
                std::isinf(value - door.value))
                return true;
        }
        return false;
    }

    void judge(State& state, size_t number, const Place& place) {
        Track& track = state.tracks[number];
        while (track.judged < track.rows.size()) {
            const Undecided& next = track.rows[track.judged];
            bool fits = !is_news(state, next.row);
            bool is_shut = !fits || track.judged >= limits::undecided_rows;
            const bool may_swing = fits;
            for (size_t column = 0; may_swing && column < state.doors.size(); ++column) {
                Door& door = state.doors[column];
                if (door.track != number) continue;
                const double value = value_in(next.row, column);
                const double allowed = std::max(next.tolerances[column], track.rows.back().tolerances[column]);
                // A row that lacks a column cannot end that column's line.
                const bool suits = is_absent(value) ? door.reach_s == 0
                                                    : door.swing(next.row.time, value, allowed, field_of(column).kind);
                const bool is_longest = door.omitted.rows() + static_cast<double>(track.judged) >= limits::window_rows;
                fits = fits && suits && !is_longest;
                is_shut = is_shut || door.low > door.high || is_longest;
            }
            if (fits) omit(state, track);
            ++track.judged;
            if (is_shut) keep_first(state, number, place);
        }
    }

    // The rows before the one that is being judged will not be kept.
    void omit(State& state, Track& track) {
        for (const Undecided& passed : std::span(track.rows).first(track.judged))
            for (size_t column = 0; column < state.doors.size(); ++column)
                if (!is_null(value_in(passed.row, column)))
                    state.doors[column].omitted.add(passed.row.time, passed.row.cells[spec_.fields[column]].measurement,
                                                    passed.row.timing.period_ns);
        drop_front(track, std::exchange(track.judged, 0));
    }

    void finish(State& state, size_t number, const Place& place) {
        while (!state.tracks[number].rows.empty()) {
            keep_first(state, number, place);
            judge(state, number, place);
        }
    }

    void keep_first(State& state, size_t number, const Place& place) {
        Track& track = state.tracks[number];
        StoredRow& row = track.rows.front().row;
        row.timing.wait_s += to_seconds(std::max<Duration>(0, place.now - row.time));
        lines_.assign(state.doors.size(), {});
        for (size_t column = 0; column < state.doors.size(); ++column) {
            Door& door = state.doors[column];
            if (door.track != number) continue;
            const double value = value_in(row, column);
            door.tolerance = std::max(door.tolerance, track.rows.front().tolerances[column]);
            if (field_of(column).measured && !is_absent(value)) lines_[column] = stand_for(row, column, door);
            door = is_absent(value) ? Door{number, door.time, door.value} : Door{number, row.time, value};
        }
        row.write(place.out, place.sensor);
        for (size_t column = 0; column < lines_.size(); ++column)
            place.out.columns[spec_.fields[column]].set_last_line(lines_[column]);
        track.hinge = row.time;
        drop_front(track, 1);
        track.judged = 0;
        track.first = track.rows.empty() ? max_time : track.rows.front().row.time;
    }

    LineSegment stand_for(StoredRow& row, size_t column, Door& door) const {
        Measurement& own = row.cells[spec_.fields[column]].measurement;
        LineSegment line =
            door.omitted.end_at(row.time, own, {door.time, door.value}, row.timing.period_ns, field_of(column).kind);
        own.accuracy += door.tolerance;
        return line;
    }

    const Spec& spec_;
    const Parameters& parameters_;
    std::vector<Undecided> spare_;  // Their memory is used again.
    std::vector<LineSegment> lines_;
};

}  // namespace

Status add_compress(Plan& plan, const std::vector<Band>& bands, Duration max_delay) {
    std::vector<size_t> fields;
    std::vector<Rate> tolerances;
    std::vector<std::string> texts;
    for (const auto& [named, tolerance] : bands) {
        const ColumnRef column = named.column;
        if (column.kind != ColumnRef::Kind::field || !is_numeric(plan.output.schema.fields[column.index].type))
            return Error{"type_mismatch", "COMPRESS needs a number, and " + named.name + " is none",
                         "write WHERE changed(" + named.name + ")", named.span};
        if (std::ranges::count(fields, column.index) > 0)
            return Error{"duplicate_column", named.name + " is given twice", "remove one", named.span};
        fields.push_back(column.index);
        tolerances.push_back(tolerance);
        texts.push_back(named.name + " WITHIN " + tolerance.text);
    }
    // Only a REAL carries a tolerance and a line.
    if (std::ranges::any_of(fields, [&](size_t one) { return plan.output.schema.fields[one].type != Type::real; })) {
        std::vector<NamedExpr> outputs = present_fields(plan);
        for (const size_t field : fields) {
            DECANT_LET(real, make_real(outputs[field].expr));
            outputs[field].expr = real;
        }
        add_projection(plan, "compute", "as REAL", outputs);
    }
    add_reorder(plan, Ordering::within_sensor);
    Compress::Spec spec{holding_spec(plan), fields, tolerances, max_delay};
    for (const size_t field : fields) {
        Field& output = spec.output.fields[field];
        output.lined = output.accuracy_wanders = output.measured;
    }
    DECANT_TRY(spec.output.validate());
    const std::optional<WindowSpec> window = plan.output.window;
    const Effect effect{
        .kind = Effect::Kind::select, .bands = tolerances, .banded_fields = fields, .draws_lines = true};
    add_holding<Compress>(plan, "compress",
                          join(texts) + (max_delay > 0 ? " MAX DELAY " + duration_text(max_delay) : ""),
                          std::move(spec), effect);
    plan.output.window = window;
    return Ok{};
}

}  // namespace decant
