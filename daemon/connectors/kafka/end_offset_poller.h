// Keeps asking, on a thread of its own, where a topic's partitions end. Only so can a silent feed be told from a broker
// that is away.
#pragma once

#include <condition_variable>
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
    explicit EndOffsetPoller(KafkaClient& client) : client_(client), thread_(&EndOffsetPoller::work, this) {}
    EndOffsetPoller(const EndOffsetPoller&) = delete;
    EndOffsetPoller& operator=(const EndOffsetPoller&) = delete;
    ~EndOffsetPoller();

    [[nodiscard]] View view() const;

private:
    void work();
    Result<Offsets> look();

    KafkaClient& client_;
    // The thread's own.
    int32_t partitions_ = 0;
    KafkaClock::time_point counted_at_;

    mutable std::mutex mutex_;
    std::condition_variable stopped_;
    bool is_stopping_ = false;
    View view_;
    std::thread thread_;
};

}  // namespace decant
