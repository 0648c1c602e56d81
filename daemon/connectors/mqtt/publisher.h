// A sink's connection to its broker, which is made when it is needed, or kept up if there is a will.
#pragma once

#include <span>

#include "daemon/connectors/mqtt/client.h"
#include "daemon/connectors/mqtt/discovery.h"
#include "daemon/connectors/mqtt/payload_template.h"
#include "daemon/connectors/mqtt/retained_times.h"
#include "engine/formats/topics.h"

namespace decant {

// In the spool, a topic may go on with this and {query}, and then with this again and text that is of no more use.
constexpr char topic_query_mark = '\x02';

struct MqttRow : TopicMessage {
    std::string_view query{};
};
std::vector<MqttRow> mqtt_rows_in(std::string_view lines);

struct PublishOptions {
    std::string client_id;
    int qos = 1;
    bool retain = false;
    std::optional<PayloadTemplate> payload{};
    std::optional<MqttWill> will{};
    std::optional<Discovery> discovery{};
};

class MqttPublisher {
public:
    using Refusals = std::map<size_t, MqttRefusal>;  // By the row's place among those that were sent.

    MqttPublisher(Remote broker, PublishOptions options) : broker_(std::move(broker)), options_(std::move(options)) {}

    // The most rows for the next `publish`.
    [[nodiscard]] size_t batch_rows() const;
    // Waits until the broker has taken or refused each row. `header` is that of their chunk.
    Result<Refusals> publish(std::span<const MqttRow> rows, const std::string& header);
    // Keeps the connection alive.
    void idle();
    [[nodiscard]] bool is_connected() const { return client_ != nullptr; }
    void persist(Archive& archive) { retained_.persist(archive); }

private:
    MqttMessage message_for(const MqttRow& row);
    Status exchange(Duration wait);
    Status connect();
    // Connects, and sends what must come before any row.
    Status get_ready();
    Status send_notices(std::span<const MqttMessage> notices);
    Result<Refusals> send(std::span<const MqttMessage> messages);

    Remote broker_;
    PublishOptions options_;
    std::unique_ptr<MqttClient> client_;
    RetainedTimes retained_;
    RowSplitter splitter_;
    size_t suspects_ = 0;  // So many more rows go one by one.
    std::string last_complaint_;
};

}  // namespace decant
