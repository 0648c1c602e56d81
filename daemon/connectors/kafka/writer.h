// Sends messages to a topic, in order, and waits until all its replicas have them.
#pragma once

#include "daemon/connectors/kafka/client.h"

namespace decant {

class KafkaWriter {
public:
    struct Message {
        std::string_view key;
        std::optional<std::string_view> value;  // With none, it deletes the key.
        int32_t partition = 0;
    };
    enum class Fate : uint8_t {
        failed,  // It may have arrived, if its broker fell silent.
        delivered,
        refused,  // For good.
    };
    struct Report {
        std::vector<Fate> fates;  // By message.
        Status status = Ok{};     // Why some have failed.
    };

    KafkaWriter(Remote brokers, std::string topic) : brokers_(std::move(brokers)), topic_(std::move(topic)) {}
    KafkaWriter(const KafkaWriter&) = delete;
    KafkaWriter& operator=(const KafkaWriter&) = delete;

    Report send_each(const std::vector<Message>& messages, Duration patience);
    // Gives how many were refused for good. After a failure any of them may have arrived.
    Result<size_t> send(const std::vector<Message>& messages, Duration patience);
    Result<Leaders> find_leaders();
    // Where Kafka's own clients would put the key.
    [[nodiscard]] static int32_t partition_of(std::string_view key, size_t partitions);
    void idle();

private:
    Status connect();
    void record_outcome(rd_kafka_resp_err_t outcome, void* fate);

    static constexpr size_t most_batch_messages = 10'000;

    Remote brokers_;
    std::string topic_;
    rd_kafka_resp_err_t failure_ = RD_KAFKA_RESP_ERR_NO_ERROR;
    size_t batch_messages_ = most_batch_messages;
    std::unique_ptr<KafkaClient> client_;
};

}  // namespace decant
