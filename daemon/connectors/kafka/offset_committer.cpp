#include "daemon/connectors/kafka/offset_committer.h"

#include <spdlog/spdlog.h>

namespace decant {

void OffsetCommitter::offer(const Offsets& offsets) {
    using namespace std::chrono_literals;
    take_replies();
    const KafkaClock::duration age = KafkaClock::now() - sent_at_;
    if (unanswered_ > 0 || age < (has_failed_ ? 5s : 1s)) return;
    // The brokers forget offsets that are not renewed.
    if (age > 1h) sent_.clear();
    commit(offsets);
}

void OffsetCommitter::commit(const Offsets& offsets) {
    if (offsets == sent_ && !has_failed_) return;
    sent_ = offsets;
    const Kafka<rd_kafka_topic_partition_list_t> list(rd_kafka_topic_partition_list_new(0));
    for (const auto& [partition, offset] : offsets)
        if (offset >= 0)
            rd_kafka_topic_partition_list_add(list.get(), client_.topic_name().c_str(), partition)->offset = offset;
    if (list->cnt == 0) return;
    sent_at_ = KafkaClock::now();
    if (rd_kafka_commit_queue(client_.handle(), list.get(), replies_.get(), nullptr, nullptr) ==
        RD_KAFKA_RESP_ERR_NO_ERROR)
        ++unanswered_;
}

void OffsetCommitter::take_replies() {
    while (const Kafka<rd_kafka_event_t> reply{rd_kafka_queue_poll(replies_.get(), 0)}) {
        --unanswered_;
        const rd_kafka_resp_err_t code = rd_kafka_event_error(reply.get());
        has_failed_ = code != RD_KAFKA_RESP_ERR_NO_ERROR;
        if (has_failed_ && code != RD_KAFKA_RESP_ERR_REBALANCE_IN_PROGRESS && std::exchange(last_logged_, code) != code)
            spdlog::warn("cannot commit the offsets of {}: {}; only the lag in Kafka's tools is stale",
                         client_.topic_name(), rd_kafka_err2str(code));
    }
}

}  // namespace decant
