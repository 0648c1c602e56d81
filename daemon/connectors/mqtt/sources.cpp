#include "daemon/connectors/mqtt/sources.h"

#include <condition_variable>
#include <spdlog/spdlog.h>
#include <thread>

#include "daemon/connectors/mqtt/intake.h"
#include "engine/formats/topics.h"

namespace decant {

// Its thread hands a batch of messages to the daemon's, and goes on, to acknowledge them, once they are logged.
class MqttSource : public std::enable_shared_from_this<MqttSource> {
public:
    MqttSource(const MqttSourceConfig& config, const std::string& name, bool keeps_session, Network& network,
               const ControlContext& context)
        : config_(config),
          client_id_(keeps_session ? name : ""),
          network_(network),
          context_(context),
          intake_(config, name, context.runtime.dataflow),
          last_filter_(intake_.replace_filter()) {}
    MqttSource(const MqttSource&) = delete;
    MqttSource& operator=(const MqttSource&) = delete;
    ~MqttSource() { stop(); }

    void start() { thread_ = std::thread(&MqttSource::work, this, weak_from_this()); }

    void stop() {
        change([&] { is_stopping_ = true; });
        if (thread_.joinable()) thread_.join();
    }

    // What has been read is used, though the broker may never hear so.
    void close() {
        stop();
        take_inbox();
    }

    [[nodiscard]] bool is_as(const MqttSourceConfig& other) const {
        return std::tie(config_.broker, config_.topic, config_.qos, config_.client_id) ==
                   std::tie(other.broker, other.topic, other.qos, other.client_id) &&
               reads_alike(config_.decode, other.decode);
    }

    // A broker that keeps the session may be holding some, but is not waited for without end.
    [[nodiscard]] bool readings_waiting() const {
        using namespace std::chrono_literals;
        const std::scoped_lock lock(mutex_);
        const Clock::duration behind = Clock::now() - caught_up_at_;
        return is_up_ ? behind > 300ms : !client_id_.empty() && behind < 1min;
    }

    [[nodiscard]] Json report() const {
        const std::scoped_lock lock(mutex_);
        const MqttIntake::Counts& counts = intake_.counts();
        return {{"connect", config_.broker.text()},
                {"topic", config_.topic},
                {"format", format_name(config_.decode.format)},
                {"stream", config_.decode.stream.empty() ? Json() : Json(config_.decode.stream)},
                {"connections", is_up_ ? 1 : 0},
                {"bytes", counts.bytes},
                {"messages", counts.messages},
                {"repeats", counts.repeats},
                {"passed_over", *config_.decode.picking.passed_over},
                {"fault", fault_.empty() ? Json() : Json(fault_)}};
    }

private:
    using Clock = std::chrono::steady_clock;
    using Self = std::weak_ptr<MqttSource>;

    void change(const std::function<void()>& action) {
        const std::scoped_lock lock(mutex_);
        action();
        changed_.notify_all();
    }

    bool goes_on() const {
        const std::scoped_lock lock(mutex_);
        return !is_stopping_;
    }

    void work(const Self& self) {
        pthread_setname_np(pthread_self(), "mqtt");
        while (goes_on()) {
            const Status served = serve(self);
            std::unique_lock lock(mutex_);
            is_up_ = false;
            if (served || is_stopping_) return;
            if (std::exchange(fault_, served.error().message) != served.error().message)
                spdlog::error("{}: {}; it is tried every second", config_.broker.text(), fault_);
            changed_.wait_for(lock, std::chrono::seconds(1), [&] { return is_stopping_; });
        }
    }

