// The other side of a JOIN between streams: for each key, its newest row as of a time that only moves on.
#pragma once

#include "engine/data/batch.h"
#include "engine/quality/kernels.h"
#include "engine/quality/signal_motion.h"

namespace decant {

// The columns of one side that make the key.
struct JoinKey {
    std::vector<ColumnRef> columns;
    bool fixed_per_sensor = true;

    void add(const Schema& schema, ColumnRef column) {
        columns.push_back(column);
        if (column.kind == ColumnRef::Kind::field && !schema.fields[column.index].fixed_per_sensor)
            fixed_per_sensor = false;
    }
};

// Appends the row's key. False if a part of it is null, and so matches nothing.
bool write_join_key(const JoinKey& key, const Batch& batch, size_t row, std::string& out);

struct PartnerSpec {
    Schema schema;
    JoinKey own_key;
    JoinKey asking_key;
    std::vector<size_t> added;  // The fields that the join takes from this side.
    Duration within = 0;
};

class Partners {
public:
    Partners(const PartnerSpec& spec, const Level& level);

    // Rows come in order of time. False if there is no room.
    bool offer(const Batch& batch, size_t row);
    // Pushes the added fields of the partner of this row, or nulls, onto `columns`.
    // Returns how long the row has to wait for it.
    double find(const Batch& batch, size_t row, std::span<Column> columns);
    // Takes in the waiting rows up to `now`. No older row will ask for a partner.
    void catch_up(Time now);
    void sweep(Time now);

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

    SensorId id_of(KeyMapper& ids, const JoinKey& key, const Batch& batch, size_t row);
    void push_aged(const Partner& partner, size_t field, const Batch& batch, size_t row, Column& column);
    void keep_waiting(size_t from, size_t to);

    const PartnerSpec& spec_;
    Level level_;
    KeyMapper own_ids_;
    KeyMapper asking_ids_;
    Batch waiting_;  // Rows that are not yet anyone's partner, under the ids of their join keys.
    uint64_t next_ = 0;
    std::vector<Partner> newest_;
    std::string key_;
};

}  // namespace decant
