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
    explicit EndOffsetPoller(KafkaClient& client)
        : client_(client), thread_(std::bind_front(&EndOffsetPoller::work, this)) {}

    [[nodiscard]] View view() const {
        const std::scoped_lock lock(mutex_);
        return view_;
    }

private:
    void work(const std::stop_token& stop) {
        pthread_setname_np(pthread_self(), "kafka-offsets");
        using namespace std::chrono_literals;
        while (!stop.stop_requested()) {
            const Result<Offsets> ends = poll_ends();
            std::unique_lock lock(mutex_);
            if (ends)
                view_ = {*ends, view_.ends, KafkaClock::now(), ""};
            else
                view_.fault = ends.error().message;
            std::condition_variable_any().wait_for(lock, stop, ends ? 200ms : 1000ms, [] { return false; });
        }
    }

    Result<Offsets> poll_ends() {
        rd_kafka_poll(client_.handle(), 0);
        if (partitions_ == 0 || KafkaClock::now() - counted_at_ > std::chrono::seconds(5)) {
            DECANT_LET(count, client_.count_partitions());
            partitions_ = count;
            counted_at_ = KafkaClock::now();
        }
        return client_.find_ends(partitions_);
    }

    KafkaClient& client_;
    // Only the poller's thread uses these two.
    int32_t partitions_ = 0;
    KafkaClock::time_point counted_at_;

    mutable std::mutex mutex_;
    View view_;
    std::jthread thread_;
};

}  // namespace decant
