// Keeps asking, on a thread of its own, where a topic's partitions end. Only so can a silent feed be told from a broker
// that is away.
#pragma once

#include <thread>

#include "daemon/connectors/kafka/client.h"

namespace decant {

class EndOffsetPoller {
public:
    struct View {
        Offsets ends;
        Offsets earlier_ends;  // As of the answer before.
        KafkaClock::time_point heard_at = KafkaClock::now();
        std::string fault;

        [[nodiscard]] bool is_fresh() const {
            return !ends.empty() && KafkaClock::now() - heard_at < std::chrono::seconds(1);
        }
    };

    // The client must outlive it.
    explicit EndOffsetPoller(KafkaClient& client)
        : client_(client), thread_(std::bind_front(&EndOffsetPoller::work, this)) {}

    [[nodiscard]] View view() const;

private:
    void work(const std::stop_token& stop);
    Result<Offsets> poll_ends();

    KafkaClient& client_;
    // Only the poller's thread uses these two.
    int32_t partitions_ = 0;
    KafkaClock::time_point counted_at_;

    mutable std::mutex mutex_;
    View view_;
    std::jthread thread_;
};

}  // namespace decant
