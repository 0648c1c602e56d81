// Which sensors a tap of the mirror keeps, and their ids there.
//
// A table that a finished slice has must never change, since another thread may be replaying it. Slices share one for
// as long as no new sensor comes.
#pragma once

#include "engine/data/keys.h"

namespace decant {

class MirrorKeys {
public:
    // Call before the rows of a batch. One group in `one_in` is kept.
    void follow(const KeyTable& source, uint64_t one_in);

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

    void start_slice();
    void forget();

    // The sensors, the new keys and the groups (up to `most`) of the open slice.
    [[nodiscard]] size_t active() const;
    [[nodiscard]] size_t added() const { return added_; }
    [[nodiscard]] size_t count_groups(size_t most) const;

    std::vector<size_t> group_parts;  // The keys that no stage crosses.

private:
    static constexpr SensorId undecided = no_sensor - 1;

    [[nodiscard]] uint32_t group_of(const KeyTable& keys, SensorId sensor) const;
    [[nodiscard]] bool is_kept(SensorId sensor) const { return group_of(*source_, sensor) % one_in_ == 0; }
    [[nodiscard]] bool needs_new_table(SensorId sensor) const;
    SensorId choose(SensorId sensor);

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
