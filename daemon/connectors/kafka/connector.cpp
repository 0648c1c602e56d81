// Reads the settings of Kafka's sources and sinks.
#include "daemon/connectors/kafka/outlet.h"
#include "daemon/connectors/kafka/settings.h"
#include "daemon/connectors/registry.h"

namespace decant {
namespace {

constexpr size_t longest_kafka_name = 249;

// The name of a topic or a group. The key must be there.
Result<std::string> read_kafka_name(const ConnectorSettings& from, const std::string& key) {
    DECANT_LET(name, from.values.text(from.settings.at(key)));
    if (name.empty() || name.size() > longest_kafka_name ||
        lower(name).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789._-") != std::string::npos)
        return from.settings.at(key).error(
            fmt::format("a Kafka {} has up to {} letters, digits, dots, _ and -", key, longest_kafka_name));
    return name;
}

// `key` is that of the brokers' address.
Status read_sasl(const ConnectorSettings& from, const std::string& key, Remote& brokers) {
    const Settings& settings = from.settings;
    const bool logs_in = settings.contains("username") || settings.contains("password") || settings.contains("sasl");
    if (logs_in && (brokers.username.empty() || brokers.password.empty()))
        return settings.at(key).error("to log in, Kafka needs both username and password");
    return from.values.choice(settings, "sasl", {"plain", "scram-sha-256", "scram-sha-512"}, lower, brokers.sasl);
}

Status read_kafka_sink(const ConnectorSettings& from, SinkConfig& sink) {
    DECANT_TRY(from.read_remote(sink));
    DECANT_TRY(read_sasl(from, "to", sink.remote));
    if (!from.settings.contains("topic")) return from.item.error("a Kafka sink needs topic", "write topic: clean");
    if (sink.encode.quality == QualityForm::windows) return from.item.error("over Kafka quality is inline or none");
    DECANT_LET(topic, read_kafka_name(from, "topic"));
    sink.encode.topic = "{query}";  // The key of a message, unless its query has keys.
    sink.is_keyed = true;
    sink.own_settings = topic;
    sink.make_outlet = [topic](const SinkConfig& its) { return std::make_unique<KafkaOutlet>(its.remote, topic); };
    return Ok{};
}

Status read_group(const ConnectorSettings& from, KafkaSourceSpec& source) {
    const auto& [item, settings, values, config, scheme] = from;
    if (!settings.contains("group")) return check_absent(settings, {"session"}, "a group");
    DECANT_LET(group, read_kafka_name(from, "group"));
    source.group = group;
    if (source.decode.stream.empty()) return settings.at("group").error("a group needs stream");
    if (source.state_topic().size() > longest_kafka_name)
        return settings.at("group").error("group and topic are too long to name the group's own topic");
    config.shared_streams[source.decode.stream] = "a Kafka group";
    if (!settings.contains("session")) return Ok{};
    DECANT_LET(seconds, values.amount(settings.at("session"), "s", 1, 300));
    source.session = static_cast<Duration>(seconds * second);
    return Ok{};
}

Status read_kafka_source(const ConnectorSettings& from) {
    const auto& [item, settings, values, config, scheme] = from;
    DECANT_LET(brokers, from.read_server());
    DECANT_TRY(read_sasl(from, "connect", brokers));
    if (!settings.contains("topic")) return item.error("a Kafka source needs topic", "write topic: readings");
    DECANT_LET(topic, read_kafka_name(from, "topic"));
    KafkaSourceSpec source;
    source.brokers = brokers;
    source.topic = topic;
    DECANT_TRY(from.read_decoding(source.decode));
    if (source.decode.expects_records) return settings.at("quality").error("over Kafka quality is inline");
    DECANT_TRY(read_group(from, source));
    for (const auto* other : from.earlier<KafkaSourceSpec>()) {
        const bool has_same_stream = same_name(other->decode.stream, source.decode.stream);
        if (has_same_stream && !(other->group.empty() && source.group.empty()))
            return item.error("a stream that a group shares has no other source");
        if (other->topic != topic || other->group != source.group) continue;
        if (!source.group.empty())
            return item.error("another source has the same group and topic", "give each a group of its own");
        if (has_same_stream && other->decode.selection.where_text() == source.decode.selection.where_text())
            return item.error("another source has the same topic, stream and where");
    }
    config.sources.push_back(std::make_shared<KafkaSourceSpec>(source));
    return Ok{};
}

}  // namespace

Connector kafka_connector() {
    return {
        .title = "Kafka",
        .schemes =
            {{.prefix = "kafka://", .tls_prefix = "kafkas://", .port = 9092, .tls_port = 9093, .lists_servers = true}},
        .source_keys = {"connect", "topic", "group", "session", "username", "password", "sasl", "tls"},
        .read_source = read_kafka_source,
        .sink_keys = {"topic", "username", "password", "sasl", "tls"},
        .read_sink = read_kafka_sink};
}

}  // namespace decant
