// The settings of MQTT, and its sink, which sends a message for each row.
#include <chrono>

#include "daemon/connectors/mqtt/client.h"
#include "daemon/connectors/mqtt/source.h"
#include "daemon/connectors/registry.h"
#include "engine/formats/topics.h"

namespace decant {
namespace {

class MqttOutlet final : public Outlet {
public:
    MqttOutlet(Remote broker, int qos, bool retain) : broker_(std::move(broker)), qos_(qos), retain_(retain) {}

    Result<Delivery> deliver(const Chunk& chunk) override {
        constexpr size_t most_messages = 200;
        constexpr int most_tries = 3;
        idle();
        if (!client_) {
            DECANT_LET(client, MqttClient::connect(broker_, "", [] { return true; }));
            client_ = std::move(client);
        }
        const std::vector<std::string_view> parts = split(chunk.lines, '\0');
        const size_t messages = parts.size() / 2;
        // Rows that were spooled for another kind of sink have no topic.
        if (chunk.parts_done >= messages) return Delivery{chunk.rows - std::min(chunk.rows, messages)};
        Delivery delivery{.parts = std::min(suspects_ > 0 ? 1 : most_messages, messages - chunk.parts_done)};
        delivery.is_whole = chunk.parts_done + delivery.parts == messages;
        for (size_t i = chunk.parts_done; i < chunk.parts_done + delivery.parts; ++i)
            if (!client_->publish(std::string(parts[(2 * i) + 1]), parts[(2 * i) + 2], qos_, retain_))
                ++delivery.refused;
        if (const Status confirmed = await_confirmation(); !confirmed) {
            client_.reset();
            // A broker refuses a message by hanging up, so they go one by one until it is known which.
            suspects_ = std::max(suspects_, delivery.parts);
            if (delivery.parts > 1 || confirmed.error().code == "silent" || ++tries_ < most_tries)
                return confirmed.error();
            delivery.refused = 1;
        }
        tries_ = 0;
        suspects_ -= std::min<size_t>(suspects_, 1);
        return delivery;
    }

    void idle() override {
        if (client_ && !client_->exchange(0)) client_.reset();
    }

private:
    Status await_confirmation() {
        using Clock = std::chrono::steady_clock;
        for (Clock::time_point moved = Clock::now(); client_->unconfirmed() > 0;) {
            const size_t before = client_->unconfirmed();
            DECANT_TRY(client_->exchange(100 * millisecond));
            if (client_->unconfirmed() < before) moved = Clock::now();
            if (Clock::now() - moved > std::chrono::nanoseconds(outlet_patience))
                return Error{"silent", "it does not answer"};
        }
        return Ok{};
    }

    Remote broker_;
    int qos_;
    bool retain_;
    std::unique_ptr<MqttClient> client_;
    size_t suspects_ = 0;  // So many more messages go one by one.
    int tries_ = 0;
};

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
    int qos = 1;
    bool retain = false;
    DECANT_TRY(read_qos(from, qos));
    DECANT_TRY(values.optional(settings, "retain", retain));
    sink.own_settings = fmt::format("{} {}", qos, retain);
    sink.make_outlet = [=](const SinkConfig& its) { return std::make_unique<MqttOutlet>(its.remote, qos, retain); };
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
    DECANT_TRY(from.read_decoding(source.decode));
    for (const auto* other : from.earlier<MqttSourceSpec>())
        if (other->broker.address == broker.address && other->client_id == source.client_id &&
            (!source.client_id.empty() ||
             (other->topic == source.topic && other->decode.stream == source.decode.stream &&
              other->decode.selection.where_text() == source.decode.selection.where_text())))
            return item.error("another source has the same client_id, or the same topic, stream and where");
    config.sources.push_back(std::make_shared<MqttSourceSpec>(source));
    return Ok{};
}

}  // namespace

Connector mqtt_connector() {
    return {.title = "MQTT",
            .schemes = {{"mqtt://", "mqtts://", 1883, 8883}},
            .source_keys = {"connect", "topic", "qos", "client_id", "username", "password", "tls"},
            .read_source = read_mqtt_source,
            .sink_keys = {"topic", "qos", "retain", "username", "password", "tls"},
            .read_sink = read_mqtt_sink};
}

}  // namespace decant
