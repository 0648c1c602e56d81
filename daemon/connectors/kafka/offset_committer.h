// Tells the brokers how far a source has come, so that Kafka's tools can show its lag. Decant never reads these offsets
// back, so a failure only leaves that figure stale.
#pragma once

#include "daemon/connectors/kafka/client.h"

namespace decant {

class OffsetCommitter {
public:
    // The client has a group id, and must outlive it.
    explicit OffsetCommitter(KafkaClient& client) : client_(client), replies_(rd_kafka_queue_new(client.handle())) {}

    // Commits the offsets if that is due. It never waits.
    void offer(const Offsets& offsets);
    // Commits them if they have changed, however recent the last commit is. Closing the client waits for the answer.
    void commit(const Offsets& offsets);

private:
    void take_replies();

    KafkaClient& client_;
    Kafka<rd_kafka_queue_t> replies_;
    Offsets sent_;
    KafkaClock::time_point sent_at_;
    size_t unanswered_ = 0;
    bool has_failed_ = false;
    rd_kafka_resp_err_t last_logged_ = RD_KAFKA_RESP_ERR_NO_ERROR;
};

}  // namespace decant
