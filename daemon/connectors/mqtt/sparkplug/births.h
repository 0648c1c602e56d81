// What a source knows of the edge nodes and their devices. It is stored as offsets, and so in step with the readings.
#pragma once

#include <map>
#include <set>

#include "daemon/connectors/mqtt/sparkplug/payload.h"
#include "daemon/runtime/observers.h"

namespace decant::sparkplug {

// The metrics of one birth, and any others that have come by name since.
struct Birth {
    std::map<std::string, uint32_t> datatypes;  // By name.
    std::map<uint64_t, std::string> names;      // By alias.

    void add(const Metric& metric);
    // Gives the metric its name and its datatype. False if it has only an alias, which is not known.
    bool complete(Metric& metric) const;
    void persist(Archive& archive) { archive(1, datatypes, 2, names); }
};

// The last value of a metric.
struct LastValue {
    uint64_t time_ms = 0;  // As the node gave it.
    uint32_t checksum = 0;
    uint64_t death_ms = 0;  // When the last death ended the metric, by the metric's own clock.

    void persist(Archive& archive) { archive(1, time_ms, 2, checksum, 3, death_ms); }
};

// A device, or under the name "" the node itself.
struct Device {
    Birth birth;
    bool is_born = false;  // Since the node's last birth, so that its aliases hold.
    bool is_dead = false;
    uint64_t death_ms = 0;
    std::map<std::string, LastValue> last{};  // By name. Only pulses, and times that are ahead, are stored at once.
    size_t stored_bytes = 0;

    void persist(Archive& archive) { archive(1, birth, 2, is_born, 3, is_dead, 4, death_ms, 5, last); }
};

struct Node {
    static constexpr uint64_t unknown = UINT64_MAX;

    std::map<std::string, Device> devices;
    uint64_t bd_seq = unknown;  // Tells the will of this connection from that of an earlier one.
    uint64_t seq = unknown;
    uint64_t clock_ms = 0;  // What the node's clock showed in its last message,
    Time heard_at = 0;      // and when that came.
    // For the requests of a rebirth. These are not stored.
    Time asked_at = 0;
    Duration pause = 0;

    void persist(Archive& archive) { archive(1, bd_seq, 2, seq, 3, clock_ms, 4, heard_at); }
};

class Births {
public:
    static constexpr size_t most_entries = 100'000;  // Nodes and devices.
    static constexpr size_t most_bytes = 67'108'864;

    // `source` is the same after a restart.
    Births(const std::string& source, const SourceOffsets& stored);

    // A node is named GROUP/NODE. Null if it or the device is new, and there is no room even without the dead nodes.
    Node* find_or_add(const std::string& node, const std::string& device);
    // The node exists.
    Node& at(const std::string& node) { return nodes_.at(node); }
    [[nodiscard]] bool contains(const std::string& node, const std::string& device) const {
        return nodes_.contains(node) && nodes_.at(node).devices.contains(device);
    }
    // These are to be stored again.
    void touch(const std::string& node) { touched_.emplace(node, std::nullopt); }
    void touch(const std::string& node, const std::string& device) { touched_.emplace(node, device); }
    // Adds all that has changed since the last call.
    void store(SourceOffsets& changes);

private:
    void forget_dead();

    std::string prefix_;
    std::map<std::string, Node> nodes_;
    std::set<std::pair<std::string, std::optional<std::string>>> touched_;
    size_t entries_ = 0;
    size_t bytes_ = 0;
    bool may_have_dead_ = true;
};

}  // namespace decant::sparkplug
