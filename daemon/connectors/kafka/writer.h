// Sends messages to a topic, in order, and waits until all its replicas have them.
#pragma once

#include "daemon/connectors/kafka/client.h"
#include "daemon/connectors/kafka/limits.h"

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
    Result<size_t> send(const std::vector<Message>& messages, Duration patience) {
        if (!client_) {
            // The partitioner is that of Kafka's own clients, so that they put a key in the same place.
            DECANT_LET(client, KafkaClient::make(RD_KAFKA_PRODUCER, brokers_, topic_,
                                                 {{"enable.idempotence", "true"},
                                                  {"partitioner", "murmur2_random"},
                                                  {"compression.type", "lz4"},
                                                  {"topic.metadata.propagation.max.ms", "2000"},
                                                  {"message.max.bytes", std::to_string(kafka_limits::message_bytes)}},
                                                 {.on_delivery = std::bind_front(&KafkaWriter::record_outcome, this)}));
            client_ = std::move(client);
        }
        refused_ = 0;
        failure_ = RD_KAFKA_RESP_ERR_NO_ERROR;
        for (const auto& [key, value, partition] : messages)
            if (rd_kafka_produce(client_->topic(), partition, RD_KAFKA_MSG_F_COPY,
                                 value ? const_cast<char*>(value->data()) : nullptr, value ? value->size() : 0,
                                 key.data(), key.size(), nullptr) != 0)
                record_outcome(rd_kafka_last_error());
        // The timeout starts anew whenever some messages have arrived.
        for (int waiting = rd_kafka_outq_len(client_->handle()); waiting > 0;) {
            const rd_kafka_resp_err_t flushed =
                rd_kafka_flush(client_->handle(), static_cast<int>(patience / millisecond));
            const int before = std::exchange(waiting, rd_kafka_outq_len(client_->handle()));
            if (waiting >= before) record_outcome(flushed);
            if (failure_ != RD_KAFKA_RESP_ERR_NO_ERROR) break;
        }
        if (failure_ == RD_KAFKA_RESP_ERR_NO_ERROR) return refused_;
        const Error error = client_->explain(failure_);
        rd_kafka_purge(client_->handle(), RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
        rd_kafka_poll(client_->handle(), 0);
        client_.reset();
        return error;
    }

    void idle() {
        if (client_) rd_kafka_poll(client_->handle(), 0);
    }

private:
    void record_outcome(rd_kafka_resp_err_t outcome) {
        if (outcome == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE)
            ++refused_;
        else if (failure_ == RD_KAFKA_RESP_ERR_NO_ERROR)
            failure_ = outcome;
    }

    Remote brokers_;
    std::string topic_;
    size_t refused_ = 0;
    rd_kafka_resp_err_t failure_ = RD_KAFKA_RESP_ERR_NO_ERROR;
    std::unique_ptr<KafkaClient> client_;
};

}  // namespace decant
