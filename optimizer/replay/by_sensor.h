// What a watcher keeps for each sensor. It has no say in which keys a pipeline forgets, so it forgets them too.
#pragma once

#include <memory>
#include <vector>

#include "engine/data/keys.h"

namespace decant {

template <class State>
class BySensor {
public:
    // Call before the rows of a batch.
    void follow(const std::shared_ptr<KeyTable>& keys) {
        keys_ = keys;
        if (std::exchange(generation_, keys->generation()) != generation_)
            for (SensorId id = 0; id < entries_.size(); ++id)
                if (entries_[id].is_used && keys->find(entries_[id].key) != id) entries_[id] = {};
        entries_.resize(std::max(entries_.size(), keys->id_bound()));
    }
    State& operator[](SensorId id) {
        Entry& entry = entries_[id];
        if (!std::exchange(entry.is_used, true)) entry.key = keys_->key(id);
        return entry.state;
    }
    // Null if it has none.
    State* find(std::string_view key) {
        const SensorId id = keys_ ? keys_->find(key) : no_sensor;
        return id < entries_.size() && entries_[id].is_used && entries_[id].key == key ? &entries_[id].state : nullptr;
    }
    // Calls `visit(key, state)`, in no useful order.
    void for_each(const auto& visit) const {
        for (const Entry& entry : entries_)
            if (entry.is_used && keys_->find(entry.key) != no_sensor) visit(entry.key, entry.state);
    }
    // False until a batch has come.
    [[nodiscard]] bool has_forgotten(std::string_view key) const { return keys_ && keys_->find(key) == no_sensor; }
    void clear() { entries_.clear(); }

private:
    struct Entry {
        bool is_used = false;
        std::string key;
        State state{};
    };

    std::shared_ptr<KeyTable> keys_;
    uint64_t generation_ = 0;
    std::vector<Entry> entries_;
};

}  // namespace decant
