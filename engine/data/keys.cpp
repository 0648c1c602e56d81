#include "engine/data/keys.h"

#include <cstring>
#define XXH_INLINE_ALL
#include <xxhash.h>

namespace decant {

void append_key_part(std::string& key, std::string_view part) {
    key.append(part).push_back('\0');
}

std::string sensor_name(std::string_view key) {
    std::string name(key.substr(0, key.size() - 1));
    std::ranges::replace(name, '\0', ',');
    return name;
}

std::string_view key_part(std::string_view key, size_t index) {
    for (; index > 0; --index) key.remove_prefix(key.find('\0') + 1);
    return key.substr(0, key.find('\0'));
}

size_t KeyTable::ByKey::operator()(std::string_view key) const {
    return XXH3_64bits(key.data(), key.size());
}

bool KeyTable::ByKey::operator()(std::string_view key, SensorId id) const {
    const std::string_view known = table->key(id);
    constexpr size_t word = sizeof(uint64_t);
    if (known.size() != key.size() || key.size() < word || key.size() > 2 * word) return known == key;
    // Two words that overlap, with no call.
    const size_t last = key.size() - word;
    return std::memcmp(known.data(), key.data(), word) == 0 && std::memcmp(&known[last], &key[last], word) == 0;
}

[[gnu::flatten]] SensorId KeyTable::find(std::string_view key) const {
    const auto known = ids_.find(key);
    return known == ids_.end() ? no_sensor : *known;
}

void KeyTable::store(SensorId id, std::string_view key) {
    entries_[id] = {.start = bytes_.size(), .size = key.size(), .used = 1, .kept = entries_[id].kept};
    bytes_ += key;
}

// Sensors with one period report in turn, and then the next is found with no hashing.
[[gnu::flatten]] SensorId KeyTable::intern(std::string_view key) {
    if (come_in_turn_ && next_ < entries_.size() && entries_[next_].used != 0 && ByKey{this}(key, next_))
        return next_++;
    const SensorId known = find(key);
    const SensorId id = known != no_sensor ? known : add(key);
    come_in_turn_ = std::exchange(next_, id + 1) == id;
    return id;
}

[[gnu::noinline]] SensorId KeyTable::add(std::string_view key) {
    constexpr size_t most_bytes = size_t{1} << 33U;
    constexpr size_t longest_key = size_t{1} << 27U;
    if (ids_.size() >= limit_ || bytes_.size() > most_bytes || key.size() > longest_key) return no_sensor;
    if (free_.empty()) {
        free_.push_back(static_cast<SensorId>(entries_.size()));
        entries_.emplace_back();
    }
    const SensorId id = free_.back();
    free_.pop_back();
    entries_[id] = {};
    store(id, key);
    ids_.insert(id);
    return id;
}

void KeyTable::sweep() {
    const uint64_t generation = generation_;
    for (SensorId id = 0; id < entries_.size(); ++id) {
        Entry& entry = entries_[id];
        if (entry.kept == 0 && entry.used != 0) {
            ids_.erase(id);
            entry = {};
            free_.push_back(id);
            ++generation_;
        }
        entry.kept = 0;
    }
    if (generation_ == generation) return;
    const std::string old = std::exchange(bytes_, {});
    for (SensorId id = 0; id < entries_.size(); ++id)
        if (const Entry entry = entries_[id]; entry.used != 0)
            store(id, std::string_view(old).substr(entry.start, entry.size));
}

void KeyTable::sort(std::vector<SensorId>& ids) const {
    const auto by_key = [&](SensorId id) { return key(id); };
    if (!std::ranges::is_sorted(ids, {}, by_key)) std::ranges::sort(ids, {}, by_key);
}

void KeyTable::persist(Archive& archive) {
    // The keys may be more than the limit, if that has been lowered since.
    entries_.resize(archive.count(1, entries_.size()));
    archive(2, free_);
    for (SensorId id = 0; id < entries_.size(); ++id) {
        std::string text(key(id));
        bool used = entries_[id].used != 0;
        bool kept = entries_[id].kept != 0;
        archive(3, text, 4, used, 5, kept);
        if (!archive.reading() || !used) continue;
        entries_[id].kept = kept ? 1 : 0;
        store(id, text);
        ids_.insert(id);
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
