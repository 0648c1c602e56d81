// Which sensors a MERGE expects in each group. A sensor is expected from its first row until it is forgotten, unless
// its last row was dropped on purpose.
#pragma once

#include "engine/exec/sensor_states.h"

namespace decant {

class Membership {
public:
    struct Group {
        uint64_t known = 0;
        uint64_t wanted = 0;  // A group whose rows WHERE has always dropped does not get a count of 0.
        uint64_t expected = 0;
        uint64_t reporting = 0;  // Expected, and has given a value at some time.
        // These two are as of the last `count_absences`.
        uint64_t lately = 0;   // Has given one in the last few windows.
        uint64_t excused = 0;  // Has no row now, since SAMPLE has kept one for several windows.

        void persist(Archive& archive) {
            archive(1, known, 2, wanted, 3, expected, 4, reporting, 5, lately, 6, excused);
        }
    };

    explicit Membership(const OperatorContext& context) : members_(context), forget_after_(context.forget_after) {}

    // `stands_for` is the length of the row's block, if it comes from SAMPLE.
    void hear(SensorId sensor, SensorId group, Time time, RowState state, Duration stands_for);
    // Works out `lately` and `excused` for each group, once all the rows of a window have been heard.
    void count_absences(Time now, Duration period);
    // Forgets the sensors that have been silent for long enough by `now`. Returns the groups that this leaves empty.
    const std::vector<SensorId>& expire(Time now);
    // Like `expire`, at a sweep. It also keeps the keys of the groups that remain.
    const std::vector<SensorId>& sweep(const Progress& progress, KeyTable& group_keys);

    // Nobody was seen after `now`.
    void step_back_to(Time now);

    [[nodiscard]] const Group& group(SensorId id) const { return groups_[id]; }
    [[nodiscard]] std::vector<SensorId> known_groups() const;

    void persist(Archive& archive) { archive(1, members_, 2, groups_, 3, oldest_, 4, known_, 5, searched_); }

private:
    struct Member {
        Time seen = min_time;
        Time kept = min_time;
        Duration stands_for = 0;
        SensorId group = no_sensor;
        uint16_t expected = 0;
        uint16_t has_reported = 0;

        void persist(Archive& archive) {
            archive(1, seen, 2, kept, 3, stands_for, 4, group, 5, expected, 6, has_reported);
        }
    };

    void count(const Member& member, int64_t change);
    void remove(Member& member);

    SensorStates<Member> members_;
    Duration forget_after_;
    std::vector<Group> groups_;
    Time oldest_ = max_time;  // No member was last seen before this.
    uint64_t known_ = 0;
    bool searched_ = false;
    uint64_t heard_ = 0;  // Rows since the last `count_absences`.
    std::vector<SensorId> emptied_;
};

}  // namespace decant
