// The settings of MQTT.
#include <array>
#include <fmt/format.h>
#include <unistd.h>

#include "daemon/connectors/mqtt/mqtt_outlet.h"
#include "daemon/connectors/mqtt/source.h"
#include "daemon/connectors/mqtt/sparkplug/host.h"
#include "daemon/connectors/registry.h"
#include "daemon/io/files.h"
#include "engine/formats/revision_marks.h"
#include "engine/formats/topics.h"

namespace decant {
namespace {

// The same at each start, and another for each daemon, since a broker drops a client whose id comes again. It is short
// and plain enough for every broker.
std::string default_client_id(const Config& config, const std::string& sink) {
    std::array<char, 256> host{};
    gethostname(host.data(), host.size() - 1);
    const Result<std::string> machine = read_raw_file("/etc/machine-id");
    const std::string daemon = fmt::format("{}\n{}\n{}\n{}\n{}", host.data(), machine ? *machine : "",
                                           config.control.text(), config.data.string(), config.state.string());
    return fmt::format("decant{:08x}{:08x}", crc_of(daemon), crc_of(lower(sink)));
}

// A sink's own settings start with its id.
std::string id_setting(const std::string& client_id) {
    return client_id + '\0';
}

Status check_no_sink_has_id(const ConnectorSettings& from, const Remote& broker, const std::string& client_id) {
    for (const SinkConfig& sink : from.config.sinks)
        if (sink.remote.address == broker.address && sink.own_settings.starts_with(id_setting(client_id)))
            return from.item.error(fmt::format("the sink {} has the same client_id", sink.name),
                                   "a broker lets only one of them stay connected");
    return Ok{};
}

Status read_qos(const ConnectorSettings& from, int& qos) {
    const auto parse = [](const std::string& digit) { return digit == "1" ? 1 : 0; };
    return from.values.choice(from.settings, "qos", {"0", "1"}, parse, qos);
}

Result<std::string> read_plain_topic(const ConnectorSettings& from, const ConfigItem& setting) {
    DECANT_LET(topic, from.values.text(setting));
    if (topic.empty() || topic.find_first_of("+#{}") != std::string::npos || publishable_topic(topic) != topic)
        return setting.error("this must be one topic, with no + or # and no name in braces");
    return topic;
}

// A topic, or {topic, online, offline}.
Result<MqttWill> read_will(const ConnectorSettings& from, const ConfigItem& setting) {
    DECANT_LET(parts, (setting.value.IsMap() ? read_map(setting, "will", {"topic", "online", "offline"})
                                             : Settings{{"topic", setting}}));
    if (!parts.contains("topic")) return setting.error("a will needs topic");
    DECANT_LET(topic, read_plain_topic(from, parts.at("topic")));
    MqttWill will{topic};
    DECANT_TRY(from.values.optional(parts, "online", will.online));
    DECANT_TRY(from.values.optional(parts, "offline", will.offline));
    return will;
}

// `true`, or the prefix. Empty if there is to be no discovery.
Result<std::string> read_discovery_prefix(const ConnectorSettings& from) {
    if (!from.settings.contains("discovery")) return std::string();
    DECANT_LET(prefix, read_plain_topic(from, from.settings.at("discovery")));
    if (same_name(prefix, "false")) return std::string();
    return same_name(prefix, "true") ? "homeassistant" : prefix;
}

// A template and discovery both take the rows apart, in the sink's thread.
Status read_row_use(const ConnectorSettings& from, SinkConfig& sink, PublishOptions& options) {
    const Settings& settings = from.settings;
    if (!options.discovery && !settings.contains("payload")) return Ok{};
    DECANT_TRY(check_absent(settings, {"format"}, "a sink with no payload and no discovery"));
    sink.encode.topic += fmt::format("{0}{1}{0}", topic_query_mark, options.discovery ? shape_label : "{query}");
    sink.has_shapes = options.discovery.has_value();
    if (options.discovery) return check_absent(settings, {"payload", "measurement"}, "a sink with no discovery");
    DECANT_LET(text, from.values.text(settings.at("payload")));
    const Result<PayloadTemplate> payload = PayloadTemplate::parse(text);
    if (!payload) return settings.at("payload").error(payload.error().message, payload.error().hint);
    // In the topic, a name is checked against each query that writes to the sink.
    const bool has_quality = sink.encode.quality == QualityForm::inline_columns;
    for (const std::string& name : payload->names())
        if (!is_revision_column(name)) sink.encode.topic += (has_quality ? "{?" : "{") + name + '}';
    options.payload = *payload;
    sink.own_settings += '\n' + text;
    return Ok{};
}

Status read_mqtt_sink(const ConnectorSettings& from, SinkConfig& sink) {
    const auto& [item, settings, values, config, scheme] = from;
    DECANT_TRY(from.read_remote(sink));
    DECANT_LET(prefix, read_discovery_prefix(from));
    if (!prefix.empty()) sink.encode.topic = "decant/{query}";
    DECANT_TRY(values.optional(settings, "topic", sink.encode.topic));
    if (sink.encode.topic.empty()) return item.error("an MQTT sink needs topic", "write topic: \"clean/{room}\"");
    if (const Status sound = check_publication(sink.encode.topic, nullptr); !sound)
        return settings.at("topic").error(sound.error().message);
    if (sink.encode.quality == QualityForm::windows) return item.error("over MQTT quality is inline or none");
    PublishOptions options{.client_id = default_client_id(config, sink.name), .retain = !prefix.empty()};
    DECANT_TRY(read_qos(from, options.qos));
    DECANT_TRY(values.optional(settings, "retain", options.retain));
    DECANT_TRY(values.optional(settings, "client_id", options.client_id));
    DECANT_TRY(check_no_sink_has_id(from, sink.remote, options.client_id));
    sink.own_settings = fmt::format("{}{} {} {}", id_setting(options.client_id), options.qos, options.retain, prefix);
    if (settings.contains("will") || !prefix.empty()) {
        DECANT_LET(will, settings.contains("will") ? read_will(from, settings.at("will"))
                                                   : MqttWill{"decant/status/" + default_client_id(config, sink.name)});
        sink.own_settings += fmt::format("\n{}\n{}\n{}", will.topic, will.online, will.offline);
        options.will = will;
        if (!prefix.empty()) options.discovery.emplace(prefix, sink.encode.topic, will);
    }
    DECANT_TRY(read_row_use(from, sink, options));
    if (options.retain) sink.encode.topic += topic_time_mark;
    sink.make_outlet = [=](const SinkConfig& its) { return std::make_unique<MqttOutlet>(its, options); };
    return Ok{};
}

// Sparkplug is a format of MQTT alone. What it passes on as unmatched is JSON.
Status read_source_format(const ConnectorSettings& from, MqttSourceSpec& source) {
    std::string format;
    DECANT_TRY(from.values.optional(from.settings, "format", format));
    source.is_sparkplug = same_name(format, "sparkplug");
    if (!source.is_sparkplug) {
        DECANT_TRY(check_absent(from.settings, {"rebirth"}, "format: sparkplug"));
        return from.read_decoding(source.decode);
    }
    if (!from.settings.contains("stream")) return from.item.error("a source of Sparkplug needs stream");
    DECANT_TRY(from.values.optional(from.settings, "rebirth", source.asks_for_births));
    source.topic = "spBv1.0/#";
    source.decode.format = Format::json;
    Settings others = from.settings;
    others.erase("format");
    return ConnectorSettings{from.item, others, from.values, from.config}.read_decoding(source.decode);
}

Status read_mqtt_source(const ConnectorSettings& from) {
    const auto& [item, settings, values, config, scheme] = from;
    DECANT_LET(broker, from.read_server());
    MqttSourceSpec source;
    source.broker = broker;
    DECANT_TRY(read_source_format(from, source));
    DECANT_TRY(values.optional(settings, "topic", source.topic));
    if (source.topic.empty()) return item.error("an MQTT source needs topic", "write topic: \"site/{room}\"");
    Status sound = check_subscription(source.topic);
    if (sound && source.is_sparkplug) sound = sparkplug::check_topic(source.topic);
    if (!sound) return settings.at("topic").error(sound.error().message, sound.error().hint);
    DECANT_TRY(read_qos(from, source.qos));
    DECANT_TRY(values.optional(settings, "client_id", source.client_id));
    DECANT_TRY(check_no_sink_has_id(from, broker, source.client_id));
    source.decode.is_bounded = true;
    for (const auto* other : from.earlier<MqttSourceSpec>())
        if (other->broker.address == broker.address && other->client_id == source.client_id &&
            (!source.client_id.empty() ||
             (other->topic == source.topic && other->decode.stream == source.decode.stream &&
              other->decode.selection.where_text() == source.decode.selection.where_text())))
            return item.error("another source has the same client_id, or the same topic, stream and where");
    source.shares_client_id =
        !source.client_id.empty() &&
        std::ranges::count(from.earlier<MqttSourceSpec>(), source.client_id, &MqttSourceSpec::client_id) > 0;
    config.sources.push_back(std::make_shared<MqttSourceSpec>(source));
    return Ok{};
}

}  // namespace

Connector mqtt_connector() {
    return {.title = "MQTT",
            .schemes = {{"mqtt://", "mqtts://", 1883, 8883}},
            .source_keys = {"connect", "topic", "qos", "client_id", "rebirth", "username", "password", "tls"},
            .read_source = read_mqtt_source,
            .sink_keys = {"topic", "qos", "retain", "client_id", "payload", "will", "discovery", "username", "password",
                          "tls"},
            .read_sink = read_mqtt_sink};
}

}  // namespace decant
