// Which sensors a tap of the mirror keeps, and their ids there.
//
// A table that a finished slice has must never change, since another thread may be replaying it. Slices share one for
// as long as no new sensor comes.
#pragma once

#include <boost/crc.hpp>
#include <set>

#include "engine/data/keys.h"

namespace decant {

class MirrorKeys {
public:
    // Call before the rows of a batch. One group in `one_in` is kept.
    void follow(const KeyTable& source, uint64_t one_in) {
        if (&source != source_ || source.generation() != generation_) ids_.clear();
        source_ = &source;
        generation_ = source.generation();
        one_in_ = one_in;
        ids_.resize(source.id_bound(), undecided);
    }

    // False if the sensor is not kept. `before_new_table` is called while the ids given so far still hold.
    bool admit(SensorId sensor, const auto& before_new_table) {
        if (ids_[sensor] == undecided) [[unlikely]] {
            if (needs_new_table(sensor)) {
                before_new_table();
                forget();
            }
            ids_[sensor] = choose(sensor);
        }
        if (ids_[sensor] == no_sensor) return false;
        is_active_[ids_[sensor]] = 1;
        return true;
    }

    [[nodiscard]] SensorId id_of(SensorId sensor) const { return ids_[sensor]; }
    [[nodiscard]] const std::shared_ptr<KeyTable>& table() const { return table_; }

    void start_slice() {
        is_shared_ = true;
        std::ranges::fill(is_active_, 0);
        active_before_ = added_ = 0;
    }

    void forget() {
        active_before_ = active();
        table_ = std::make_shared<KeyTable>();
        is_shared_ = false;
        is_active_.clear();
        groups_.clear();
        std::ranges::fill(ids_, undecided);
    }

    // The sensors, the new keys and the groups (up to `most`) of the open slice.
    [[nodiscard]] size_t active() const {
        return std::max(active_before_, static_cast<size_t>(std::ranges::count(is_active_, 1)));
    }
    [[nodiscard]] size_t added() const { return added_; }

    [[nodiscard]] size_t count_groups(size_t most) const {
        std::set<uint32_t> found;
        for (SensorId id = 0; id < is_active_.size() && found.size() < most; ++id)
            if (is_active_[id] != 0) found.insert(groups_[id]);
        return found.size();
    }

    std::vector<size_t> group_parts;  // The keys that no stage crosses.

private:
    static constexpr SensorId undecided = no_sensor - 1;

    [[nodiscard]] uint32_t group_of(const KeyTable& keys, SensorId sensor) const {
        boost::crc_32_type hash;
        for (const size_t part : group_parts)
            hash.process_bytes(keys.part(sensor, part).data(), keys.part(sensor, part).size() + 1);
        return hash.checksum();
    }

    [[nodiscard]] bool is_kept(SensorId sensor) const { return group_of(*source_, sensor) % one_in_ == 0; }
    [[nodiscard]] bool needs_new_table(SensorId sensor) const {
        return is_shared_ && is_kept(sensor) && table_->find(source_->key(sensor)) == no_sensor;
    }

    SensorId choose(SensorId sensor) {
        if (!is_kept(sensor)) return no_sensor;
        if (const SensorId known = table_->find(source_->key(sensor)); known != no_sensor) return known;
        ++added_;
        const SensorId id = table_->intern(source_->key(sensor));
        is_active_.resize(table_->id_bound());
        groups_.resize(table_->id_bound());
        groups_[id] = group_of(*table_, id);
        return id;
    }

    const KeyTable* source_ = nullptr;
    uint64_t generation_ = 0;
    uint64_t one_in_ = 1;
    std::vector<SensorId> ids_;  // By the source's id.
    std::shared_ptr<KeyTable> table_ = std::make_shared<KeyTable>();
    std::vector<uint32_t> groups_;  // The hash of each group, by the id in `table_`.
    bool is_shared_ = false;
    std::vector<uint16_t> is_active_;  // A byte might alias anything, which slows the loop that sets it.
    size_t active_before_ = 0;         // The sensors that an earlier table of this slice had.
    size_t added_ = 0;
};

}  // namespace decant
