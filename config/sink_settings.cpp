#include "config/settings.h"
#include "engine/formats/topics.h"

namespace decant {
namespace {

Status read_mqtt(const ConfigItem& item, const Settings& settings, const ValueReader& values, SinkConfig& sink) {
    if (!settings.contains("topic")) return item.error("an MQTT sink needs topic", "write topic: \"clean/{room}\"");
    DECANT_TRY(values.optional(settings, "topic", sink.encode.topic));
    if (const Status sound = check_publication(sink.encode.topic, nullptr); !sound)
        return settings.at("topic").error(sound.error().message);
    if (sink.encode.quality == QualityForm::windows) return item.error("over MQTT quality is inline or none");
    DECANT_TRY(values.qos(settings, sink.qos));
    return values.optional(settings, "retain", sink.retain);
}

Status read_kafka(const ConfigItem& item, const Settings& settings, const ValueReader& values, SinkConfig& sink) {
    if (!settings.contains("topic")) return item.error("a Kafka sink needs topic", "write topic: clean");
    if (sink.encode.quality == QualityForm::windows) return item.error("over Kafka quality is inline or none");
    DECANT_LET(topic, values.kafka_name(settings, "topic"));
    sink.kafka_topic = topic;
    sink.encode.topic = "{query}";  // The key of a message, unless its query has keys.
    return Ok{};
}

Status read_broker(const ConfigItem& item, const Settings& settings, const ValueReader& values, SinkConfig& sink) {
    if (sink.remote.protocol == Remote::Protocol::mqtt) return read_mqtt(item, settings, values, sink);
    DECANT_TRY(check_absent(settings, {"qos", "retain"}, "MQTT"));
    if (sink.remote.protocol == Remote::Protocol::kafka) return read_kafka(item, settings, values, sink);
    return check_absent(settings, {"topic"}, "MQTT and Kafka");
}

Status read_http(const Settings& settings, const ValueReader& values, SinkConfig& sink) {
    DECANT_TRY(values.optional(settings, "gzip", sink.gzip));
    DECANT_TRY(values.optional(settings, "batch", sink.batch_rows));
    if (sink.batch_rows == 0) return settings.at("batch").error("a batch has a row at least");
    if (!settings.contains("headers")) return Ok{};
    DECANT_LET(headers, read_map(settings.at("headers"), "headers", {}));
    for (const auto& [name, header] : headers) {
        DECANT_LET(value, values.text(header));
        if (name.find_first_of(": \r\n") != std::string::npos || value.find_first_of("\r\n") != std::string::npos)
            return header.error("this cannot be sent as a header");
        sink.headers[name] = value;
    }
    return Ok{};
}

Status read_place(const Settings& settings, const ValueReader& values, SinkConfig& sink) {
    DECANT_LET(target, values.text(settings.at("to")));
    const std::string_view scheme = target.starts_with("file:///") ? "file://" : "file:";
    if (target.starts_with(scheme) && target != scheme) {
        sink.file = values.resolve(target.substr(scheme.size()));
        sink.encode.format = format_of_output_file(sink.file.extension().string());
        return check_absent(settings, {"username", "password", "sasl", "tls"}, "a sink on the network");
    }
    DECANT_LET(remote, values.remote(settings, "to"));
    sink.remote = remote;
    const size_t precision = remote.target.find("precision=");
    if (precision != std::string::npos && !remote.target.substr(precision).starts_with("precision=n"))
        return settings.at("to").error("times are sent in nanoseconds", "leave precision out");
    if (remote.text().ends_with("/write")) sink.encode.format = Format::line;
    return remote.protocol == Remote::Protocol::plain ? check_absent(settings, {"username"}, "HTTP, MQTT and Kafka")
                                                      : Ok{};
}

}  // namespace

Status read_sink(const std::string& name, const ConfigItem& setting, const ValueReader& values, Config& config) {
    DECANT_LET(settings, read_map(setting, "a sink",
                                  {"to", "format", "quality", "measurement", "spool", "topic", "qos", "retain",
                                   "headers", "batch", "gzip", "username", "password", "sasl", "tls"}));
    if (!settings.contains("to")) return setting.error("a sink needs to", "write to: \"file:clean.csv\"");
    SinkConfig sink{name};
    DECANT_TRY(read_place(settings, values, sink));
    DECANT_TRY(values.choice(settings, "format", format_names(FormatUse::exchange), parse_format, sink.encode.format));
    DECANT_TRY(values.choice(settings, "quality", quality_form_names(), parse_quality_form, sink.encode.quality));
    DECANT_TRY(values.optional(settings, "measurement", sink.encode.measurement));
    DECANT_TRY(read_broker(setting, settings, values, sink));
    DECANT_TRY(sink.remote.protocol == Remote::Protocol::http
                   ? read_http(settings, values, sink)
                   : check_absent(settings, {"headers", "batch", "gzip"}, "HTTP"));
    sink.spool_bytes = config.state.empty() ? limits::sink_bytes : limits::spool_bytes;
    DECANT_TRY(values.optional(settings, "spool", sink.spool_bytes));
    if (sink.spool_bytes < limits::key_bytes) return settings.at("spool").error("a spool has 1KB at least");
    for (const SinkConfig& other : config.sinks)
        if ((other.file == sink.file && !sink.file.empty()) || same_name(other.name, name))
            return settings.at("to").error(
                fmt::format("the sinks {} and {} have the same file or name", other.name, name));
    config.sinks.push_back(sink);
    return Ok{};
}

}  // namespace decant
