#include "engine/ops/twins.h"

namespace decant {
namespace {

// With two, one faulty twin cannot widen the bars of the sound ones.
constexpr size_t most_partners = 2;
constexpr uint64_t readings_between_searches = 64;
constexpr size_t most_candidates = 16;
// A twin's value is read off the line between two of its readings, unless they are this many usual gaps apart.
constexpr double longest_bridge = 2.5;

}  // namespace

Twins::Place Twins::place_of(SensorId id) const {
    Place place{"", keys_->key(id)};
    for (const size_t part : by_) append_key_part(place.first, keys_->part(id, part));
    return place;
}

const Twins::Member* Twins::member_with(const std::string& key) const {
    const SensorId id = keys_->find(key);
    return members_.has(id) && !members_[id].recent.empty() ? &members_[id] : nullptr;
}

Twins::Verdict Twins::hear(SensorId id, Time time, double value, const Test& test) {
    if (!members_.has(id)) groups_.insert(place_of(id));
    Member& member = members_.hear(id);
    std::vector<Point>& recent = member.recent;
    // A reading from far in the future must not stand in the way of all that follow.
    if (!recent.empty() && time < recent.front().time && member.readings % readings_between_searches == 0) {
        recent.clear();
        for (Link& link : member.links) link.compared = min_time;
    }
    const auto place = std::ranges::upper_bound(recent, time, {}, &Point::time);
    recent.insert(place, {time, value});
    if (recent.size() >= 2 * limits::twin_readings) recent.erase(recent.begin(), recent.end() - limits::twin_readings);
    ++member.readings;
    if (member.readings < readings_between_searches || member.readings % readings_between_searches == 0)
        find_partners(id, member);

    Verdict best;
    for (Link& link : member.links) {
        ++link.unanswered;
        compare(member, link, test);
        const Verdict own{&link.errors, link.unanswered <= limits::twin_readings};
        const auto rank = [](const Verdict& verdict) {
            return std::pair(!verdict.is_fresh, verdict.errors->variance());
        };
        if (link.errors.variance() != unknown && (best.errors == nullptr || rank(own) < rank(best))) best = own;
    }
    return best;
}

// The next in the group, in the order of keys and round to its start. A silent partner gives way to one that reports.
void Twins::find_partners(SensorId id, Member& member) const {
    std::vector<Link>& links = member.links;
    const auto is_silent = [](const Link& link) { return link.unanswered > limits::twin_readings; };
    const auto has_room = [&] { return links.size() < most_partners || std::ranges::any_of(links, is_silent); };
    if (!has_room()) return;
    const Place own = place_of(id);
    auto next = groups_.find(own);
    for (size_t tried = 0; tried < most_candidates && has_room(); ++tried) {
        if (++next == groups_.end() || next->first != own.first) next = groups_.lower_bound({own.first, ""});
        if (*next == own) return;
        const Member* other = member_with(next->second);
        if (other == nullptr || other->recent.back().time < member.recent.front().time ||
            std::ranges::count(links, next->second, &Link::partner) > 0)
            continue;
        (links.size() < most_partners ? links.emplace_back()
                                      : *std::ranges::find_if(links, is_silent)) = {next->second};
    }
}

void Twins::compare(const Member& member, Link& link, const Test& test) const {
    const Member* partner = member_with(link.partner);
    if (partner == nullptr) return;
    const std::vector<Point>& others = partner->recent;
    const double usual_gap = static_cast<double>(others.back().time - others.front().time) /
                             static_cast<double>(std::max<size_t>(others.size(), 2) - 1);
    const Time from = std::max(link.compared, others.front().time - 1);
    for (auto own = std::ranges::upper_bound(member.recent, from, {}, &Point::time);
         own != member.recent.end() && own->time <= others.back().time; ++own) {
        const auto after = std::ranges::lower_bound(others, own->time, {}, &Point::time);
        const Time before = std::exchange(link.compared, own->time);
        const auto near_own = [&](double value) {
            return are_angles_ ? own->value + turn_between(own->value, value) : value;
        };
        double other = near_own(after->value);
        if (after->time > own->time) {
            const Point& earlier = *(after - 1);
            const auto gap = static_cast<double>(after->time - earlier.time);
            if (gap > longest_bridge * usual_gap) continue;
            other = std::lerp(near_own(earlier.value), other, static_cast<double>(own->time - earlier.time) / gap);
        }
        const double gap_s = before == min_time ? 0 : std::min(to_seconds(own->time - before), usual_gap / second);
        link.errors.learn(own->value, other, gap_s, level_);
        link.unanswered = 0;
        test(link.errors);
    }
}

void Twins::sweep(const Progress& progress) {
    members_.sweep(progress, [&](SensorId id, const Member& /*member*/) {
        groups_.erase(place_of(id));
        return true;
    });
}

}  // namespace decant
