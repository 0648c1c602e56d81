#include "daemon/connectors/kafka/partition_reader.h"

#include <spdlog/spdlog.h>

namespace decant {

PartitionReader::PartitionReader(KafkaClient& client, int32_t partition, int64_t offset, std::function<void()> wake)
    : client_(client),
      partition_(partition),
      offset_(offset),
      wake_(std::move(wake)),
      queue_(rd_kafka_queue_new(client.handle())) {
    if (wake_)
        rd_kafka_queue_cb_event_enable(
            queue_.get(), [](rd_kafka_t*, void* self) { static_cast<PartitionReader*>(self)->wake_(); }, this);
    start(offset);
}

PartitionReader::~PartitionReader() {
    rd_kafka_queue_cb_event_enable(queue_.get(), nullptr, nullptr);
    rd_kafka_consume_stop(client_.topic(), partition_);
}

void PartitionReader::start(int64_t offset) {
    const int64_t place = offset == from_start ? RD_KAFKA_OFFSET_BEGINNING : offset;
    if (rd_kafka_consume_start_queue(client_.topic(), partition_, place, queue_.get()) != 0)
        fault_ = rd_kafka_err2str(rd_kafka_last_error());
}

const rd_kafka_message_t* PartitionReader::peek(int patience_ms) {
    while (!head_) {
        Kafka<rd_kafka_message_t> message(rd_kafka_consume_queue(queue_.get(), std::exchange(patience_ms, 0)));
        if (!message) break;
        const rd_kafka_resp_err_t code = message->err;
        is_at_end_ = code == RD_KAFKA_RESP_ERR__PARTITION_EOF;
        if (code == RD_KAFKA_RESP_ERR_NO_ERROR || is_at_end_) {
            arrive_at(message->offset);
            if (!is_at_end_) head_ = std::move(message);
        } else if (code == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET) {
            // It may only have failed to find the start, which is no reason to read anything twice.
            const bool is_out_of_range =
                std::string_view(rd_kafka_message_errstr(message.get()))
                    .find(rd_kafka_err2str(RD_KAFKA_RESP_ERR_OFFSET_OUT_OF_RANGE)) != std::string_view::npos;
            has_lost_place_ = has_lost_place_ || (is_out_of_range && offset_ != from_start);
            rd_kafka_consume_stop(client_.topic(), partition_);
            start(has_lost_place_ ? from_start : offset_);
        } else {
            fault_ = fmt::format("partition {}: {}", partition_, rd_kafka_err2str(code));
        }
    }
    return head_.get();
}

void PartitionReader::arrive_at(int64_t offset) {
    if (std::exchange(has_lost_place_, false)) {
        skipped_ += static_cast<uint64_t>(std::max<int64_t>(0, offset - offset_));
        spdlog::error("partition {} of {} no longer has offset {}; it is read from its start, at {}", partition_,
                      client_.topic_name(), offset_, offset);
    }
    offset_ = offset;
    fault_.clear();
}

void PartitionReader::pop() {
    offset_ = head_->offset + 1;
    head_.reset();
}

}  // namespace decant
