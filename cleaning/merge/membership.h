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
        // The next two masks are as of the last `count_absences`.
        uint64_t lately = 0;   // Has given one in the last few windows.
        uint64_t excused = 0;  // Has no row now, since SAMPLE has kept one for several windows.

        void persist(Archive& archive) {
            archive(1, known, 2, wanted, 3, expected, 4, reporting, 5, lately, 6, excused);
        }
    };

    explicit Membership(const OperatorContext& context) : members_(context), forget_after_(context.forget_after) {}

    // `stands_for` is the length of the row's block, if it comes from SAMPLE.
    void hear(SensorId sensor, SensorId group, Time time, RowState state, Duration stands_for) {
        if (group >= groups_.size()) groups_.resize(group + 1);
        Member& member = members_.hear(sensor);
        count(member, -1);
        member.seen = time;
        member.group = group;
        member.expected = state == RowState::unwanted ? 0 : 1;
        member.stands_for = stands_for;
        ++heard_;
        if (state == RowState::kept) {
            member.has_reported = 1;
            member.kept = time;
        }
        count(member, 1);
        oldest_ = std::min(oldest_, time);
    }

    // Works out `lately` and `excused` for each group, once all the rows of a window have been heard.
    void count_absences(Time now, Duration period) {
        constexpr Duration windows_to_be_long_absent = 4;
        constexpr uint64_t most_members_for_each_row = 1'024;
        const uint64_t heard = std::exchange(heard_, 0);
        // With nearly all missing the search would cost too much.
        const bool searches = period > 0 && known_ <= heard * most_members_for_each_row;
        if (std::exchange(searched_, searches))
            for (Group& group : groups_) group.lately = group.excused = 0;
        if (!searches) return;
        for (SensorId id = 0; id < members_.id_bound(); ++id) {
            const Member& member = members_[id];
            if (member.group == no_sensor || member.expected == 0 || member.has_reported == 0) continue;
            Group& group = groups_[member.group];
            if ((now - member.kept) / windows_to_be_long_absent < std::max(period, member.stands_for)) ++group.lately;
            if (member.seen < now && (now - member.kept) / 2 < member.stands_for) ++group.excused;
        }
    }

    // Forgets the sensors that have been silent for long enough by `now`. Returns the groups that this leaves empty.
    const std::vector<SensorId>& expire(Time now) {
        emptied_.clear();
        if (oldest_ == max_time || now - oldest_ <= forget_after_) return emptied_;
        oldest_ = max_time;
        for (SensorId id = 0; id < members_.id_bound(); ++id) {
            Member& member = members_[id];
            if (member.group == no_sensor) continue;
            if (now - member.seen > forget_after_)
                remove(member);
            else
                oldest_ = std::min(oldest_, member.seen);
        }
        return emptied_;
    }

    // Like `expire`, at a sweep. It also keeps the keys of the groups that remain.
    const std::vector<SensorId>& sweep(const Progress& progress, KeyTable& group_keys) {
        emptied_.clear();
        members_.sweep(progress, [&](SensorId /*id*/, Member& member) {
            // This stage may be well behind the stream, and then the sensor has not been silent for as long here.
            const bool expired = member.group == no_sensor || progress.watermark > member.seen + forget_after_;
            if (expired) remove(member);
            return expired;
        });
        for (SensorId id = 0; id < groups_.size(); ++id)
            if (groups_[id].known > 0) group_keys.keep(id);
        return emptied_;
    }

    // Nobody was seen after `now`.
    void step_back_to(Time now) {
        for (SensorId id = 0; id < members_.id_bound(); ++id) members_[id].seen = std::min(members_[id].seen, now);
        if (oldest_ != max_time) oldest_ = std::min(oldest_, now);
    }

    [[nodiscard]] const Group& group(SensorId id) const { return groups_[id]; }

    [[nodiscard]] std::vector<SensorId> known_groups() const {
        std::vector<SensorId> ids;
        for (SensorId id = 0; id < groups_.size(); ++id)
            if (groups_[id].wanted > 0) ids.push_back(id);
        return ids;
    }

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

    void count(const Member& member, int64_t change) {
        if (member.group == no_sensor) return;
        Group& group = groups_[member.group];
        known_ += static_cast<uint64_t>(change);
        group.known += static_cast<uint64_t>(change);
        group.expected += static_cast<uint64_t>(change * member.expected);
        group.reporting += static_cast<uint64_t>(change * member.expected * member.has_reported);
        group.wanted += static_cast<uint64_t>(change * (member.expected | member.has_reported));
    }

    void remove(Member& member) {
        if (member.group == no_sensor) return;
        count(member, -1);
        if (groups_[member.group].known == 0) emptied_.push_back(member.group);
        member = {};
    }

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
