// The other side of a JOIN between streams: for each key, its newest row as of a time that only moves on.
#pragma once

#include "engine/data/batch.h"
#include "engine/data/nulls.h"
#include "engine/quality/kernels.h"
#include "engine/quality/signal_motion.h"

namespace decant {

// The columns of one side that make the key.
struct JoinKey {
    std::vector<ColumnRef> columns;
    bool fixed_per_sensor = true;
    bool is_of_keys = true;  // Only then may it be cached by sensor, since an edit of a table changes a fixed field.

    void add(const Schema& schema, ColumnRef column) {
        columns.push_back(column);
        is_of_keys = is_of_keys && column.kind == ColumnRef::Kind::key;
        if (column.kind == ColumnRef::Kind::field && !schema.fields[column.index].fixed_per_sensor)
            fixed_per_sensor = false;
    }
};

// Appends the row's key. False if a part of it is null, and so matches nothing.
inline bool write_join_key(const JoinKey& key, const Batch& batch, size_t row, std::string& out) {
    for (const ColumnRef column : key.columns) {
        if (column.kind == ColumnRef::Kind::key)
            out += batch.keys->part(batch.sensors[row], column.index);
        else if (batch.columns[column.index].null_at(row))
            return false;
        else
            batch.columns[column.index].append_text(out, row);
        out += '\0';
    }
    return true;
}

struct PartnerSpec {
    Schema schema;
    JoinKey own_key;
    JoinKey asking_key;
    std::vector<size_t> added;  // The fields that the join takes from this side.
    Duration within = 0;
};

class Partners {
public:
    Partners(const PartnerSpec& spec, const Level& level)
        : spec_(spec), level_(level), asking_ids_(own_ids_.table()), waiting_(spec.schema, own_ids_.table()) {}

    // Rows come in order of time. Gives the name of the limit that leaves no room for this one, or null.
    const char* offer(const Batch& batch, size_t row) {
        // Time has gone back, so those came from a wrong clock.
        if (waiting_.size() > next_ && waiting_.times.back() > batch.times[row]) {
            const auto rest = std::span(waiting_.times).subspan(next_);
            keep_waiting(next_,
                         next_ + static_cast<size_t>(std::ranges::upper_bound(rest, batch.times[row]) - rest.begin()));
        }
        const SensorId id = id_of(own_ids_, spec_.own_key, batch, row);
        if (id == no_sensor) return "sensors";
        if (waiting_.size() - next_ >= limits::stored_rows) return "stored_rows";
        waiting_.append(batch, row, row + 1);
        waiting_.sensors.back() = id;
        return nullptr;
    }

    // Pushes the added fields of the partner of this row, or nulls, onto `columns`.
    // Returns how long the row has to wait for it.
    double find(const Batch& batch, size_t row, std::span<Column> columns) {
        const Time time = batch.times[row];
        catch_up(time);
        const SensorId id = id_of(asking_ids_, spec_.asking_key, batch, row);
        const Time since = id < newest_.size() ? newest_[id].row.time : min_time;
        const bool found = since != min_time && since <= time && time - since <= spec_.within;
        if (found) {
            Partner& partner = newest_[id];
            if (partner.asked != min_time && time > partner.asked) partner.asked_gap = time - partner.asked;
            partner.asked = time;
        }
        for (size_t i = 0; i < columns.size(); ++i) {
            const size_t field = spec_.added[i];
            if (!found)
                columns[i].push(Value{});
            else if (spec_.schema.fields[field].measured)
                push_aged(newest_[id], field, batch, row, columns[i]);
            else
                columns[i].push(newest_[id].row.cells[field]);
        }
        return found ? newest_[id].row.timing.wait_s - to_seconds(time - since) : 0;
    }

