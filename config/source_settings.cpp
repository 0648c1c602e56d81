#include "config/settings.h"
#include "engine/format/time_reader.h"
#include "engine/format/topics.h"

namespace decant {
namespace {

Status read_columns(const Setting& setting, const Values& values, DecodeOptions& decode) {
    if (decode.format != Format::csv) return setting.error("columns is for CSV");
    DECANT_LET(items, read_list(setting));
    for (const Setting& item : items) {
        DECANT_LET(name, values.text(item));
        decode.columns.push_back(name);
    }
    return Ok{};
}

Status read_decoding(const Setting& item, const Settings& settings, const Values& values, DecodeOptions& decode) {
    DECANT_TRY(values.choice(settings, "format", {"line", "json", "csv", "senml"}, parse_input_format, decode.format));
    DECANT_TRY(values.choice(settings, "precision", {"s", "ms", "us", "ns"}, parse_time_unit, decode.precision));
    DECANT_TRY(values.optional(settings, "stream", decode.stream));
    QualityForm quality = QualityForm::inline_columns;
    DECANT_TRY(values.choice(settings, "quality", {"inline", "windows"}, parse_quality_form, quality));
    decode.expects_records = quality == QualityForm::windows;
    if (decode.format != Format::line && decode.stream.empty())
        return item.error("a source of JSON or CSV needs stream", "only line protocol names its own");
    if (settings.contains("precision") && decode.format != Format::line)
        return settings.at("precision").error("precision is for line protocol", "give the TIME column a UNIT");
    return settings.contains("columns") ? read_columns(settings.at("columns"), values, decode) : Ok{};
}

Status read_listener(const Settings& settings, const Values& values, const Config& config, SourceConfig& source) {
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

Status read_subscription(const Setting& item, const Settings& settings, const Values& values, Config& config) {
    DECANT_TRY(check_absent(settings, {"listen", "open"}, "a source that listens"));
    DECANT_LET(broker, values.remote(settings, "connect"));
    if (broker.protocol != Remote::Protocol::mqtt)
        return settings.at("connect").error("a source connects to MQTT", "write mqtt://127.0.0.1:1883");
    if (!settings.contains("topic")) return item.error("an MQTT source needs topic", "write topic: \"site/{room}\"");
    MqttSourceConfig source{broker};
    DECANT_TRY(values.optional(settings, "topic", source.topic));
    if (const Status sound = check_subscription(source.topic); !sound)
        return settings.at("topic").error(sound.error().message, sound.error().hint);
    DECANT_TRY(values.qos(settings, source.qos));
    DECANT_TRY(values.optional(settings, "client_id", source.client_id));
    DECANT_TRY(read_decoding(item, settings, values, source.decode));
    for (const MqttSourceConfig& other : config.subscriptions)
        if (other.broker.address == broker.address && other.client_id == source.client_id &&
            (!source.client_id.empty() || (other.topic == source.topic && other.decode.stream == source.decode.stream)))
            return item.error("another source has the same client_id, or the same topic and stream");
    config.subscriptions.push_back(source);
    return Ok{};
}

}  // namespace

bool reads_alike(const DecodeOptions& one, const DecodeOptions& other) {
    const auto way_of = [](const DecodeOptions& decode) {
        return std::tie(decode.format, decode.stream, decode.columns, decode.precision, decode.expects_records);
    };
    return way_of(one) == way_of(other);
}

Status read_source(const Setting& item, const Values& values, Config& config) {
    DECANT_LET(settings, read_map(item, "a source",
                                  {"listen", "format", "stream", "columns", "precision", "quality", "tls", "open",
                                   "connect", "topic", "qos", "client_id", "username", "password"}));
    if (settings.contains("connect")) return read_subscription(item, settings, values, config);
    if (!settings.contains("listen"))
        return item.error("a source needs listen or connect", "write listen: tcp://127.0.0.1:7401");
    DECANT_TRY(check_absent(settings, {"topic", "qos", "client_id", "username", "password"}, "a source that connects"));
    SourceConfig source;
    DECANT_TRY(read_listener(settings, values, config, source));
    DECANT_TRY(read_decoding(item, settings, values, source.decode));
    config.sources.push_back(source);
    return Ok{};
}

}  // namespace decant
