#include "daemon/connectors/mqtt/client.h"

#include <chrono>
#include <fmt/format.h>
#include <mosquitto.h>
#include <mqtt_protocol.h>
#include <openssl/ssl.h>
#include <poll.h>

#include "daemon/io/descriptor.h"
#include "engine/base/text.h"

namespace decant {
namespace {

const char* or_null(const std::string& text) {
    return text.empty() ? nullptr : text.c_str();
}

mosquitto* new_handle(const MqttSession& session, int version, void* owner) {
    // A source waits for the disk once for so many messages. Mosquitto drops packets once 1,000 wait for a client.
    constexpr int most_unacknowledged = 500;
    static const int started = mosquitto_lib_init();
    mosquitto* handle = mosquitto_new(or_null(session.client_id), !session.is_kept, owner);
    check(started == MOSQ_ERR_SUCCESS && handle != nullptr, "libmosquitto starts");
    // The library then writes only when it is told to, which is the one way to hold an acknowledgement back.
    mosquitto_threaded_set(handle, true);
    mosquitto_int_option(handle, MOSQ_OPT_TCP_NODELAY, 1);
    mosquitto_int_option(handle, MOSQ_OPT_PROTOCOL_VERSION, version);
    mosquitto_int_option(handle, MOSQ_OPT_RECEIVE_MAXIMUM, most_unacknowledged);
    return handle;
}

MqttClient& owner_of(void* owner) {
    return *static_cast<MqttClient*>(owner);
}

// MQTT 5's reason codes, and the one with which 3.1.1 refuses a subscription.
bool is_refusal(int code) {
    return code >= MQTT_RC_UNSPECIFIED;
}

std::string mqtt_reason(int code) {
    return code == MQTT_RC_NOT_AUTHORIZED ? "not authorised" : lower(mosquitto_reason_string(code));
}

bool is_plain_text(std::string_view text) {
    return mosquitto_validate_utf8(text.data(), static_cast<int>(text.size())) == MOSQ_ERR_SUCCESS;
}

// Of a PUBLISH with no properties. The library's own check is a few bytes short, and then never sends the message.
size_t packet_bytes(std::string_view topic, std::string_view payload, int qos) {
    const size_t rest = 2 + topic.size() + (qos > 0 ? 2 : 0) + 1 + payload.size();
    size_t head = 2;
    for (size_t length = rest; length >= 128; length /= 128) ++head;
    return head + rest;
}

}  // namespace

std::string publishable_topic(std::string_view topic) {
    constexpr size_t most_bytes = 65'535;
    constexpr size_t most_slashes = 200;  // Mosquitto's limit.
    std::string safe;
    for (size_t slashes = 0; !topic.empty();) {
        const std::string_view character = topic.substr(0, std::max<size_t>(utf8_length(topic), 1));
        topic.remove_prefix(character.size());
        if (safe.size() + character.size() > most_bytes) break;
        const bool is_too_deep = character == "/" && ++slashes > most_slashes;
        safe += is_plain_text(character) && !is_too_deep ? character : "_";
    }
    return safe;
}

MqttClient::MqttClient(const MqttSession& session, int version)
    : session_(session), version_(version), handle_(new_handle(session, version, this)) {
    set_callbacks();
}

void MqttClient::set_callbacks() {
    mosquitto_connect_v5_callback_set(
        handle_, [](mosquitto*, void* owner, int code, int flags, const mosquitto_property* properties) {
            MqttClient& client = owner_of(owner);
            client.greeting_code_ = code;
            client.is_connected_ = code == 0;
            client.has_resumed_ = flags % 2 == 1;
            mosquitto_property_read_int32(properties, MQTT_PROP_MAXIMUM_PACKET_SIZE, &client.most_packet_bytes_, false);
            if (code != 0)
                client.refusal_ = is_refusal(code) ? "the broker refuses the connection: " + mqtt_reason(code)
                                                   : mosquitto_connack_string(code);
        });
    mosquitto_disconnect_callback_set(handle_, [](mosquitto*, void* owner, int code) {
        if (is_refusal(code)) owner_of(owner).refusal_ = "the broker hangs up: " + mqtt_reason(code);
    });
    mosquitto_subscribe_callback_set(handle_, [](mosquitto*, void* owner, int, int count, const int* granted) {
        const int code = count > 0 ? *granted : MQTT_RC_UNSPECIFIED;
        if (!is_refusal(code))
            owner_of(owner).granted_qos_ = code;
        else if (owner_of(owner).needs_subscription_)
            owner_of(owner).refusal_ = "the broker refuses the subscription: " + mqtt_reason(code);
    });
    mosquitto_publish_v5_callback_set(handle_,
                                      [](mosquitto*, void* owner, int id, int code, const mosquitto_property*) {
                                          owner_of(owner).on_confirmation(id, code);
                                      });
    mosquitto_message_callback_set(handle_, [](mosquitto*, void* owner, const mosquitto_message* message) {
        const std::string_view payload(static_cast<const char*>(message->payload),
                                       static_cast<size_t>(message->payloadlen));
        MqttClient& client = owner_of(owner);
        client.messages_.push_back({message->topic, std::string(payload), message->qos > 0 ? message->mid : 0,
                                    message->retain, client.is_next_resent_});
        client.message_bytes_ += payload.size() + client.messages_.back().topic.size() + sizeof(MqttMessage);
    });
    mosquitto_log_callback_set(
        handle_, [](mosquitto*, void* owner, int level, const char* text) { owner_of(owner).on_log(level, text); });
}

void MqttClient::on_confirmation(int id, int code) {
    const auto message = unconfirmed_.extract(id);
    if (message && is_refusal(code))
        refusals_[message.mapped()] = {mqtt_reason(code), code == MQTT_RC_QUOTA_EXCEEDED,
                                       code == MQTT_RC_NOT_AUTHORIZED};
}

// The library tells of a fault of TLS, and of a message's DUP flag, only in its log.
void MqttClient::on_log(int level, std::string_view text) {
    constexpr std::string_view before_flag = " received PUBLISH (d";
    if (level == MOSQ_LOG_ERR && refusal_.empty()) refusal_ = text;
    if (const size_t place = text.find(before_flag); place != std::string_view::npos)
        is_next_resent_ = text.substr(place + before_flag.size()).starts_with('1');
}

MqttClient::~MqttClient() {
    mosquitto_destroy(handle_);
}

Status MqttClient::outcome(int code) const {
    if (code == MOSQ_ERR_SUCCESS && refusal_.empty()) return Ok{};
    if (!refusal_.empty()) return Error{"mqtt", refusal_};
    return Error{"mqtt", code == MOSQ_ERR_ERRNO ? errno_text() : mosquitto_strerror(code)};
}

Status MqttClient::set_up(const Remote& broker) {
    constexpr int keep_alive_s = 30;
    const TlsConfig& tls = broker.tls;
    has_tls_ = tls.is_on;
    if (tls.is_on) {
        const char* folder = tls.ca.empty() ? X509_get_default_cert_dir() : nullptr;
        DECANT_TRY(outcome(mosquitto_tls_set(handle_, or_null(tls.ca.native()), folder, or_null(tls.cert.native()),
                                             or_null(tls.key.native()), nullptr)));
    }
    if (!broker.username.empty() || !broker.password.empty())
        DECANT_TRY(outcome(mosquitto_username_pw_set(handle_, broker.username.c_str(), or_null(broker.password))));
    if (session_.will) {
        const auto& [topic, payload] = *session_.will;
        DECANT_TRY(outcome(
            mosquitto_will_set(handle_, topic.c_str(), static_cast<int>(payload.size()), payload.data(), 1, true)));
    }
    if (session_.is_kept && version_ == MQTT_PROTOCOL_V5) DECANT_TRY(keep_session());
    return outcome(mosquitto_connect_async(handle_, broker.address.host.c_str(), broker.address.port, keep_alive_s));
}

// In MQTT 5 a session ends with its connection, unless it is given an expiry.
Status MqttClient::keep_session() {
    constexpr uint32_t never = UINT32_MAX;
    mosquitto_property* properties = nullptr;
    DECANT_TRY(outcome(mosquitto_property_add_int32(&properties, MQTT_PROP_SESSION_EXPIRY_INTERVAL, never)));
    // Only the connect that blocks takes properties. Given no host, it stores them for the next connect, and returns.
    mosquitto_connect_bind_v5(handle_, nullptr, 0, 0, nullptr, properties);
    mosquitto_property_free_all(&properties);
    return Ok{};
}

Status MqttClient::greet(const Remote& broker, const std::function<bool()>& goes_on) {
    DECANT_TRY(set_up(broker));
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(limits::greeting_seconds);
    while (!is_connected_) {
        if (!goes_on() || std::chrono::steady_clock::now() > deadline) return Error{"silent", "it does not answer"};
        DECANT_TRY(exchange(50 * millisecond));
    }
    return Ok{};
}

Result<std::unique_ptr<MqttClient>> MqttClient::connect(const Remote& broker, const MqttSession& session,
                                                        const std::function<bool()>& goes_on) {
    if (!is_plain_text(session.client_id)) return Error{"mqtt", "the client_id is not plain text"};
    std::unique_ptr<MqttClient> client(new MqttClient(session, MQTT_PROTOCOL_V5));
    const Status greeted = client->greet(broker, goes_on);
    if (greeted) return client;
    // An older broker refuses the version, or just hangs up.
    const int code = client->greeting_code_.value_or(MQTT_RC_UNSUPPORTED_PROTOCOL_VERSION);
    if (greeted.error().code == "silent" || (is_refusal(code) && code != MQTT_RC_UNSUPPORTED_PROTOCOL_VERSION))
        return greeted.error();
    client = std::unique_ptr<MqttClient>(new MqttClient(session, MQTT_PROTOCOL_V311));
    DECANT_TRY(client->greet(broker, goes_on));
    return client;
}

void MqttClient::subscribe(const std::string& filter, int qos, bool is_needed) {
    needs_subscription_ = is_needed;
    const int code = mosquitto_subscribe(handle_, nullptr, filter.c_str(), qos);
    if (code != MOSQ_ERR_SUCCESS) refusal_ = mosquitto_strerror(code);
}

void MqttClient::unsubscribe(const std::string& filter) {
    mosquitto_unsubscribe(handle_, nullptr, filter.c_str());
}

void MqttClient::publish(size_t number, const std::string& topic, std::string_view payload, int qos, bool retain) {
    int id = 0;
    const int code = packet_bytes(topic, payload, qos) > most_packet_bytes_
                         ? MOSQ_ERR_OVERSIZE_PACKET
                         : mosquitto_publish(handle_, &id, topic.c_str(), static_cast<int>(payload.size()),
                                             payload.data(), qos, retain);
    if (code == MOSQ_ERR_SUCCESS)
        unconfirmed_[id] = number;
    else if (code == MOSQ_ERR_OVERSIZE_PACKET || code == MOSQ_ERR_PAYLOAD_SIZE)
        refusals_[number] = {mqtt_reason(MQTT_RC_PACKET_TOO_LARGE)};
    else if (code == MOSQ_ERR_QOS_NOT_SUPPORTED)
        refusals_[number] = {"it takes only QoS 0, so write qos: 0", true};
    else
        refusals_[number] = {mosquitto_strerror(code), code != MOSQ_ERR_INVAL};
}

bool MqttClient::is_readable(Duration wait) const {
    const auto* const tls = has_tls_ ? static_cast<const SSL*>(mosquitto_ssl_get(handle_)) : nullptr;
    if (tls != nullptr && SSL_pending(tls) > 0) return true;
    const bool wants_room = is_connected_ && mosquitto_want_write(handle_);
    pollfd socket{mosquitto_socket(handle_), static_cast<int16_t>(wants_room ? POLLIN | POLLOUT : POLLIN), 0};
    return poll(&socket, 1, static_cast<int>(wait / millisecond)) > 0 && socket.revents != POLLOUT;
}

Status MqttClient::exchange(Duration wait) {
    DECANT_TRY(outcome(mosquitto_loop_misc(handle_)));
    const size_t was_unconfirmed = unconfirmed();
    // What came with the start of the connection has not been handed out yet.
    if (messages_.empty()) DECANT_TRY(outcome(mosquitto_loop_write(handle_, 1)));
    wait = messages_.empty() && unconfirmed() == was_unconfirmed ? wait : 0;
    const size_t most_reads = is_connected_ ? limits::batch_rows : 1;
    for (size_t reads = 0;
         reads < most_reads && message_bytes_ < limits::mqtt_batch_bytes && is_readable(std::exchange(wait, 0));
         ++reads)
        DECANT_TRY(outcome(mosquitto_loop_read(handle_, 1)));
    // The library does not notice this while it sets up TLS.
    pollfd socket{mosquitto_socket(handle_), 0, 0};
    if (!is_connected_ && poll(&socket, 1, 0) > 0) return Error{"mqtt", "it takes no connection"};
    return Ok{};
}

std::vector<MqttMessage> MqttClient::take_messages() {
    message_bytes_ = 0;
    return std::exchange(messages_, {});
}

}  // namespace decant
