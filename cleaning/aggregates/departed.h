// What is kept of a counter once its sensor has been forgotten, so that an outage loses nothing. It goes by the text of
// the key, and so takes no place among the sensors.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "engine/base/limits.h"
#include "engine/state/archive.h"

namespace decant {

template <class Kept>
class Departed {
public:
    // At the limit, the one that left first makes room.
    void keep(std::string_view key, Kept kept) {
        take(key);
        if (by_key_.size() >= limits::departed_counters) take(std::string(keys_by_turn_.begin()->second));
        by_key_.emplace(key, Entry{++turns_, std::move(kept)});
        keys_by_turn_.emplace(turns_, key);
    }

    std::optional<Kept> take(std::string_view key) {
        const auto found = by_key_.find(key);
        if (found == by_key_.end()) return std::nullopt;
        keys_by_turn_.erase(found->second.turn);
        return std::move(by_key_.extract(found).mapped().kept);
    }

    void persist(Archive& archive) { archive(1, by_key_, 2, keys_by_turn_, 3, turns_); }

private:
    struct Entry {
        uint64_t turn = 0;
        Kept kept{};

        void persist(Archive& archive) { archive(1, turn, 2, kept); }
    };

    std::map<std::string, Entry, std::less<>> by_key_;
    std::map<uint64_t, std::string> keys_by_turn_;
    uint64_t turns_ = 0;
};

}  // namespace decant
