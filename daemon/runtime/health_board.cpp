#include "daemon/runtime/health_board.h"

#include "engine/base/text.h"

namespace decant {

std::string sensor_name(std::string_view key) {
    std::string name(key.substr(0, key.size() - 1));
    std::ranges::replace(name, '\0', ',');
    return name;
}

bool HealthBoard::take(const RejectQueue::Notice& notice) {
    const Subject subject{notice.stream, notice.key, notice.column};
    if (notice.event == HealthEvent::forgotten) {
        const auto erase_from = [&](auto& by_subject) {
            by_subject.erase(by_subject.lower_bound(subject),
                             by_subject.lower_bound({notice.stream, notice.key + '\0', ""}));
        };
        erase_from(troubles_);
        erase_from(last_shifts_);
        return true;
    }
    if (notice.event == HealthEvent::shifted) {
        if (last_shifts_.size() >= limits::sensors) last_shifts_.clear();
        const auto [last, is_first] = last_shifts_.try_emplace(subject, notice.time);
        return std::exchange(last->second, notice.time) != notice.time || is_first;
    }
    if (notice.event == HealthEvent::recovered) {
        const auto found = troubles_.find(subject);
        if (found == troubles_.end() || found->second.erase(notice.query) == 0 || !found->second.empty()) return false;
        troubles_.erase(found);
        return true;
    }
    const bool is_known =
        notice.event == HealthEvent::outvoted && is_outvoted(notice.stream, notice.key, notice.column);
    troubles_[subject].insert(notice.query);
    return !is_known;
}

void HealthBoard::post(std::vector<RejectQueue::Notice> notices, Time wall, Batch& rows) {
    std::ranges::stable_sort(notices, {}, [](const RejectQueue::Notice& notice) {
        return std::tie(notice.time, notice.stream, notice.key);
    });
    for (const RejectQueue::Notice& notice : notices) {
        if (!take(notice)) continue;
        std::string key;
        for (const std::string& part : {notice.stream, sensor_name(notice.key), notice.column})
            append_key_part(key, part);
        const SensorId id = rows.keys->intern(key);
        if (id == no_sensor) continue;
        newest_ = wall != dawn ? wall : std::max(newest_, notice.time);
        rows.start_row(newest_, id, RowState::kept, {});
        rows.columns[0].texts.push_back(health_event_names.at(static_cast<size_t>(notice.event)));
        rows.columns[1].texts.push_back(notice.detail);
        rows.columns[2].texts.push_back(notice.query.empty() ? std::string_view() : notice.query);
        rows.columns[3].ints.push_back(notice.time);
    }
}

void HealthBoard::withdraw(const std::string& name) {
    for (auto& [subject, finders] : troubles_)
        std::erase_if(finders, [&](const std::string& query) { return same_name(query, name); });
    std::erase_if(troubles_, [&](const auto& trouble) {
        return trouble.second.empty() || same_name(std::get<0>(trouble.first), name);
    });
}

bool HealthBoard::is_outvoted(const std::string& stream, std::string_view key, const std::string& column) const {
    const auto found = troubles_.find({stream, std::string(key), column});
    return found != troubles_.end() && found->second.size() > found->second.count("");
}

}  // namespace decant
