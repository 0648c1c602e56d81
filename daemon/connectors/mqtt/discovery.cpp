#include "daemon/connectors/mqtt/discovery.h"

#include <nlohmann/json.hpp>
#include <spdlog/spdlog.h>

#include "daemon/connectors/mqtt/client.h"
#include "engine/formats/encoder.h"

namespace decant {
namespace {

// Only these characters may be in a config's topic. The checksum keeps apart the names that they make alike.
std::string discovery_id(const std::string& identity) {
    constexpr size_t most_bytes = 100;
    std::string plain = identity.substr(0, most_bytes);
    std::ranges::replace_if(plain, [](char c) { return !is_ascii_letter(c) && !is_digit(c) && c != '-'; }, '_');
    return fmt::format("decant_{}{:08x}", plain, crc_of(identity));
}

std::string as_one_level(std::string_view text) {
    std::string level(text.empty() ? "_" : text);
    std::ranges::replace_if(level, [](char c) { return std::string_view("/+#$").find(c) != std::string::npos; }, '_');
    return publishable_topic(level);
}

// Jinja reads a string as JSON spells it.
std::string jinja_member(const std::string& name) {
    std::string expression = "value_json[";
    append_json_string(expression, name);
    return expression + ']';
}

std::string_view state_class_of(const ShapeField& field) {
    if (field.kind == SignalKind::counter) return "total_increasing";
    if (field.kind == SignalKind::pulses) return "total";
    return field.kind == SignalKind::angle ? "measurement_angle" : "measurement";
}

// Home Assistant takes energy only as a total, and the others only as measurements. Empty if the unit does not tell.
std::string_view device_class_of(const ShapeField& field) {
    static const std::map<std::string_view, std::string_view> by_unit{
        {"°C", "temperature"}, {"°F", "temperature"}, {"W", "power"},      {"kW", "power"},      {"V", "voltage"},
        {"mV", "voltage"},     {"A", "current"},      {"mA", "current"},   {"Hz", "frequency"},  {"Pa", "pressure"},
        {"hPa", "pressure"},   {"kPa", "pressure"},   {"bar", "pressure"}, {"lx", "illuminance"}};
    if (state_class_of(field).starts_with("total"))
        return field.unit == "Wh" || field.unit == "kWh" || field.unit == "MWh" ? "energy" : "";
    return field.kind != SignalKind::angle && by_unit.contains(field.unit) ? by_unit.at(field.unit) : "";
}

void describe_number(const QueryShape& shape, const ShapeField& field, nlohmann::json& config) {
    config["state_class"] = state_class_of(field);
    if (!field.unit.empty()) config["unit_of_measurement"] = field.unit;
    if (field.kind == SignalKind::angle) config["unit_of_measurement"] = "°";
    if (!device_class_of(field).empty()) config["device_class"] = device_class_of(field);
    // Each row is an amount of its own, which Home Assistant then adds up.
    if (field.kind == SignalKind::pulses)
        config["last_reset_value_template"] = "{{ " + jinja_member(shape.time) + " }}";
    if (!field.is_measured || shape.quality.empty()) return;
    std::vector<std::string> figures;
    for (const char* figure : {"accuracy", "confidence", "completeness"})
        figures.push_back(fmt::format(R"("{}": {})", figure, jinja_member(field.name + '_' + figure)));
    config["json_attributes_topic"] = config["state_topic"];
    config["json_attributes_template"] = "{{ {" + join(figures) + "} | tojson }}";
}

}  // namespace

void Discovery::follow(const std::string& header) {
    if (header_ == header) return;
    header_ = header;
    shapes_ = shapes_in(header);
    topics_.clear();
}

std::string Discovery::note(std::string topic, std::string_view label, std::span<const RowMember> row) {
    const std::optional<size_t> query = find_shape(shapes_, label, row);
    if (!query) return topic;
    const QueryShape& shape = shapes_[*query];
    if (shapes_.size() > 1 && pattern_.find("{query}") == std::string::npos) topic += '/' + as_one_level(shape.name);
    Device device{shape.name + '\0', shape.name, {}};
    bool is_ambiguous = false;
    const auto add_key = [&](const std::string& column, const std::string& prefix, std::string_view value) {
        const std::string text = prefix + std::string(value);
        const std::string level = as_one_level(text);
        if (pattern_.find('{' + lower(column) + '}') == std::string::npos) topic += '/' + level;
        is_ambiguous = is_ambiguous || (!text.empty() && level != text) || std::ranges::count(prefix, '=') > 1;
        if (!prefix.empty()) device.identity.append(prefix) += '\0';
        device.identity.append(value) += '\0';
        if (!value.empty()) device.name.append(" ").append(value);
    };
    for (const std::string& key : shape.keys)
        if (const RowMember* const member = find_member(row, key)) add_key(key, "", member->value);
    for (const RowMember* tag : other_tags_in(shape, label, row))
        add_key(std::string(other_tags), std::string(tag->name) + '=', tag->value);
    if (is_ambiguous) topic += fmt::format("/{:08x}", crc_of(device.identity));
    device.topic = publishable_topic(topic);

    const auto known = topics_.find(device.identity);
    if (known != topics_.end() && known->second == device.topic) return device.topic;
    if (known != topics_.end() || topics_.size() < most_entities) topics_[device.identity] = device.topic;
    for (const ShapeField& field : shape.fields)
        if (field.name != other_fields) add_entity(device, shape, field);
    return device.topic;
}

void Discovery::add_entity(const Device& device, const QueryShape& shape, const ShapeField& field) {
    const std::string id = discovery_id(device.identity + field.name + '\0');
    const std::string topic =
        fmt::format("{}/{}/{}/config", prefix_, field.type == Type::boolean ? "binary_sensor" : "sensor", id);
    if (configs_.size() >= most_entities && !configs_.contains(topic)) {
        if (!std::exchange(has_overflowed_, true))
            spdlog::error("Home Assistant has been told of {} entities, and is told of no more", most_entities);
        return;
    }
    nlohmann::json config{{"name", field.name},
                          {"unique_id", id},
                          {"state_topic", device.topic},
                          {"value_template", "{{ " + jinja_member(field.name) + " }}"},
                          {"availability_topic", will_.topic},
                          {"payload_available", will_.online},
                          {"payload_not_available", will_.offline}};
    config["device"] = {{"identifiers", nlohmann::json::array({discovery_id(device.identity)})}, {"name", device.name}};
    config["origin"]["name"] = "Decant";
    if (field.type == Type::real || field.is_measured) describe_number(shape, field, config);
    if (field.type == Type::time) config["device_class"] = "timestamp";
    if (field.type == Type::boolean) config.update({{"payload_on", "True"}, {"payload_off", "False"}});
    const std::string text = config.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
    if (std::exchange(configs_[topic], text) != text) due_.insert(topic);
}

void Discovery::announce_again() {
    for (const auto& [topic, config] : configs_) due_.insert(topic);
}

}  // namespace decant
