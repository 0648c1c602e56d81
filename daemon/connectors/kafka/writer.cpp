#include "daemon/connectors/kafka/writer.h"

#include <algorithm>
#include <spdlog/spdlog.h>
#include <thread>

#include "daemon/connectors/kafka/limits.h"

namespace decant {

Status KafkaWriter::connect() {
    if (client_) return Ok{};
    DECANT_LET(client, KafkaClient::make(RD_KAFKA_PRODUCER, brokers_, topic_,
                                         {{"enable.idempotence", "true"},
                                          {"compression.type", "lz4"},
                                          {"batch.num.messages", std::to_string(batch_messages_)},
                                          {"topic.metadata.propagation.max.ms", "2000"},
                                          {"message.max.bytes", std::to_string(kafka_limits::message_bytes)}},
                                         {.on_delivery = std::bind_front(&KafkaWriter::record_outcome, this)}));
    client_ = std::move(client);
    return Ok{};
}

KafkaWriter::Report KafkaWriter::send_each(const std::vector<Message>& messages, Duration patience) {
    Report report{std::vector(messages.size(), Fate::failed), connect()};
    if (!report.status) return report;
    failure_ = RD_KAFKA_RESP_ERR_NO_ERROR;
    for (size_t i = 0; i < messages.size(); ++i) {
        const auto& [key, value, partition] = messages[i];
        if (rd_kafka_produce(client_->topic(), partition, RD_KAFKA_MSG_F_COPY,
                             value ? const_cast<char*>(value->data()) : nullptr, value ? value->size() : 0, key.data(),
                             key.size(), &report.fates[i]) == 0)
            continue;
        if (rd_kafka_last_error() == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE)
            report.fates[i] = Fate::refused;
        else
            record_outcome(rd_kafka_last_error(), &report.fates[i]);
    }
    // The timeout starts anew whenever some messages have arrived.
    for (int waiting = rd_kafka_outq_len(client_->handle()); waiting > 0;) {
        const rd_kafka_resp_err_t flushed = rd_kafka_flush(client_->handle(), static_cast<int>(patience / millisecond));
        const int before = std::exchange(waiting, rd_kafka_outq_len(client_->handle()));
        if (waiting < before) continue;
        if (failure_ == RD_KAFKA_RESP_ERR_NO_ERROR) failure_ = flushed;
        break;
    }
    if (failure_ == RD_KAFKA_RESP_ERR_NO_ERROR) {
        if (batch_messages_ > 1 || std::ranges::count(report.fates, Fate::refused) == 0) return report;
        spdlog::error("the topic {} refuses a message for its size", topic_);
        // That message was at fault, and not the size of the batches.
        batch_messages_ = most_batch_messages;
        client_.reset();
        return report;
    }
    report.status = client_->explain(failure_);
    rd_kafka_purge(client_->handle(), RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
    rd_kafka_poll(client_->handle(), 0);
    client_.reset();
    if (failure_ == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE) batch_messages_ = std::max<size_t>(1, batch_messages_ / 10);
    return report;
}

Result<size_t> KafkaWriter::send(const std::vector<Message>& messages, Duration patience) {
    const Report report = send_each(messages, patience);
    DECANT_TRY(report.status);
    return static_cast<size_t>(std::ranges::count(report.fates, Fate::refused));
}

Result<Leaders> KafkaWriter::find_leaders() {
    DECANT_TRY(connect());
    // A broker that makes the topic on first use needs a moment.
    for (int tries_left = 10;; --tries_left) {
        Result<Leaders> leaders = client_->find_leaders();
        if (leaders || leaders.error().code == "kafka" || tries_left == 0) return leaders;
        std::this_thread::sleep_for(std::chrono::milliseconds(200));
    }
}

int32_t KafkaWriter::partition_of(std::string_view key, size_t partitions) {
    return rd_kafka_msg_partitioner_murmur2(nullptr, key.data(), key.size(), static_cast<int32_t>(partitions), nullptr,
                                            nullptr);
}

void KafkaWriter::idle() {
    if (client_) rd_kafka_poll(client_->handle(), 0);
}

// A broker's limit on size holds for a whole batch, so it speaks against a message only if that went alone.
void KafkaWriter::record_outcome(rd_kafka_resp_err_t outcome, void* fate) {
    if (outcome == RD_KAFKA_RESP_ERR_NO_ERROR ||
        (outcome == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE && batch_messages_ == 1))
        *static_cast<Fate*>(fate) = outcome == RD_KAFKA_RESP_ERR_NO_ERROR ? Fate::delivered : Fate::refused;
    else if (failure_ == RD_KAFKA_RESP_ERR_NO_ERROR)
        failure_ = outcome;
}

}  // namespace decant
