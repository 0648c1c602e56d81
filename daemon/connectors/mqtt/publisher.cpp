#include "daemon/connectors/mqtt/publisher.h"

#include <chrono>
#include <spdlog/spdlog.h>

#include "daemon/connectors/outlet.h"
#include "engine/base/collect.h"

namespace decant {
namespace {

constexpr size_t most_messages_in_flight = 200;

}  // namespace

std::vector<MqttRow> mqtt_rows_in(std::string_view lines) {
    return collect(messages_in(lines), [](const TopicMessage& message) {
        MqttRow row{message};
        if (const size_t mark = row.topic.find(topic_query_mark); mark != std::string_view::npos) {
            row.query = row.topic.substr(mark + 1, row.topic.find(topic_query_mark, mark + 1) - mark - 1);
            row.topic = row.topic.substr(0, mark);
        }
        return row;
    });
}

size_t MqttPublisher::batch_rows() const {
    return suspects_ > 0 ? 1 : most_messages_in_flight;
}

MqttMessage MqttPublisher::message_for(const MqttRow& row) {
    MqttMessage message{publishable_topic(row.topic), std::string(row.payload)};
    // Unmatched messages go on as they came, and so do rows that were spooled under other settings.
    const bool is_plain = row.query.empty() || row.query == "unmatched";
    const auto members = is_plain ? std::span<const RowMember>() : splitter_.members_of(row.payload);
    if (options_.payload && !members.empty()) message.payload = options_.payload->fill(members, row.query);
    if (options_.discovery) message.topic = options_.discovery->note(message.topic, row.query, members);
    const bool is_newest = !options_.retain || !row.time || retained_.admit(message.topic, *row.time);
    message.is_retained = options_.retain && is_newest;
    // Home Assistant takes each message for the present state.
    if (options_.discovery && !is_newest) message.topic = publishable_topic(message.topic + "/late");
    return message;
}

// A broker may also refuse a message by hanging up. The rows then go one by one, until it is known which.
Result<MqttPublisher::Refusals> MqttPublisher::publish(std::span<const MqttRow> rows, const std::string& header) {
    constexpr int most_tries = 3;
    suspects_ -= std::min<size_t>(suspects_, 1);
    DECANT_TRY(connect());
    if (options_.discovery) options_.discovery->follow(header);
    const std::vector<MqttMessage> messages = collect(rows, [&](const MqttRow& row) { return message_for(row); });
    for (int tries = 1;; ++tries) {
        DECANT_TRY(get_ready());
        Result<Refusals> refusals = send(messages);
        if (refusals) return refusals;
        suspects_ = std::max(suspects_, rows.size());
        if (rows.size() > 1 || refusals.error().code == "silent") return refusals;
        if (tries == most_tries) return Refusals{{0, {refusals.error().message}}};
    }
}

void MqttPublisher::idle() {
    if (client_) std::ignore = exchange(0);
    if (!options_.will) return;
    const Status ready = get_ready();
    if (!ready && std::exchange(last_complaint_, ready.error().message) != ready.error().message)
        spdlog::error("{}: {}", broker_.text(), last_complaint_);
}

// A failure ends the connection.
Status MqttPublisher::exchange(Duration wait) {
    Status exchanged = client_->exchange(wait);
    for (const MqttMessage& birth : client_->take_messages())
        if (options_.discovery && birth.payload == "online" && !birth.is_retained) options_.discovery->announce_again();
    if (!exchanged) client_.reset();
    return exchanged;
}

// The client never says goodbye, so the broker sends the will at a clean stop too.
Status MqttPublisher::connect() {
    if (client_ && exchange(0)) return Ok{};
    MqttSession session{options_.client_id};
    if (options_.will) session.will = {options_.will->topic, options_.will->offline};
    DECANT_LET(client, MqttClient::connect(broker_, session, [] { return true; }));
    client_ = std::move(client);
    if (options_.discovery) {
        client_->subscribe(options_.discovery->birth_topic(), 0, false);
        // The broker may have lost what it had retained.
        options_.discovery->announce_again();
    }
    if (!options_.will) return Ok{};
    const MqttMessage online{.topic = options_.will->topic, .payload = options_.will->online, .is_retained = true};
    return send_notices({&online, 1});
}

Status MqttPublisher::get_ready() {
    if (!client_) DECANT_TRY(connect());
    if (!options_.discovery) return Ok{};
    Discovery& discovery = *options_.discovery;
    for (std::set<std::string>& due = discovery.due(); !due.empty();) {
        // After a failure, the next connection makes them all due again.
        std::vector<MqttMessage> configs;
        for (; !due.empty() && configs.size() < most_messages_in_flight; due.erase(due.begin()))
            configs.push_back(
                {.topic = *due.begin(), .payload = discovery.config_of(*due.begin()), .is_retained = true});
        DECANT_TRY(send_notices(configs));
    }
    return Ok{};
}

// A notice that is refused holds up no row.
Status MqttPublisher::send_notices(std::span<const MqttMessage> notices) {
    DECANT_LET(refusals, send(notices));
    if (refusals.empty()) return Ok{};
    const auto& [number, refusal] = *refusals.begin();
    if (std::exchange(last_complaint_, refusal.reason) != refusal.reason)
        spdlog::error("{} refuses the message for {}: {}", broker_.text(), quote(notices[number].topic),
                      refusal.reason);
    return Ok{};
}

Result<MqttPublisher::Refusals> MqttPublisher::send(std::span<const MqttMessage> messages) {
    using Clock = std::chrono::steady_clock;
    for (size_t i = 0; i < messages.size(); ++i)
        client_->publish(i, messages[i].topic, messages[i].payload, options_.qos, messages[i].is_retained);
    for (Clock::time_point moved = Clock::now(); client_->unconfirmed() > 0;) {
        const size_t before = client_->unconfirmed();
        DECANT_TRY(exchange(100 * millisecond));
        if (client_->unconfirmed() < before) moved = Clock::now();
        if (Clock::now() - moved > std::chrono::nanoseconds(outlet_patience)) {
            client_.reset();
            return Error{"silent", "it does not answer"};
        }
    }
    return client_->take_refusals();
}

}  // namespace decant
