// Writes state to bytes, or reads it back. One `persist` function per type serves both ways, so they cannot disagree.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "engine/base/result.h"

namespace decant {

// On disk: "DCNT", version (u32), CRC-32 of the owner's description (u32), CRC-32 of the body (u32), body.
class Archive {
public:
    static constexpr uint32_t version = 1;

    Archive() = default;
    // `owner` describes what the state belongs to: a snapshot of anything else is refused. `snapshot` must outlive
    // this.
    static Result<Archive> open(std::string_view snapshot, std::string_view owner);
    [[nodiscard]] std::string seal(std::string_view owner) const;

    [[nodiscard]] bool reading() const { return reading_; }
    // After reading: was it all there, and nothing more?
    [[nodiscard]] Status finish() const;

    template <class... Parts>
    void operator()(Parts&... parts) {
        (transfer(parts), ...);
    }

private:
    void transfer_bytes(void* data, size_t size);
    size_t transfer_count(size_t count);

    template <class T>
    void transfer(T& value) {
        if constexpr (requires { value.persist(*this); }) {
            value.persist(*this);
        } else {
            static_assert(std::is_trivially_copyable_v<T> && !std::is_pointer_v<T>, "give this type a persist()");
            transfer_bytes(&value, sizeof value);
        }
    }
    void transfer(std::string& text) {
        text.resize(transfer_count(text.size()));
        transfer_bytes(text.data(), text.size());
    }
    template <class T>
    void transfer(std::vector<T>& items) {
        items.resize(transfer_count(items.size()));
        for (T& item : items) transfer(item);
    }
    template <class Key, class T>
    void transfer(std::map<Key, T>& items) {
        std::vector<Key> keys;
        keys.reserve(items.size());
        for (const auto& item : items) keys.push_back(item.first);
        transfer(keys);
        for (const Key& key : keys) transfer(items[key]);
    }

    bool reading_ = false;
    bool cut_short_ = false;
    std::string written_;
    std::string_view unread_;
};

}  // namespace decant
