#include "daemon/runtime/health_board.h"

#include <ranges>

#include "engine/base/text.h"

namespace decant {
namespace {

// All the subjects of one sensor.
auto subjects_of(auto& by_subject, const std::string& stream, const std::string& key) {
    return std::ranges::subrange(by_subject.lower_bound({stream, key, ""}),
                                 by_subject.lower_bound({stream, key + '\0', ""}));
}

}  // namespace

// The sensor's troubles stay, so that it can still recover from them.
void HealthBoard::forget(const SensorNotice& notice) {
    constexpr uint64_t remembered = 10'000;
    const auto shifts = subjects_of(last_shifts_, notice.stream, notice.key);
    last_shifts_.erase(shifts.begin(), shifts.end());
    const auto troubles = subjects_of(troubles_, notice.stream, notice.key);
    if (troubles.empty()) return;
    ++forgotten_;
    for (auto& [subject, trouble] : troubles) trouble.forgotten = forgotten_;
    if (forgotten_ % remembered != 0) return;
    std::erase_if(troubles_, [&](const auto& entry) {
        return entry.second.forgotten != 0 && entry.second.forgotten + remembered <= forgotten_;
    });
}

std::vector<std::string> HealthBoard::reinstate(const SensorNotice& notice) {
    std::vector<std::string> columns;
    for (auto& [subject, trouble] : subjects_of(troubles_, notice.stream, notice.key))
        if (std::exchange(trouble.forgotten, 0) != 0) columns.push_back(std::get<2>(subject));
    return columns;
}

bool HealthBoard::take(const SensorNotice& notice) {
    const Subject subject{notice.stream, notice.key, notice.column};
    if (notice.event == HealthEvent::forgotten) {
        forget(notice);
        return true;
    }
    if (notice.event == HealthEvent::shifted) {
        if (last_shifts_.size() >= limits::sensors) last_shifts_.clear();
        const auto [last, is_first] = last_shifts_.try_emplace(subject, notice.time);
        return std::exchange(last->second, notice.time) != notice.time || is_first;
    }
    if (notice.event == HealthEvent::recovered) {
        const auto found = troubles_.find(subject);
        if (found == troubles_.end()) return false;
        found->second.finders.erase(notice.query);
        found->second.findings.erase(notice.query);
        if (!found->second.finders.empty()) return false;
        troubles_.erase(found);
        return true;
    }
    Trouble& trouble = troubles_[subject];
    trouble.finders.insert(notice.query);
    trouble.findings[notice.query] = notice.event;
    return trouble.told.insert(notice.event).second;
}

void HealthBoard::post_one(const SensorNotice& notice, Time wall, Batch& rows) {
    const bool was_in_trouble = troubles_.contains({notice.stream, notice.key, notice.column});
    if (!take(notice)) return;
    std::string key;
    for (const std::string& part : {notice.stream, sensor_name(notice.key), notice.column}) append_key_part(key, part);
    const SensorId id = rows.keys->intern(key);
    if (id == no_sensor) return;
    newest_ = wall != min_time ? wall : std::max(newest_, notice.time);
    rows.start_row(newest_, id, RowState::kept, {});
    rows.columns[0].texts.push_back(health_event_names.at(static_cast<size_t>(notice.event)));
    rows.columns[1].texts.push_back(notice.detail);
    rows.columns[2].texts.push_back(notice.query.empty() ? std::string_view() : notice.query);
    rows.columns[3].ints.push_back(was_in_trouble && notice.event != HealthEvent::recovered ? 1 : 0);
    rows.columns[4].ints.push_back(notice.time);
}

void HealthBoard::post(std::vector<SensorNotice> notices, Time wall, Batch& rows) {
    // Each new sensor sends a recovery, so there may be many, and they are seldom news.
    const auto is_recovery = [](const SensorNotice& notice) { return notice.event == HealthEvent::recovered; };
    if (troubles_.empty() && std::ranges::all_of(notices, is_recovery)) return;
    std::ranges::stable_sort(notices, {}, [](const SensorNotice& notice) {
        return std::tuple(notice.time, std::string_view(notice.stream), std::string_view(notice.key),
                          !notice.query.empty());
    });
    for (SensorNotice& notice : notices) {
        post_one(notice, wall, rows);
        if (!is_recovery(notice) || !notice.column.empty()) continue;
        // The stream judges its columns afresh. A query that had outvoted one reports its recovery itself.
        for (const std::string& column : reinstate(notice)) {
            notice.column = column;
            post_one(notice, wall, rows);
        }
    }
}

// A trouble stays reported, so that the query that replaces this one does not repeat it, and can end it.
void HealthBoard::withdraw(const std::string& name) {
    for (auto& [subject, trouble] : troubles_) {
        std::erase_if(trouble.finders, [&](const std::string& query) { return same_name(query, name); });
        std::erase_if(trouble.findings, [&](const auto& finding) { return same_name(finding.first, name); });
    }
    std::erase_if(troubles_, [&](const auto& entry) { return same_name(std::get<0>(entry.first), name); });
}

std::optional<HealthEvent> HealthBoard::Trouble::alert() const {
    for (const std::string& finder : finders) {
        const auto finding = findings.find(finder);
        // In older state, outvoting is all that a query can have found.
        if (!finder.empty()) return finding != findings.end() ? finding->second : HealthEvent::outvoted;
        if (finding != findings.end() && finding->second == HealthEvent::spiking) return HealthEvent::spiking;
    }
    return std::nullopt;
}

std::optional<HealthEvent> HealthBoard::alert_on(const std::string& stream, std::string_view key,
                                                 std::optional<std::string_view> column) const {
    if (troubles_.empty()) return std::nullopt;
    for (const auto& [subject, trouble] : subjects_of(troubles_, stream, std::string(key))) {
        if (column && std::get<2>(subject) != *column) continue;
        if (const auto alert = trouble.alert()) return alert;
    }
    return std::nullopt;
}

}  // namespace decant
