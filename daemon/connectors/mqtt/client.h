// One connection to an MQTT broker, driven by the thread that owns it. libmosquitto stays behind this header.
#pragma once

#include <functional>
#include <memory>

#include "config/config.h"

struct mosquitto;

namespace decant {

struct MqttMessage {
    std::string topic;
    std::string payload;
    int id = 0;  // 0 under QoS 0.
    bool is_retained = false;
};

class MqttClient {
public:
    // With an id the broker keeps the session while the client is away. `goes_on` is asked often while it waits.
    static Result<std::unique_ptr<MqttClient>> connect(const Remote& broker, const std::string& id,
                                                       const std::function<bool()>& goes_on);
    MqttClient(const MqttClient&) = delete;
    MqttClient& operator=(const MqttClient&) = delete;
    ~MqttClient();

    [[nodiscard]] bool has_resumed_session() const { return has_resumed_; }
    void subscribe(const std::string& filter, int qos);
    void unsubscribe(const std::string& filter);
    [[nodiscard]] bool is_subscribed() const { return is_subscribed_; }
    // False for a message that MQTT cannot carry.
    bool publish(const std::string& topic, std::string_view payload, int qos, bool retain);
    // How many messages are not yet sent, or under QoS 1 not yet acknowledged.
    [[nodiscard]] size_t unconfirmed() const { return unconfirmed_; }

    // Sends what is due, the acknowledgements of earlier messages included, and then reads. So a message is not
    // acknowledged before the next call.
    Status exchange(Duration wait);
    std::vector<MqttMessage> take_messages();

private:
    explicit MqttClient(const std::string& id);

    Status set_up(const Remote& broker);
    [[nodiscard]] Status outcome(int code) const;
    [[nodiscard]] bool is_readable(Duration wait) const;

    mosquitto* handle_;
    bool is_connected_ = false;
    bool has_resumed_ = false;
    bool is_subscribed_ = false;
    bool has_tls_ = false;
    std::string refusal_;
    size_t unconfirmed_ = 0;
    std::vector<MqttMessage> messages_;
    size_t message_bytes_ = 0;
};

}  // namespace decant
