#include "config/settings.h"
#include "engine/data/time_reader.h"
#include "engine/formats/topics.h"

namespace decant {
namespace {

Status read_columns(const ConfigItem& setting, const ValueReader& values, DecodeOptions& decode) {
    if (!format_spec(decode.format).has_header) return setting.error("columns is for CSV");
    DECANT_LET(items, read_list(setting));
    for (const ConfigItem& item : items) {
        DECANT_LET(name, values.text(item));
        decode.columns.push_back(name);
    }
    return Ok{};
}

Status read_decoding(const ConfigItem& item, const Settings& settings, const ValueReader& values, const Config& config,
                     DecodeOptions& decode) {
    DECANT_TRY(read_picking(settings, values, config, decode.picking));
    DECANT_TRY(values.choice(settings, "format", format_names(FormatUse::input, Format::line), parse_input_format,
                             decode.format));
    DECANT_TRY(values.choice(settings, "precision", {"s", "ms", "us", "ns"}, parse_time_unit, decode.precision));
    DECANT_TRY(values.optional(settings, "stream", decode.stream));
    QualityForm quality = QualityForm::inline_columns;
    DECANT_TRY(values.choice(settings, "quality", {"inline", "windows"}, parse_quality_form, quality));
    decode.expects_records = quality == QualityForm::windows;
    if (!format_spec(decode.format).names_stream && decode.stream.empty())
        return item.error("a source of JSON or CSV needs stream", "only line protocol names its own");
    if (settings.contains("precision") && !format_spec(decode.format).has_timestamp)
        return settings.at("precision").error("precision is for line protocol", "give the TIME column a UNIT");
    return settings.contains("columns") ? read_columns(settings.at("columns"), values, decode) : Ok{};
}

Status read_listener(const Settings& settings, const ValueReader& values, const Config& config, SourceConfig& source) {
    DECANT_LET(address, values.address(settings.at("listen")));
    const auto is_it = [&](const SourceConfig& other) { return other.listen == address; };
    const bool any_free_port = address.port == 0 && address.kind != Address::Kind::local;
    if (!any_free_port && std::ranges::any_of(config.sources, is_it))
        return settings.at("listen").error("another source already listens on " + address.text());
    source.listen = address;
    DECANT_TRY(values.optional(settings, "tls", source.tls));
    DECANT_TRY(values.optional(settings, "open", source.is_open));
    if (address.kind != Address::Kind::udp) return Ok{};
    if (source.tls.is_on) return settings.at("tls").error("UDP has no TLS");
    if (!config.tokens.empty() && !source.is_open)
        return settings.at("listen").error("UDP cannot carry a token", "add open: true to let anybody write to it");
    return Ok{};
}

Status read_group(const Settings& settings, const ValueReader& values, KafkaSourceConfig& source) {
    constexpr size_t longest_topic = 249;
    if (!settings.contains("group")) return check_absent(settings, {"session"}, "a group");
    DECANT_LET(group, values.kafka_name(settings, "group"));
    source.group = group;
    if (source.decode.stream.empty()) return settings.at("group").error("a group needs stream");
    if (source.state_topic().size() > longest_topic)
        return settings.at("group").error("group and topic are too long to name the group's own topic");
    if (!settings.contains("session")) return Ok{};
    DECANT_LET(seconds, values.amount(settings.at("session"), "s", 1, 300));
    source.session = static_cast<Duration>(seconds * second);
    return Ok{};
}

Status read_topic(const ConfigItem& item, const Settings& settings, const ValueReader& values, const Remote& brokers,
                  Config& config) {
    DECANT_TRY(check_absent(settings, {"qos", "client_id"}, "MQTT"));
    if (!settings.contains("topic")) return item.error("a Kafka source needs topic", "write topic: readings");
    DECANT_LET(topic, values.kafka_name(settings, "topic"));
    KafkaSourceConfig source{brokers, topic};
    DECANT_TRY(read_decoding(item, settings, values, config, source.decode));
    if (source.decode.expects_records) return settings.at("quality").error("over Kafka quality is inline");
    DECANT_TRY(read_group(settings, values, source));
    for (const KafkaSourceConfig& other : config.topics) {
        const bool has_same_stream = same_name(other.decode.stream, source.decode.stream);
        if (has_same_stream && !(other.group.empty() && source.group.empty()))
            return item.error("a stream that a group shares has no other source");
        if (other.topic != topic || other.group != source.group) continue;
        if (!source.group.empty())
            return item.error("another source has the same group and topic", "give each a group of its own");
        if (has_same_stream && other.decode.picking.where_text() == source.decode.picking.where_text())
            return item.error("another source has the same topic, stream and where");
    }
    config.topics.push_back(source);
    return Ok{};
}

Status read_subscription(const ConfigItem& item, const Settings& settings, const ValueReader& values, Config& config) {
    DECANT_TRY(check_absent(settings, {"listen", "open"}, "a source that listens"));
    DECANT_LET(broker, values.remote(settings, "connect"));
    if (broker.protocol == Remote::Protocol::kafka) return read_topic(item, settings, values, broker, config);
    if (broker.protocol != Remote::Protocol::mqtt)
        return settings.at("connect").error("a source connects to MQTT or Kafka", "write mqtt://127.0.0.1:1883");
    DECANT_TRY(check_absent(settings, {"group", "session"}, "Kafka"));
    if (!settings.contains("topic")) return item.error("an MQTT source needs topic", "write topic: \"site/{room}\"");
    MqttSourceConfig source{broker};
    DECANT_TRY(values.optional(settings, "topic", source.topic));
    if (const Status sound = check_subscription(source.topic); !sound)
        return settings.at("topic").error(sound.error().message, sound.error().hint);
    DECANT_TRY(values.qos(settings, source.qos));
    DECANT_TRY(values.optional(settings, "client_id", source.client_id));
    DECANT_TRY(read_decoding(item, settings, values, config, source.decode));
    for (const MqttSourceConfig& other : config.subscriptions)
        if (other.broker.address == broker.address && other.client_id == source.client_id &&
            (!source.client_id.empty() || (other.topic == source.topic && other.decode.stream == source.decode.stream &&
                                           other.decode.picking.where_text() == source.decode.picking.where_text())))
            return item.error("another source has the same client_id, or the same topic, stream and where");
    config.subscriptions.push_back(source);
    return Ok{};
}

Status read_watch(const ConfigItem& item, const Settings& settings, const ValueReader& values, Config& config) {
    DECANT_TRY(check_absent(settings,
                            {"listen", "open", "connect", "topic", "qos", "client_id", "username", "password", "tls"},
                            "a source on the network"));
    DECANT_LET(pattern, values.text(settings.at("watch")));
    if (pattern.empty() || pattern.ends_with('/'))
        return settings.at("watch").error("watch takes files, and not their folder", "write watch: loggers/*.dat");
    // The config's own folder is no pattern.
    std::string folder;
    for (const char c : values.resolve("").string())
        folder += std::string_view("*?[{\\").find(c) != std::string_view::npos ? std::string{'\\', c} : std::string{c};
    WatchConfig watch{(std::filesystem::path(folder) / pattern).lexically_normal()};
    if (!settings.contains("format") && settings.contains("columns")) watch.decode.format = Format::csv;
    DECANT_TRY(read_decoding(item, settings, values, config, watch.decode));
    watch.detects_format =
        !watch.decode.stream.empty() && !settings.contains("format") && !settings.contains("columns");
    config.watches.push_back(watch);
    return Ok{};
}

}  // namespace

Status read_picking(const Settings& settings, const ValueReader& values, const Config& config, Picking& picking) {
    picking.passed_over = std::make_shared<uint64_t>(0);
    if (settings.contains("where")) {
        DECANT_LET(filter, values.filter(settings.at("where")));
        picking.where = filter;
    }
    DECANT_LET(constants, settings.contains("set") ? read_map(settings.at("set"), "set", {}) : Settings());
    for (const auto& [name, constant] : constants) {
        DECANT_LET(text, values.text(constant));
        picking.constants.emplace_back(name, text);
    }
    DECANT_TRY(values.optional(settings, "unmatched", picking.unmatched));
    std::vector<std::string> sinks;
    for (const SinkConfig& sink : config.sinks) {
        if (same_name(sink.name, picking.unmatched)) return Ok{};
        sinks.push_back(sink.name);
    }
    if (!settings.contains("unmatched")) return Ok{};
    return settings.at("unmatched")
        .error("no sink " + quote(picking.unmatched),
               sinks.empty() ? "declare it under sinks" : suggest(picking.unmatched, sinks));
}

bool reads_alike(const DecodeOptions& one, const DecodeOptions& other) {
    const auto way_of = [](const DecodeOptions& decode) {
        return std::tie(decode.format, decode.stream, decode.columns, decode.precision, decode.expects_records,
                        decode.picking.constants, decode.picking.unmatched);
    };
    return way_of(one) == way_of(other) && one.picking.where_text() == other.picking.where_text();
}

Status read_source(const ConfigItem& item, const ValueReader& values, Config& config) {
    DECANT_LET(settings, read_map(item, "a source",
                                  {"listen", "format",  "stream", "columns",   "precision", "quality",  "tls",
                                   "open",   "connect", "topic",  "qos",       "client_id", "username", "password",
                                   "watch",  "where",   "set",    "unmatched", "group",     "session",  "sasl"}));
    if (!settings.contains("connect") || settings.contains("watch"))
        DECANT_TRY(check_absent(settings, {"group", "session", "sasl"}, "Kafka"));
    if (settings.contains("watch")) return read_watch(item, settings, values, config);
    if (settings.contains("connect")) return read_subscription(item, settings, values, config);
    if (!settings.contains("listen"))
        return item.error("a source needs listen, connect or watch", "write listen: tcp://127.0.0.1:7401");
    DECANT_TRY(check_absent(settings, {"topic", "qos", "client_id", "username", "password"}, "a source that connects"));
    SourceConfig source;
    DECANT_TRY(read_listener(settings, values, config, source));
    DECANT_TRY(read_decoding(item, settings, values, config, source.decode));
    config.sources.push_back(source);
    return Ok{};
}

}  // namespace decant
