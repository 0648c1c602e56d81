#include "daemon/connectors/mqtt/sparkplug/births.h"

namespace decant::sparkplug {

void Birth::add(const Metric& metric) {
    if (metric.name.empty()) return;
    datatypes[metric.name] = metric.datatype;
    if (!metric.alias) return;
    // An alias that two metrics have stands for neither.
    const auto [known, is_new] = names.emplace(*metric.alias, metric.name);
    if (!is_new && known->second != metric.name) known->second.clear();
}

bool Birth::complete(Metric& metric) const {
    if (metric.name.empty() && metric.alias && names.contains(*metric.alias)) metric.name = names.at(*metric.alias);
    if (metric.datatype == 0 && datatypes.contains(metric.name)) metric.datatype = datatypes.at(metric.name);
    return !metric.name.empty();
}

Births::Births(const std::string& source, const SourceOffsets& stored) : prefix_("birth " + source + '\n') {
    for (auto entry = stored.lower_bound(prefix_); entry != stored.end() && entry->first.starts_with(prefix_);
         ++entry) {
        const std::vector<std::string_view> path = split(std::string_view(entry->first).substr(prefix_.size()), '/');
        Node& node = nodes_[std::string(path.at(0)).append("/").append(path.at(1))];
        ++entries_;
        if (path.size() == 2) {
            std::ignore = restore_from(entry->second, {"node"}, node);
            continue;
        }
        Device& device = node.devices[std::string(path[2])];
        if (!restore_from(entry->second, {"device"}, device)) device = {};
        bytes_ += device.stored_bytes = entry->first.size() + entry->second.size();
    }
}

Node* Births::find_or_add(const std::string& node, const std::string& device) {
    if (contains(node, device)) return &nodes_.at(node);
    const auto is_full = [&] { return entries_ >= most_entries || bytes_ >= most_bytes; };
    if (is_full() && std::exchange(may_have_dead_, false)) forget_dead();
    if (is_full()) return nullptr;
    entries_ += nodes_.contains(node) ? 1U : 2U;
    nodes_[node].devices[device] = {};
    touch(node);
    touch(node, device);
    return &nodes_.at(node);
}

void Births::forget_dead() {
    for (auto node = nodes_.begin(); node != nodes_.end();) {
        entries_ -= std::erase_if(node->second.devices, [&](const auto& named) {
            if (!named.second.is_dead) return false;
            bytes_ -= named.second.stored_bytes;
            touch(node->first, named.first);
            return true;
        });
        if (!node->second.devices.empty()) {
            ++node;
            continue;
        }
        touch(node->first);
        node = nodes_.erase(node);
        --entries_;
    }
}

void Births::store(SourceOffsets& changes) {
    for (const auto& [node, name] : std::exchange(touched_, {})) {
        const std::string key = prefix_ + node + (name ? '/' + *name : "");
        std::string& stored = changes[key];
        if (!name && nodes_.contains(node)) stored = snapshot_of({"node"}, nodes_.at(node));
        if (!name || !contains(node, *name)) continue;
        Device& device = nodes_.at(node).devices.at(*name);
        stored = snapshot_of({"device"}, device);
        if (bytes_ + stored.size() > most_bytes + device.stored_bytes && stored.size() > device.stored_bytes) {
            device.birth = {};
            device.last.clear();
            stored = snapshot_of({"device"}, device);
        }
        bytes_ -= std::exchange(device.stored_bytes, key.size() + stored.size());
        bytes_ += device.stored_bytes;
        may_have_dead_ = may_have_dead_ || device.is_dead;
    }
}

}  // namespace decant::sparkplug
