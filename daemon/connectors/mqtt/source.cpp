#include "daemon/connectors/mqtt/source.h"

#include <condition_variable>
#include <spdlog/spdlog.h>
#include <thread>

#include "daemon/connectors/mqtt/intake.h"
#include "daemon/net/tls.h"
#include "engine/formats/topics.h"

namespace decant {
namespace {

// Its thread hands a batch of messages to the daemon's, and goes on, to acknowledge them, once they are logged.
class MqttSource final : public Source, public std::enable_shared_from_this<MqttSource> {
public:
    MqttSource(MqttSourceSpec config, SourceHost& host) : config_(std::move(config)), host_(host) {}

    void start() override {
        const std::string made_up = fmt::format("decant{}{:08x}", host_.state_id,
                                                crc_of(config_.broker.address.text() + '\n' + config_.topic + '\n' +
                                                       config_.decode.stream + config_.decode.selection.where_text()));
        const std::string& name = config_.client_id.empty() ? made_up : config_.client_id;
        if (!config_.client_id.empty() || !host_.state_id.empty()) client_id_ = name;
        last_filter_ = intake_.start(config_.shares_client_id ? name + " at " + config_.broker.address.text() : name);
        queue_.start_at(since_ = intake_.listened_until());
        thread_ = std::jthread([this, self = weak_from_this()](const std::stop_token& stop) { work(stop, self); });
    }

    void tick() override {
        if (is_held_) take_and_release();
        if (host_.takes_readings()) intake_.release_overdue();
        note_listening(false);
    }

    // What has been read is used, though the broker may never hear so.
    void stop() override {
        thread_ = {};
        take_inbox();
        note_listening(true);
    }

    // A broker that keeps the session may be holding messages, but is not waited for without end.
    [[nodiscard]] bool has_backlog() const override {
        using namespace std::chrono_literals;
        const std::scoped_lock lock(mutex_);
        const Clock::duration behind = Clock::now() - caught_up_at_;
        return is_up_ ? behind > 300ms : !client_id_.empty() && behind < 1min;
    }

    [[nodiscard]] Json report() const override {
        const std::scoped_lock lock(mutex_);
        const MqttIntake::Counts& counts = intake_.counts();
        Json row{{"connect", config_.broker.text()},
                 {"topic", config_.topic},
                 {"format", config_.is_sparkplug ? "sparkplug" : format_name(config_.decode.format)},
                 {"stream", text_or_null(config_.decode.stream)},
                 {"connections", is_up_ ? 1 : 0},
                 {"bytes", counts.bytes},
                 {"messages", counts.messages},
                 {"repeats", counts.repeats},
                 {"passed_over", *config_.decode.selection.filtered_out},
                 {"fault", text_or_null(fault_)}};
        if (const sparkplug::Host* nodes = intake_.sparkplug_host())
            row.update({{"gaps", nodes->counts().gaps},
                        {"unknown_aliases", nodes->counts().unknown_aliases},
                        {"rebirths", nodes->counts().rebirths},
                        {"bad_quality", nodes->value_counts().bad_quality},
                        {"unsupported", nodes->value_counts().unsupported}});
        return row;
    }

private:
    using Clock = std::chrono::steady_clock;
    using Self = std::weak_ptr<MqttSource>;

    void change(const std::function<void()>& action) {
        const std::scoped_lock lock(mutex_);
        action();
        changed_.notify_all();
    }

    void note_listening(bool is_last) {
        Clock::time_point until;
        change([&] { until = since_; });
        if (host_.takes_readings()) intake_.note_listening(until, is_last);
    }

    void work(const std::stop_token& stop, const Self& self) {
        pthread_setname_np(pthread_self(), "mqtt");
        while (!stop.stop_requested()) {
            const Status served = serve(stop, self);
            std::unique_lock lock(mutex_);
            is_up_ = false;
            if (served || stop.stop_requested()) return;
            if (std::exchange(fault_, served.error().message) != served.error().message)
                spdlog::error("{}: {}; it is tried every second", config_.broker.text(), fault_);
            changed_.wait_for(lock, stop, std::chrono::seconds(1), [] { return false; });
        }
    }

