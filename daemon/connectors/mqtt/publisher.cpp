#include "daemon/connectors/mqtt/publisher.h"

#include <chrono>

#include "daemon/connectors/outlet.h"

namespace decant {

size_t MqttPublisher::batch_rows() const {
    constexpr size_t most_rows = 200;
    return suspects_ > 0 ? 1 : most_rows;
}

// A broker may also refuse a message by hanging up. The rows then go one by one, until it is known which.
Result<MqttPublisher::Refusals> MqttPublisher::publish(std::span<const MqttRow> rows) {
    constexpr int most_tries = 3;
    suspects_ -= std::min<size_t>(suspects_, 1);
    for (int tries = 1;; ++tries) {
        DECANT_TRY(connect());
        Result<Refusals> refusals = send(rows);
        if (refusals) return refusals;
        client_.reset();
        suspects_ = std::max(suspects_, rows.size());
        if (rows.size() > 1 || refusals.error().code == "silent") return refusals;
        if (tries == most_tries) return Refusals{{0, {refusals.error().message}}};
    }
}

void MqttPublisher::idle() {
    if (client_ && !client_->exchange(0)) client_.reset();
}

Status MqttPublisher::connect() {
    idle();
    if (client_) return Ok{};
    DECANT_LET(client, MqttClient::connect(broker_, {options_.client_id}, [] { return true; }));
    client_ = std::move(client);
    return Ok{};
}

Result<MqttPublisher::Refusals> MqttPublisher::send(std::span<const MqttRow> rows) {
    for (size_t i = 0; i < rows.size(); ++i) {
        const auto& [written_topic, payload, time] = rows[i];
        const std::string topic = publishable_topic(written_topic);
        client_->publish(i, topic, payload, options_.qos, options_.retain && (!time || retained_.admit(topic, *time)));
    }
    DECANT_TRY(await_confirmation());
    return client_->take_refusals();
}

Status MqttPublisher::await_confirmation() {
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

}  // namespace decant
