#include "cleaning/merge/membership.h"

namespace decant {

void Membership::hear(SensorId sensor, SensorId group, Time time, RowState state, Duration stands_for) {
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

void Membership::count_absences(Time now, Duration period) {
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

void Membership::count(const Member& member, int64_t change) {
    if (member.group == no_sensor) return;
    Group& group = groups_[member.group];
    known_ += static_cast<uint64_t>(change);
    group.known += static_cast<uint64_t>(change);
    group.expected += static_cast<uint64_t>(change * member.expected);
    group.reporting += static_cast<uint64_t>(change * member.expected * member.has_reported);
    group.wanted += static_cast<uint64_t>(change * (member.expected | member.has_reported));
}

void Membership::remove(Member& member) {
    if (member.group == no_sensor) return;
    count(member, -1);
    if (groups_[member.group].known == 0) emptied_.push_back(member.group);
    member = {};
}

const std::vector<SensorId>& Membership::expire(Time now) {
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

const std::vector<SensorId>& Membership::sweep(const Progress& progress, KeyTable& group_keys) {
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

void Membership::step_back_to(Time now) {
    for (SensorId id = 0; id < members_.id_bound(); ++id) members_[id].seen = std::min(members_[id].seen, now);
    if (oldest_ != max_time) oldest_ = std::min(oldest_, now);
}

std::vector<SensorId> Membership::known_groups() const {
    std::vector<SensorId> ids;
    for (SensorId id = 0; id < groups_.size(); ++id)
        if (groups_[id].wanted > 0) ids.push_back(id);
    return ids;
}

}  // namespace decant
