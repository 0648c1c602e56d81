// The messages of one partition, in order. librdkafka fetches ahead on its own threads.
#pragma once

#include "daemon/connectors/kafka/client.h"
#include "daemon/connectors/kafka/place_search.h"

namespace decant {

class PartitionReader {
public:
    struct Hooks {
        std::function<void()> wake{};  // Is called on another thread, when there is something to look at again.
        OwnTime own_time = [](const rd_kafka_message_t& /*message*/) { return min_time; };
    };

    // The client must outlive it.
    PartitionReader(KafkaClient& client, int32_t partition, ReadPosition position, Hooks hooks);
    ~PartitionReader();

    // The next message, or null if there is none yet. It stays until `pop`.
    const rd_kafka_message_t* peek(int patience_ms = 0);
    void pop();
    // A partition that has been out of reach may come back with another log, so its place is then checked again.
    void set_reachable(bool is_reachable);

    [[nodiscard]] int32_t partition() const { return partition_; }
    // The offset of the next message, or `from_start`.
    [[nodiscard]] int64_t offset() const { return position_.offset; }
    // All that a later reader needs to go on from here.
    const ReadPosition& position();
    [[nodiscard]] int64_t lag(int64_t end) const { return std::max<int64_t>(0, end - std::max<int64_t>(0, offset())); }
    [[nodiscard]] bool knows_its_place() const { return !search_; }
    // The last `peek` found the end of the partition.
    [[nodiscard]] bool is_at_end() const { return is_at_end_; }
    // Messages that the broker deleted before they were read, since the last call.
    uint64_t take_skipped() { return std::exchange(skipped_, 0); }
    // Empty while it can read.
    [[nodiscard]] const std::string& fault() const { return fault_; }

private:
    void fetch_from(int64_t offset);
    void start_search();
    void take(Kafka<rd_kafka_message_t> event);
    void take_reset(std::string_view why);
    // True once the search is over.
    bool follow(const PlaceSearch::Step& step);

    KafkaClient& client_;
    int32_t partition_;
    ReadPosition position_;
    Hooks hooks_;
    Kafka<rd_kafka_queue_t> queue_;
    Kafka<rd_kafka_message_t> head_;
    Kafka<rd_kafka_message_t> last_;  // Until its time is in the trail.
    std::optional<PlaceSearch> search_;
    std::optional<int64_t> next_fetch_;
    int64_t searched_from_ = 0;
    bool is_at_end_ = false;
    bool is_reachable_ = false;
    bool is_in_doubt_ = false;
    uint64_t skipped_ = 0;
    std::string fault_;
};

}  // namespace decant
