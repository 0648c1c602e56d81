// Keeps asking, on a thread of its own, where a topic's partitions end. Only so can a silent feed be told from a broker
// that is away.
#pragma once

#include <set>
#include <thread>

#include "daemon/connectors/kafka/client.h"

namespace decant {

class EndOffsetPoller {
public:
    // Of one partition, while others answer.
    struct Outage {
        KafkaClock::time_point since;
        int64_t last_end = 0;
        bool is_leaderless = false;  // If not, its leader does not answer, and may soon be replaced.
    };
    struct View {
        int32_t partitions = 0;  // Each is in `ends` or in `outages`.
        Offsets ends;
        Offsets earlier_ends;  // As of the answer before.
        std::map<int32_t, Outage> outages;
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
    void work(const std::stop_token& stop);
    Result<Offsets> poll_ends(const std::stop_token& stop);
    Status find_leaders();
    Result<Offsets> ask(const std::function<bool(int32_t leader)>& is_asked, int patience_ms);
    void publish(const Offsets& ends);

    KafkaClient& client_;
    // Only the poller's thread uses these three.
    Leaders leaders_;
    KafkaClock::time_point found_at_;
    std::set<int32_t> silent_;  // Brokers that are asked one by one, so that they hold up no other.

    mutable std::mutex mutex_;
    View view_;
    std::jthread thread_;
};

}  // namespace decant