    // Until the connection fails, or the source is stopped.
    Status serve(const Self& self) {
        DECANT_LET(client, MqttClient::connect(config_.broker, client_id_, [this] { return goes_on(); }));
        const std::string filter = subscription_of(config_.topic);
        const bool has_resumed = client->has_resumed_session();
        if (has_resumed && !last_filter_.empty() && last_filter_ != filter) client->unsubscribe(last_filter_);
        client->subscribe(filter, config_.qos);
        change([&] { new_session_ = {has_resumed, has_resumed && config_.qos > 0 && last_filter_ == filter}; });
        for (bool was_up = false; goes_on();) {
            const Status exchanged = client->exchange(100 * millisecond);
            std::vector<MqttMessage> messages = client->take_messages();
            // A broker sends a backlog in parts of 20 or more.
            const bool is_backlog = messages.size() >= 10;
            if (!hand_over(std::move(messages), self)) break;
            if (!exchanged) return exchanged.error();
            if (!client->is_subscribed()) continue;
            if (!is_backlog) change([&] { caught_up_at_ = Clock::now(); });
            if (std::exchange(was_up, true)) continue;
            last_filter_ = filter;
            change([&] { std::tie(is_up_, fault_) = std::pair(true, ""); });
            spdlog::info("subscribed to {} at {}", config_.topic, config_.broker.text());
        }
        return Ok{};
    }

    // False if the source is stopped first.
    bool hand_over(std::vector<MqttMessage> messages, const Self& self) {
        if (messages.empty()) return true;
        std::unique_lock lock(mutex_);
        inbox_ = std::move(messages);
        is_handed_over_ = false;
        network_.post([self] {
            if (const auto source = self.lock()) source->take_and_release();
        });
        changed_.wait(lock, [&] { return is_handed_over_ || is_stopping_; });
        return is_handed_over_;
    }

    // On the daemon's thread. True if any waits for an acknowledgement.
    bool take_inbox() {
        std::vector<MqttMessage> messages;
        change([&] {
            messages.swap(inbox_);
            if (const auto session = messages.empty() ? std::nullopt : std::exchange(new_session_, std::nullopt))
                intake_.start_session(session->first, session->second);
        });
        context_.runtime.dataflow.transaction([&] { intake_.take(messages); });
        return std::ranges::any_of(messages, &MqttMessage::id);
    }

    void take_and_release() {
        const auto release = [self = weak_from_this()] {
            if (const auto source = self.lock()) source->change([&] { source->is_handed_over_ = true; });
        };
        return take_inbox() ? context_.host.when_durable(release) : release();
    }

    const MqttSourceConfig config_;
    const std::string client_id_;
    Network& network_;
    const ControlContext& context_;
    MqttIntake intake_;
    std::string last_filter_;  // Its thread's.

    mutable std::mutex mutex_;
    std::condition_variable changed_;
    std::vector<MqttMessage> inbox_;
    bool is_handed_over_ = false;
    std::optional<std::pair<bool, bool>> new_session_;  // For `start_session`.
    Clock::time_point caught_up_at_ = Clock::now();
    bool is_up_ = false;
    bool is_stopping_ = false;
    std::string fault_;
    std::thread thread_;
};

void MqttSources::follow(const Config& config, const std::string& identity) {
    std::erase_if(sources_, [&](const auto& source) {
        const bool goes =
            std::ranges::none_of(config.subscriptions, [&](const auto& wanted) { return source->is_as(wanted); });
        if (goes) source->close();
        return goes;
    });
    for (const MqttSourceConfig& wanted : config.subscriptions) {
        if (std::ranges::any_of(sources_, [&](const auto& source) { return source->is_as(wanted); })) continue;
        const std::string made_up = fmt::format("decant{}{:08x}", identity,
                                                crc_of(wanted.broker.address.text() + '\n' + wanted.topic + '\n' +
                                                       wanted.decode.stream + wanted.decode.picking.where_text()));
        sources_.push_back(std::make_shared<MqttSource>(wanted, wanted.client_id.empty() ? made_up : wanted.client_id,
                                                        !wanted.client_id.empty() || !config.state.empty(), network_,
                                                        context_));
        sources_.back()->start();
    }
}

bool MqttSources::readings_waiting() const {
    return std::ranges::any_of(sources_, &MqttSource::readings_waiting);
}

void MqttSources::close() {
    for (const auto& source : std::exchange(sources_, {})) source->close();
}

Json MqttSources::report() const {
    Json rows = Json::array();
    for (const auto& source : sources_) rows.push_back(source->report());
    return rows;
}

}  // namespace decant
