// One connection to an MQTT broker, driven by the thread that owns it. libmosquitto stays behind this header.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <utility>

#include "config/config.h"

struct mosquitto;

namespace decant {

struct MqttMessage {
    std::string topic;
    std::string payload;
    int id = 0;  // 0 under QoS 0.
    bool is_retained = false;
    bool is_resent = false;  // It has the DUP flag.
};

// Why a broker has not taken a message.
struct MqttRefusal {
    std::string reason;
    bool is_passing = false;  // The fault is not the message's.
    bool is_denial = false;   // The broker does not let this client write to the topic.
};

struct MqttSession {
    std::string client_id;  // Empty: the broker makes one up.
    bool is_kept = false;   // The broker keeps the session while the client is away.
    std::optional<std::pair<std::string, std::string>> will{};  // The topic and the payload. It is retained.
};

class MqttClient {
public:
    // Speaks MQTT 5, or 3.1.1 to a broker that does not. `goes_on` is asked often while it waits.
    static Result<std::unique_ptr<MqttClient>> connect(const Remote& broker, const MqttSession& session,
                                                       const std::function<bool()>& goes_on);
    MqttClient(const MqttClient&) = delete;
    MqttClient& operator=(const MqttClient&) = delete;
    ~MqttClient();

    [[nodiscard]] bool has_resumed_session() const { return has_resumed_; }
    // The refusal of a subscription that `is_needed` fails the next exchange.
    void subscribe(const std::string& filter, int qos, bool is_needed = true);
    void unsubscribe(const std::string& filter);
    // Nothing until the broker has granted the subscription.
    [[nodiscard]] std::optional<int> granted_qos() const { return granted_qos_; }
    // `number` is the caller's own, and names the message among the refusals.
    void publish(size_t number, const std::string& topic, std::string_view payload, int qos, bool retain);
    // How many messages are not yet sent, or under QoS 1 not yet acknowledged.
    [[nodiscard]] size_t unconfirmed() const { return unconfirmed_.size(); }
    // A broker tells of them only in MQTT 5, and under QoS 1.
    std::map<size_t, MqttRefusal> take_refusals() { return std::exchange(refusals_, {}); }

    // Sends what is due, the acknowledgements of earlier messages included, and then reads. So a message is not
    // acknowledged before the next call.
    Status exchange(Duration wait);
    std::vector<MqttMessage> take_messages();

private:
    MqttClient(const MqttSession& session, int version);

    void set_callbacks();
    void on_confirmation(int id, int code);
    void on_log(int level, std::string_view text);
    Status set_up(const Remote& broker);
    Status keep_session();
    Status greet(const Remote& broker, const std::function<bool()>& goes_on);
    [[nodiscard]] Status outcome(int code) const;
    [[nodiscard]] bool is_readable(Duration wait) const;

    MqttSession session_;
    int version_;
    mosquitto* handle_;
    std::optional<int> greeting_code_;  // From the broker's CONNACK.
    bool is_connected_ = false;
    bool has_resumed_ = false;
    std::optional<int> granted_qos_;
    bool needs_subscription_ = true;
    bool has_tls_ = false;
    uint32_t most_packet_bytes_ = UINT32_MAX;
    std::string refusal_;
    std::map<int, size_t> unconfirmed_;  // The caller's numbers, by packet id.
    std::map<size_t, MqttRefusal> refusals_;
    bool is_next_resent_ = false;
    std::vector<MqttMessage> messages_;
    size_t message_bytes_ = 0;
};

// The topic with `_` for each character that a broker refuses, and no longer or deeper than a broker takes.
std::string publishable_topic(std::string_view topic);

}  // namespace decant
