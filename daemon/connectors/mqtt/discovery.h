// Home Assistant's MQTT discovery: a device for each sensor of a query, and an entity for each of its columns.
#pragma once

#include <map>
#include <set>

#include "daemon/connectors/spool/query_shapes.h"

namespace decant {

// Says whether the sink is connected.
struct MqttWill {
    std::string topic;
    std::string online = "online";
    std::string offline = "offline";
};

class Discovery {
public:
    static constexpr size_t most_entities = 20'000;

    // `pattern` is the sink's topic.
    Discovery(std::string prefix, std::string_view pattern, MqttWill will)
        : prefix_(std::move(prefix)), pattern_(lower(pattern)), will_(std::move(will)) {}

    // Home Assistant says `online` there when it has started.
    [[nodiscard]] std::string birth_topic() const { return prefix_ + "/status"; }
    // Takes the header of the rows that follow.
    void follow(const std::string& header);
    // Notes the row's sensor. Gives its topic, with more levels if another sensor could have the same.
    std::string note(std::string topic, std::string_view label, std::span<const RowMember> row);

    // The topics of the configs that the broker does not have yet.
    std::set<std::string>& due() { return due_; }
    [[nodiscard]] const std::string& config_of(const std::string& topic) const { return configs_.at(topic); }
    void announce_again();

private:
    struct Device {
        std::string identity;  // Its query and its keys, with a NUL after each.
        std::string name;
        std::string topic;
    };

    void add_entity(const Device& device, const QueryShape& shape, const ShapeField& field);

    std::string prefix_;
    std::string pattern_;
    MqttWill will_;
    std::string header_;
    std::vector<QueryShape> shapes_;
    std::map<std::string, std::string> topics_;   // By the identity of each device that is described under this header.
    std::map<std::string, std::string> configs_;  // By topic.
    std::set<std::string> due_;
    bool has_overflowed_ = false;
};

}  // namespace decant
