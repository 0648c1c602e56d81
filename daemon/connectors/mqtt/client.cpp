#include "daemon/connectors/mqtt/client.h"

#include <chrono>
#include <mosquitto.h>
#include <openssl/ssl.h>
#include <poll.h>

#include "daemon/io/descriptor.h"

namespace decant {
namespace {

mosquitto* new_handle(const std::string& id, void* owner) {
    static const int started = mosquitto_lib_init();
    mosquitto* handle = mosquitto_new(id.empty() ? nullptr : id.c_str(), id.empty(), owner);
    check(started == MOSQ_ERR_SUCCESS && handle != nullptr, "libmosquitto starts");
    // The library then writes only when it is told to, which is the one way to hold an acknowledgement back.
    mosquitto_threaded_set(handle, true);
    mosquitto_int_option(handle, MOSQ_OPT_TCP_NODELAY, 1);
    return handle;
}

const char* or_null(const std::string& text) {
    return text.empty() ? nullptr : text.c_str();
}

MqttClient& owner_of(void* owner) {
    return *static_cast<MqttClient*>(owner);
}

}  // namespace

MqttClient::MqttClient(const std::string& id) : handle_(new_handle(id, this)) {
    mosquitto_connect_with_flags_callback_set(handle_, [](mosquitto*, void* owner, int code, int flags) {
        MqttClient& client = owner_of(owner);
        client.is_connected_ = code == 0;
        client.has_resumed_ = flags % 2 == 1;
        if (code != 0) client.refusal_ = mosquitto_connack_string(code);
    });
    mosquitto_subscribe_callback_set(handle_, [](mosquitto*, void* owner, int, int count, const int* granted) {
        owner_of(owner).is_subscribed_ = true;
        if (count < 1 || *granted > 2) owner_of(owner).refusal_ = "the broker refuses the subscription";
    });
    mosquitto_publish_callback_set(handle_, [](mosquitto*, void* owner, int) {
        size_t& unconfirmed = owner_of(owner).unconfirmed_;
        unconfirmed -= std::min<size_t>(unconfirmed, 1);
    });
    mosquitto_message_callback_set(handle_, [](mosquitto*, void* owner, const mosquitto_message* message) {
        const std::string_view payload(static_cast<const char*>(message->payload),
                                       static_cast<size_t>(message->payloadlen));
        MqttClient& client = owner_of(owner);
        client.messages_.push_back(
            {message->topic, std::string(payload), message->qos > 0 ? message->mid : 0, message->retain});
        client.message_bytes_ += payload.size() + client.messages_.back().topic.size() + sizeof(MqttMessage);
    });
    // A fault of TLS is told only here.
    mosquitto_log_callback_set(handle_, [](mosquitto*, void* owner, int level, const char* text) {
        if (level == MOSQ_LOG_ERR && owner_of(owner).refusal_.empty()) owner_of(owner).refusal_ = text;
    });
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
    return outcome(mosquitto_connect_async(handle_, broker.address.host.c_str(), broker.address.port, keep_alive_s));
}

Result<std::unique_ptr<MqttClient>> MqttClient::connect(const Remote& broker, const std::string& id,
                                                        const std::function<bool()>& goes_on) {
    if (mosquitto_validate_utf8(id.c_str(), static_cast<int>(id.size())) != MOSQ_ERR_SUCCESS)
        return Error{"mqtt", "the client_id is not plain text"};
    std::unique_ptr<MqttClient> client(new MqttClient(id));
    DECANT_TRY(client->set_up(broker));
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(limits::greeting_seconds);
    while (!client->is_connected_) {
        if (!goes_on() || std::chrono::steady_clock::now() > deadline) return Error{"mqtt", "it does not answer"};
        DECANT_TRY(client->exchange(50 * millisecond));
    }
    return client;
}

void MqttClient::subscribe(const std::string& filter, int qos) {
    const int code = mosquitto_subscribe(handle_, nullptr, filter.c_str(), qos);
    if (code != MOSQ_ERR_SUCCESS) refusal_ = mosquitto_strerror(code);
}

void MqttClient::unsubscribe(const std::string& filter) {
    mosquitto_unsubscribe(handle_, nullptr, filter.c_str());
}

bool MqttClient::publish(const std::string& topic, std::string_view payload, int qos, bool retain) {
    const bool is_queued = mosquitto_publish(handle_, nullptr, topic.c_str(), static_cast<int>(payload.size()),
                                             payload.data(), qos, retain) == MOSQ_ERR_SUCCESS;
    unconfirmed_ += is_queued ? 1 : 0;
    return is_queued;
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
    const size_t was_unconfirmed = unconfirmed_;
    // What came with the start of the connection has not been handed out yet.
    if (messages_.empty()) DECANT_TRY(outcome(mosquitto_loop_write(handle_, 1)));
    wait = messages_.empty() && unconfirmed_ == was_unconfirmed ? wait : 0;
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
