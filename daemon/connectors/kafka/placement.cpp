#include "daemon/connectors/kafka/placement.h"

#include <fmt/format.h>

#include "daemon/connectors/kafka/limits.h"
#include "engine/base/text.h"

namespace decant {

void Placement::follow(const std::shared_ptr<const StreamSpec>& stream, const std::vector<std::string>& keys) {
    // Each partition has a copy of the stream.
    if (!stream_ || stream->schema.keys != stream_->schema.keys) {
        forget();
        stream_ = stream;
    }
    if (keys == keys_) return;
    keys_ = keys;
    groups_.clear();
    erase_if(sensors_, [&](const auto& sensor) { return !add(groups_, keys_, sensor.first, sensor.second); });
}

void Placement::forget() {
    sensors_.clear();
    groups_.clear();
}

Status Placement::add(Places& groups, const std::vector<std::string>& keys, std::string_view sensor,
                      const Place& place) const {
    std::string group;
    for (size_t i = 0; i < stream_->schema.keys.size(); ++i)
        if (std::ranges::count(keys, stream_->schema.keys[i]) > 0) append_key_part(group, key_part(sensor, i));
    const Place& known = groups.try_emplace(group, place).first->second;
    if (known == place) return Ok{};
    group.resize(std::max<size_t>(1, group.size()) - 1);
    std::ranges::replace(group, '\0', ',');
    return Error{
        "misplaced",
        fmt::format("its messages must be keyed by {}, but {} came with the key {} in partition {}, and with {} in {}",
                    join(keys), quote(group), quote(known.second), known.first, quote(place.second), place.first)};
}

Status Placement::admit(std::string_view sensor, int32_t partition, std::string_view message_key) {
    message_key = message_key.substr(0, limits::key_bytes);
    const auto known = sensors_.find(sensor);
    if (known != sensors_.end() && known->second.first == partition && known->second.second == message_key) return Ok{};
    if (message_key.empty())
        return Error{"misplaced", fmt::format("its messages must be keyed by {}, and this has no key", join(keys_))};
    if (sensors_.size() >= kafka_limits::placed_sensors) forget();
    const Place place(partition, message_key);
    DECANT_TRY(add(groups_, keys_, sensor, place));
    sensors_.emplace(sensor, place);
    return Ok{};
}

Status Placement::fits(const std::vector<std::string>& keys) const {
    const auto is_known = [&](const std::string& key) { return std::ranges::count(stream_->schema.keys, key) > 0; };
    if (keys == keys_ || !stream_ || !std::ranges::all_of(keys, is_known)) return Ok{};
    Places groups;
    for (const auto& [sensor, place] : sensors_) DECANT_TRY(add(groups, keys, sensor, place));
    return Ok{};
}

}  // namespace decant
