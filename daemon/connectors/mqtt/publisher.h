// A sink's connection to its broker, which is made when it is needed.
#pragma once

#include <span>

#include "daemon/connectors/mqtt/client.h"
#include "daemon/connectors/mqtt/retained_times.h"
#include "engine/formats/topics.h"

namespace decant {

using MqttRow = TopicMessage;

struct PublishOptions {
    std::string client_id;
    int qos = 1;
    bool retain = false;
};

class MqttPublisher {
public:
    using Refusals = std::map<size_t, MqttRefusal>;  // By the row's place among those that were sent.

    MqttPublisher(Remote broker, PublishOptions options) : broker_(std::move(broker)), options_(std::move(options)) {}

    // The most rows for the next `publish`.
    [[nodiscard]] size_t batch_rows() const;
    // Waits until the broker has taken or refused each row.
    Result<Refusals> publish(std::span<const MqttRow> rows);
    // Keeps the connection alive.
    void idle();
    [[nodiscard]] bool is_connected() const { return client_ != nullptr; }
    void persist(Archive& archive) { retained_.persist(archive); }

private:
    Status connect();
    Result<Refusals> send(std::span<const MqttRow> rows);
    Status await_confirmation();

    Remote broker_;
    PublishOptions options_;
    std::unique_ptr<MqttClient> client_;
    RetainedTimes retained_;
    size_t suspects_ = 0;  // So many more rows go one by one.
};

}  // namespace decant
