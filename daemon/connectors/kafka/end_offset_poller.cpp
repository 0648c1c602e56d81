#include "daemon/connectors/kafka/end_offset_poller.h"

namespace decant {

using namespace std::chrono_literals;

EndOffsetPoller::~EndOffsetPoller() {
    {
        const std::scoped_lock lock(mutex_);
        is_stopping_ = true;
    }
    stopped_.notify_all();
    thread_.join();
}

EndOffsetPoller::View EndOffsetPoller::view() const {
    const std::scoped_lock lock(mutex_);
    return view_;
}

Result<Offsets> EndOffsetPoller::look() {
    rd_kafka_poll(client_.handle(), 0);
    if (partitions_ == 0 || KafkaClock::now() - counted_at_ > 5s) {
        DECANT_LET(count, client_.count_partitions());
        partitions_ = count;
        counted_at_ = KafkaClock::now();
    }
    return client_.find_ends(partitions_);
}

void EndOffsetPoller::work() {
    pthread_setname_np(pthread_self(), "kafka-lookout");
    while (true) {
        const Result<Offsets> ends = look();
        std::unique_lock lock(mutex_);
        if (ends)
            view_ = {*ends, view_.ends, KafkaClock::now(), ""};
        else
            view_.fault = ends.error().message;
        if (stopped_.wait_for(lock, ends ? 200ms : 1000ms, [&] { return is_stopping_; })) return;
    }
}

}  // namespace decant
