// Interned sensor names. After decoding, a sensor is a small number that indexes its state.
#pragma once

#include <algorithm>
#include <boost/unordered/unordered_flat_set.hpp>
#include <cstdint>
#include <deque>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/limits.h"
#include "engine/state/archive.h"

namespace decant {

using SensorId = uint32_t;
constexpr SensorId no_sensor = UINT32_MAX;

// A key is its parts, each ended by a NUL. So keys sort as their parts do.
void append_key_part(std::string& key, std::string_view part);
std::string_view key_part(std::string_view key, size_t index);
// The parts, joined by commas.
std::string sensor_name(std::string_view key);

// Belongs to one thread. Ids are freed by mark and sweep: whoever still has state for a sensor calls `keep` before
// the owner calls `sweep`. Nothing may depend on the value or the order of ids.
class KeyTable {
public:
    explicit KeyTable(size_t limit = limits::sensors) : limit_(limit) {}
    KeyTable(const KeyTable&) = delete;
    KeyTable& operator=(const KeyTable&) = delete;
    ~KeyTable() = default;

    // `no_sensor` if the key is new and the table is full.
    SensorId intern(std::string_view key);
    // `no_sensor` if it is new.
    [[nodiscard]] SensorId find(std::string_view key) const;
    // Good until a key is added or freed.
    [[nodiscard]] std::string_view key(SensorId id) const {
        return {bytes_.data() + entries_[id].start, entries_[id].size};
    }
    [[nodiscard]] std::string_view part(SensorId id, size_t index) const { return key_part(key(id), index); }

    [[nodiscard]] size_t size() const { return ids_.size(); }
    // A bound above every id in use.
    [[nodiscard]] size_t id_bound() const { return entries_.size(); }
    // Changes whenever ids are freed, which outdates caches.
    [[nodiscard]] uint64_t generation() const { return generation_; }

    void keep(SensorId id) { entries_[id].kept = 1; }
    void sweep();

    void sort(std::vector<SensorId>& ids) const;
    void persist(Archive& archive);

private:
    // A sensor has its key in several tables, so each byte here counts.
    struct Entry {
        uint64_t start : 34 = 0;
        uint64_t size : 28 = 0;
        uint64_t used : 1 = 0;
        uint64_t kept : 1 = 0;
    };
    // The set holds only ids, and this has it treat each as its key.
    struct ByKey {
        using is_avalanching = void;
        using is_transparent = void;

        const KeyTable* table;

        size_t operator()(std::string_view key) const;
        size_t operator()(SensorId id) const { return (*this)(table->key(id)); }
        bool operator()(std::string_view key, SensorId id) const;
        bool operator()(SensorId one, SensorId other) const { return one == other; }
    };

    SensorId add(std::string_view key);
    void store(SensorId id, std::string_view key);

    size_t limit_;
    uint64_t generation_ = 0;
    SensorId next_ = 0;
    bool come_in_turn_ = false;
    std::string bytes_;
    std::vector<Entry> entries_;
    std::vector<SensorId> free_;
    boost::unordered_flat_set<SensorId, ByKey, ByKey> ids_{0, ByKey{this}, ByKey{this}};
};

// Translates the ids of another table into those of its own, hashing once per sensor. Its cache is not state.
class KeyMapper {
public:
    KeyMapper() : KeyMapper(limits::sensors) {}
    explicit KeyMapper(size_t limit) : KeyMapper(std::make_shared<KeyTable>(limit)) {}
    // Whoever sweeps a table that is shared must have the others forget their caches.
    explicit KeyMapper(std::shared_ptr<KeyTable> table) : table_(std::move(table)) {}

    [[nodiscard]] const std::shared_ptr<KeyTable>& table() const { return table_; }

    // Call before mapping the rows of a batch.
    void follow(const std::shared_ptr<KeyTable>& source);

    // `write_key(std::string&)` gives the new key, and is called only for a sensor that is not cached.
    SensorId map(SensorId id, const auto& write_key) {
        if (cache_[id] == no_sensor) [[unlikely]] {
            key_.clear();
            write_key(key_);
            cache_[id] = table_->intern(key_);
        }
        return cache_[id];
    }
    SensorId map(SensorId id) {
        return map(id, [&](std::string& key) { key = source_->key(id); });
    }
    // In place. False if the table had no room for one, which is then `no_sensor`.
    bool map_all(std::span<SensorId> ids) {
        bool all = true;
        for (SensorId& id : ids) {
            id = map(id);
            all = all && id != no_sensor;
        }
        return all;
    }
    // Maps an id to the key that is made of some parts of the source's key.
    SensorId project(SensorId id, const std::vector<size_t>& parts) {
        return map(id, [&](std::string& key) {
            for (const size_t part : parts) append_key_part(key, source_->part(id, part));
        });
    }

    void sweep();
    void forget_cache() { std::ranges::fill(cache_, no_sensor); }
    void persist(Archive& archive) { table_->persist(archive); }

private:
    std::shared_ptr<KeyTable> table_;
    std::shared_ptr<KeyTable> source_;
    uint64_t source_generation_ = 0;
    std::vector<SensorId> cache_;
    std::string key_;
};

}  // namespace decant
