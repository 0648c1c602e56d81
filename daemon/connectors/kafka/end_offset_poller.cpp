#include "daemon/connectors/kafka/end_offset_poller.h"

#include <condition_variable>

namespace decant {

using namespace std::chrono_literals;

EndOffsetPoller::View EndOffsetPoller::view() const {
    const std::scoped_lock lock(mutex_);
    return view_;
}

Result<Offsets> EndOffsetPoller::poll_ends() {
    rd_kafka_poll(client_.handle(), 0);
    if (partitions_ == 0 || KafkaClock::now() - counted_at_ > 5s) {
        DECANT_LET(count, client_.count_partitions());
        partitions_ = count;
        counted_at_ = KafkaClock::now();
    }
    return client_.find_ends(partitions_);
}

void EndOffsetPoller::work(const std::stop_token& stop) {
    pthread_setname_np(pthread_self(), "kafka-offsets");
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

}  // namespace decant
