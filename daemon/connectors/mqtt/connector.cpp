// The settings of MQTT.
#include <array>
#include <fmt/format.h>
#include <unistd.h>

#include "daemon/connectors/mqtt/mqtt_outlet.h"
#include "daemon/connectors/mqtt/source.h"
#include "daemon/connectors/registry.h"
#include "daemon/io/files.h"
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

Status read_mqtt_sink(const ConnectorSettings& from, SinkConfig& sink) {
    const auto& [item, settings, values, config, scheme] = from;
    DECANT_TRY(from.read_remote(sink));
    if (!settings.contains("topic")) return item.error("an MQTT sink needs topic", "write topic: \"clean/{room}\"");
    DECANT_TRY(values.optional(settings, "topic", sink.encode.topic));
    if (const Status sound = check_publication(sink.encode.topic, nullptr); !sound)
        return settings.at("topic").error(sound.error().message);
    if (sink.encode.quality == QualityForm::windows) return item.error("over MQTT quality is inline or none");
    PublishOptions options{default_client_id(config, sink.name)};
    DECANT_TRY(read_qos(from, options.qos));
    DECANT_TRY(values.optional(settings, "retain", options.retain));
    if (options.retain) sink.encode.topic += topic_time_mark;
    DECANT_TRY(values.optional(settings, "client_id", options.client_id));
    DECANT_TRY(check_no_sink_has_id(from, sink.remote, options.client_id));
    sink.own_settings = fmt::format("{}{} {}", id_setting(options.client_id), options.qos, options.retain);
    sink.make_outlet = [=](const SinkConfig& its) { return std::make_unique<MqttOutlet>(its, options); };
    return Ok{};
}

Status read_mqtt_source(const ConnectorSettings& from) {
    const auto& [item, settings, values, config, scheme] = from;
    DECANT_LET(broker, from.read_server());
    if (!settings.contains("topic")) return item.error("an MQTT source needs topic", "write topic: \"site/{room}\"");
    MqttSourceSpec source;
    source.broker = broker;
    DECANT_TRY(values.optional(settings, "topic", source.topic));
    if (const Status sound = check_subscription(source.topic); !sound)
        return settings.at("topic").error(sound.error().message, sound.error().hint);
    DECANT_TRY(read_qos(from, source.qos));
    DECANT_TRY(values.optional(settings, "client_id", source.client_id));
    DECANT_TRY(check_no_sink_has_id(from, broker, source.client_id));
    DECANT_TRY(from.read_decoding(source.decode));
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
            .source_keys = {"connect", "topic", "qos", "client_id", "username", "password", "tls"},
            .read_source = read_mqtt_source,
            .sink_keys = {"topic", "qos", "retain", "client_id", "username", "password", "tls"},
            .read_sink = read_mqtt_sink};
}

}  // namespace decant