    // Until the connection fails, or the source is stopped.
    Status serve(const std::stop_token& stop, const Self& self) {
        DECANT_LET(client, MqttClient::connect(config_.broker, {client_id_, !client_id_.empty()},
                                               [&] { return !stop.stop_requested(); }));
        const std::string filter = subscription_of(config_.topic);
        const bool has_resumed = client->has_resumed_session();
        if (has_resumed && !last_filter_.empty() && last_filter_ != filter) client->unsubscribe(last_filter_);
        if (!has_resumed) queue_.start_at(Clock::now());
        client->subscribe(filter, config_.qos);
        change([&] { new_session_ = {has_resumed, has_resumed && config_.qos > 0 && last_filter_ == filter}; });
        for (bool was_up = false; !stop.stop_requested();) {
            send_requests(*client);
            const Status exchanged = client->exchange(100 * millisecond);
            std::vector<MqttMessage> messages = client->take_messages();
            const bool is_backlog = QueueWatch::is_large(messages.size());
            const bool has_messages = !messages.empty();
            queue_.note_part(messages.size(), was_up);
            if (!hand_over(std::move(messages), stop, self)) break;
            if (has_messages) queue_.note_taken();
            if (!exchanged) return exchanged.error();
            const std::optional<int> qos = client->granted_qos();
            if (!qos) continue;
            if (!is_backlog) change([&] { caught_up_at_ = Clock::now(); });
            if (std::exchange(was_up, true)) continue;
            last_filter_ = filter;
            announce(*qos);
        }
        return Ok{};
    }

    void send_requests(MqttClient& client) {
        std::vector<MqttMessage> requests;
        change([&] { requests.swap(requests_); });
        for (const MqttMessage& request : requests) client.publish(0, request.topic, request.payload, 0, false);
    }

    void announce(int granted_qos) {
        const std::string fault = granted_qos < config_.qos ? "the broker grants only QoS 0, so an outage or a crash "
                                                              "loses messages; allow QoS 1 there, or write qos: 0"
                                                            : "";
        spdlog::info("subscribed to {} at {}", config_.topic, config_.broker.text());
        if (!fault.empty()) spdlog::warn("{}: {}", config_.broker.text(), fault);
        change([&] { std::tie(is_up_, fault_) = std::pair(true, fault); });
    }

    // Waits for as long as the daemon takes no readings. False if the source is stopped first.
    bool hand_over(std::vector<MqttMessage> messages, const std::stop_token& stop, const Self& self) {
        std::unique_lock lock(mutex_);
        since_ = queue_.since();
        if (messages.empty() && !new_session_) return true;
        inbox_ = std::move(messages);
        is_handed_over_ = false;
        host_.network.post([self] {
            if (const auto source = self.lock()) source->take_and_release();
        });
        return changed_.wait(lock, stop, [&] { return is_handed_over_; });
    }

    // On the daemon's thread. True if any message waits for an acknowledgement.
    bool take_inbox() {
        std::vector<MqttMessage> messages;
        std::optional<std::pair<bool, bool>> session;
        Clock::time_point since;
        change([&] {
            since = since_;
            messages.swap(inbox_);
            session.swap(new_session_);
        });
        if (session) intake_.start_session(session->first, session->second);
        host_.dataflow.transaction([&] { intake_.take_messages(messages, since); });
        change([&] { std::ranges::move(intake_.take_requests(), std::back_inserter(requests_)); });
        return std::ranges::any_of(messages, &MqttMessage::id);
    }

    void take_and_release() {
        is_held_ = !host_.takes_readings();
        if (is_held_) return;
        const auto release = [self = weak_from_this()] {
            if (const auto source = self.lock()) source->change([&] { source->is_handed_over_ = true; });
        };
        return take_inbox() ? host_.when_durable(release) : release();
    }

    const MqttSourceSpec config_;
    SourceHost& host_;
    std::string client_id_;  // Empty if the broker is to keep no session.
    MqttIntake intake_{config_, host_};
    bool is_held_ = false;     // The inbox waits for the daemon to take readings again.
    std::string last_filter_;  // What the broker's session last subscribed to. It belongs to the source's thread.
    QueueWatch queue_;         // So does this.

    mutable std::mutex mutex_;
    std::condition_variable_any changed_;
    std::vector<MqttMessage> inbox_;
    std::vector<MqttMessage> requests_;  // For Sparkplug's nodes.
    Clock::time_point since_;            // What has not been taken yet was published after this.
    bool is_handed_over_ = false;
    std::optional<std::pair<bool, bool>> new_session_;  // The arguments for `start_session`, until it is called.
    Clock::time_point caught_up_at_ = Clock::now();
    bool is_up_ = false;
    std::string fault_;
    std::jthread thread_;
};

}  // namespace

Status MqttSourceSpec::load() {
    // The files are read at each connection, but a fault in them must show now.
    if (broker.tls.is_on) DECANT_TRY(tls_for_client(broker.tls));
    return Ok{};
}

Result<std::shared_ptr<Source>> MqttSourceSpec::open(SourceHost& host) const {
    return {std::make_shared<MqttSource>(*this, host)};
}

bool MqttSourceSpec::is_like(const SourceSpec& running) const {
    const auto* other = dynamic_cast<const MqttSourceSpec*>(&running);
    return other != nullptr && reads_alike(decode, other->decode) &&
           std::tie(broker, topic, qos, client_id, is_sparkplug, asks_for_births) ==
               std::tie(other->broker, other->topic, other->qos, other->client_id, other->is_sparkplug,
                        other->asks_for_births);
}

}  // namespace decant
