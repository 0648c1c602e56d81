// Sends messages to a topic, in order, and waits until all its replicas have them.
#pragma once

#include "daemon/connectors/kafka/client.h"

namespace decant {

class KafkaWriter {
public:
    struct Message {
        std::string_view key;
        std::optional<std::string_view> value;  // With none, it deletes the key.
        int32_t partition = RD_KAFKA_PARTITION_UA;
    };

    KafkaWriter(Remote brokers, std::string topic) : brokers_(std::move(brokers)), topic_(std::move(topic)) {}
    KafkaWriter(const KafkaWriter&) = delete;
    KafkaWriter& operator=(const KafkaWriter&) = delete;

    // Gives how many were refused for good. After a failure any of them may have arrived.
    Result<size_t> send(const std::vector<Message>& messages, Duration patience);
    void idle();

private:
    void record_outcome(rd_kafka_resp_err_t outcome);

    Remote brokers_;
    std::string topic_;
    size_t refused_ = 0;
    rd_kafka_resp_err_t failure_ = RD_KAFKA_RESP_ERR_NO_ERROR;
    std::unique_ptr<KafkaClient> client_;
};

}  // namespace decant
