#include "engine/data/keys.h"

#include <algorithm>

namespace decant {

void append_key_part(std::string& key, std::string_view part) {
    key.append(part).push_back('\0');
}

std::string_view key_part(std::string_view key, size_t index) {
    for (; index > 0; --index) key.remove_prefix(key.find('\0') + 1);
    return key.substr(0, key.find('\0'));
}

SensorId KeyTable::intern(std::string_view key) {
    if (const auto known = ids_.find(key); known != ids_.end()) return known->second;
    if (ids_.size() >= limit_) return no_sensor;
    if (free_.empty()) {
        free_.push_back(static_cast<SensorId>(entries_.size()));
        entries_.emplace_back();
    }
    const SensorId id = free_.back();
    free_.pop_back();
    entries_[id] = {.key = std::string(key), .used = true};
    ids_.emplace(entries_[id].key, id);
    return id;
}

void KeyTable::sweep() {
    for (SensorId id = 0; id < entries_.size(); ++id) {
        Entry& entry = entries_[id];
        if (std::exchange(entry.kept, false) || !entry.used) continue;
        ids_.erase(entry.key);
        entry = {};
        free_.push_back(id);
        ++generation_;
    }
}

void KeyTable::sort(std::vector<SensorId>& ids) const {
    const auto by_key = [&](SensorId id) { return key(id); };
    if (!std::ranges::is_sorted(ids, {}, by_key)) std::ranges::sort(ids, {}, by_key);
}

void KeyTable::persist(Archive& archive) {
    uint64_t count = entries_.size();
    archive(count, free_);
    // They may be more than the limit, if that has been lowered since.
    if (archive.reading()) entries_.resize(archive.plausible(count));
    for (SensorId id = 0; id < entries_.size(); ++id) {
        archive(entries_[id]);
        if (archive.reading() && entries_[id].used) ids_.emplace(entries_[id].key, id);
    }
}

void KeyMapper::follow(const std::shared_ptr<KeyTable>& source) {
    if (source != source_ || source->generation() != source_generation_) {
        source_ = source;
        source_generation_ = source->generation();
        cache_.clear();
    }
    cache_.resize(source->id_bound(), no_sensor);
}

void KeyMapper::sweep() {
    const uint64_t generation = table_->generation();
    table_->sweep();
    if (table_->generation() != generation) forget_cache();
}

}  // namespace decant
