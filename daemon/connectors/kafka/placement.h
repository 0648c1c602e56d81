// Watches that readings which must meet come under one message key, and in one partition.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "engine/data/keys.h"
#include "engine/data/stream_spec.h"

namespace decant {

class Placement {
public:
    // Call before `admit`, with the keys that the stream is split by.
    void follow(const std::shared_ptr<const StreamSpec>& stream, const std::vector<std::string>& keys);
    Status admit(std::string_view sensor, int32_t partition, std::string_view message_key);
    // Would all that it has admitted be in place with these keys too?
    [[nodiscard]] Status fits(const std::vector<std::string>& keys) const;
    void forget();

private:
    using Place = std::pair<int32_t, std::string>;  // A partition, and a message's key.
    struct TextHash : std::hash<std::string_view> {
        using is_transparent = void;
    };
    using Places = boost::unordered_flat_map<std::string, Place, TextHash, std::equal_to<>>;

    Status add(Places& groups, const std::vector<std::string>& keys, std::string_view sensor, const Place& place) const;

    std::shared_ptr<const StreamSpec> stream_;
    std::vector<std::string> keys_;
    Places sensors_;
    Places groups_;  // By the values of the keys.
};

}  // namespace decant
