// The messages of one partition, in order. librdkafka fetches ahead on its own threads.
#pragma once

#include "daemon/connectors/kafka/client.h"

namespace decant {

class PartitionReader {
public:
    static constexpr int64_t from_start = -1;

    // The client must outlive it. `wake` is called on another thread, when there is something to look at again.
    PartitionReader(KafkaClient& client, int32_t partition, int64_t offset, std::function<void()> wake);
    ~PartitionReader();

    // The next message, or null if there is none yet. It stays until `pop`.
    const rd_kafka_message_t* peek(int patience_ms = 0);
    void pop();

    [[nodiscard]] int32_t partition() const { return partition_; }
    // The offset of the next message, or `from_start`.
    [[nodiscard]] int64_t offset() const { return offset_; }
    [[nodiscard]] int64_t lag(int64_t end) const { return std::max<int64_t>(0, end - std::max<int64_t>(0, offset_)); }
    // The last `peek` found the end of the partition.
    [[nodiscard]] bool is_at_end() const { return is_at_end_; }
    // Messages that the broker deleted before they were read, since the last call.
    uint64_t take_skipped() { return std::exchange(skipped_, 0); }
    // Empty while it can read.
    [[nodiscard]] const std::string& fault() const { return fault_; }

private:
    void start(int64_t offset);
    void arrive_at(int64_t offset);

    KafkaClient& client_;
    int32_t partition_;
    int64_t offset_;
    std::function<void()> wake_;
    Kafka<rd_kafka_queue_t> queue_;
    Kafka<rd_kafka_message_t> head_;
    bool is_at_end_ = false;
    bool has_lost_place_ = false;
    uint64_t skipped_ = 0;
    std::string fault_;
};

inline std::string_view key_of(const rd_kafka_message_t& message) {
    return {static_cast<const char*>(message.key), message.key_len};
}

inline std::string_view payload_of(const rd_kafka_message_t& message) {
    return {static_cast<const char*>(message.payload), message.len};
}

}  // namespace decant