    // Takes in the waiting rows up to `now`. No older row will ask for a partner.
    void catch_up(Time now) {
        for (; next_ < waiting_.size() && waiting_.times[next_] <= now; ++next_) {
            const SensorId id = waiting_.sensors[next_];
            if (id >= newest_.size()) newest_.resize(id + 1);
            Partner& partner = newest_[id];
            const Time before = partner.row.time;
            std::swap(partner.row, earlier_);
            partner.row.take(waiting_, next_);
            partner.gap = before == min_time ? 0 : partner.row.time - before;
            partner.motions.resize(partner.row.cells.size());
            // A window of sampled rows has the time of a reading that chance has picked.
            const RowTiming& timing = partner.row.timing;
            const Time moment = partner.row.time + (timing.span_ns > 0 ? std::llround(timing.centre_s * second) : 0);
            for (const size_t field : spec_.added) {
                Cell& cell = partner.row.cells[field];
                const Field& its = spec_.schema.fields[field];
                SignalMotion& motion = partner.motions[field];
                if (its.measured && !is_null(cell.measurement.value))
                    motion.observe(moment, motion.continued(cell.measurement, its.kind), cell.colour,
                                   timing.period_ns / second);
                else if (its.kind == SignalKind::steps && before != min_time && !ends_a_step(cell.measurement))
                    cell = earlier_.cells[field];
            }
        }
        if (next_ > limits::batch_rows && 2 * next_ > waiting_.size()) keep_waiting(next_, waiting_.size());
    }

    void sweep(Time now) {
        KeyTable& keys = *own_ids_.table();
        for (SensorId id = 0; id < newest_.size(); ++id) {
            const Time since = newest_[id].row.time;
            if (since != min_time && (now == min_time || now - since <= spec_.within))
                keys.keep(id);
            else
                newest_[id] = {};
        }
        for (const SensorId id : std::span(waiting_.sensors).subspan(next_)) keys.keep(id);
        own_ids_.sweep();
        asking_ids_.forget_cache();
    }

    void persist(Archive& archive) { archive(1, own_ids_, 2, waiting_, 3, next_, 4, newest_); }

private:
    struct Partner {
        StoredRow row;
        std::vector<SignalMotion> motions;
        Duration gap = 0;  // The time since the row before it.
        Time asked = min_time;
        Duration asked_gap = 0;

        void persist(Archive& archive) { archive(1, row, 2, motions, 3, gap, 4, asked, 5, asked_gap); }
    };

    SensorId id_of(KeyMapper& ids, const JoinKey& key, const Batch& batch, size_t row) {
        // A null gets a key that the other side cannot have.
        const auto write = [&](std::string& text) {
            if (!write_join_key(key, batch, row, text) || text.size() > 2 * limits::key_bytes)
                text = &ids == &own_ids_ ? "own" : "asking";
        };
        ids.follow(batch.keys);
        if (key.is_of_keys) return ids.map(batch.sensors[row], write);
        key_.clear();
        write(key_);
        return ids.table()->intern(key_);
    }

    void push_aged(const Partner& partner, size_t field, const Batch& batch, size_t row, Column& column) {
        const Cell& cell = partner.row.cells[field];
        const RowTiming& timing = partner.row.timing;
        Measurement measurement = cell.measurement;
        measurement.weight = batch.weight[row];
        // A window or a block is not out of date before its end.
        const Time fresh_until =
            timing.middle(partner.row.time) + static_cast<Duration>(timing.span_ns / (timing.slots > 0 ? 2 : 1));
        const double age_s =
            to_seconds(batch.times[row] - fresh_until) + (timing.span_ns > 0 ? batch.period_ns[row] / second : 0);
        const bool holds = spec_.schema.fields[field].kind == SignalKind::steps;
        if (age_s > 0 && !holds && std::isfinite(measurement.variance))
            partner.motions[field].age(measurement, age_s, level_);
        // A row that stands for a block of SAMPLE has the partner of only one moment in it.
        if (batch.slots[row] > 0 && !holds)
            measurement.variance += partner.motions[field].spread_over(batch.span_ns[row] / second);
        // A value that is used for several rows has the same error in them all.
        const double own_ns = std::max(timing.period_ns, static_cast<double>(partner.gap));
        const double asking_ns =
            batch.period_ns[row] > 0 ? batch.period_ns[row] : static_cast<double>(partner.asked_gap);
        const double step = own_ns > 0 && asking_ns > 0 ? asking_ns / own_ns : 1;
        column.push(measurement, colour_of_resampling(Kernel::pick, step, cell.colour));
    }

    void keep_waiting(size_t from, size_t to) {
        waiting_.retain(from, to);
        next_ = 0;
    }

    const PartnerSpec& spec_;
    Level level_;
    KeyMapper own_ids_;
    KeyMapper asking_ids_;
    Batch waiting_;  // Rows that are not yet anyone's partner, under the ids of their join keys.
    uint64_t next_ = 0;
    std::vector<Partner> newest_;
    std::string key_;
    StoredRow earlier_;
};

}  // namespace decant
