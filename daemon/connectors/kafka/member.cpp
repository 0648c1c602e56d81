#include "daemon/connectors/kafka/member.h"

#include <fmt/format.h>

namespace decant {

void GroupMember::change(const std::function<void()>& action) {
    const std::scoped_lock lock(mutex_);
    action();
    changed_.notify_all();
}

GroupMember::Update GroupMember::take_update() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(update_, {{}, update_.is_revoked, update_.fault, update_.stored});
}

void GroupMember::store(int32_t partition, Snapshot snapshot) {
    change([&] { waiting_[partition] = std::move(snapshot); });
}

void GroupMember::resume_at(int32_t partition, int64_t offset) {
    change([&] {
        if (!update_.is_revoked) update_.stored[partition] = offset;
    });
}

void GroupMember::release() {
    change([&] { update_.is_revoked = false; });
}

void GroupMember::work(const std::stop_token& stop) {
    stop_ = stop;
    pthread_setname_np(pthread_self(), "kafka-group");
    while (!stop_.stop_requested()) {
        const Status served = serve();
        std::unique_lock lock(mutex_);
        update_.fault = served ? group_fault_ : served.error().message;
        if (!served) changed_.wait_for(lock, stop, std::chrono::milliseconds(500), [] { return false; });
    }
    hand_over();
    if (client_) rd_kafka_consumer_close(client_->handle());
    committer_.reset();
    client_.reset();
}

Status GroupMember::join() {
    constexpr int64_t beats_per_session = 10;
    const int64_t session_ms = config_.session / millisecond;
    DECANT_LET(client, KafkaClient::make(RD_KAFKA_CONSUMER, config_.brokers, config_.topic,
                                         {{"group.id", config_.group},
                                          {"enable.auto.commit", "false"},
                                          {"partition.assignment.strategy", "range"},
                                          {"topic.metadata.refresh.interval.ms", "10000"},
                                          {"session.timeout.ms", std::to_string(session_ms)},
                                          {"heartbeat.interval.ms", std::to_string(session_ms / beats_per_session)}},
                                         {.on_rebalance = std::bind_front(&GroupMember::rebalance, this)}));
    const Kafka<rd_kafka_topic_partition_list_t> topics(rd_kafka_topic_partition_list_new(1));
    rd_kafka_topic_partition_list_add(topics.get(), config_.topic.c_str(), RD_KAFKA_PARTITION_UA);
    rd_kafka_poll_set_consumer(client->handle());
    if (const auto code = rd_kafka_subscribe(client->handle(), topics.get()))
        return Error{"kafka", rd_kafka_err2str(code)};
    client_ = std::move(client);
    committer_ = std::make_unique<OffsetCommitter>(*client_);
    return Ok{};
}

Status GroupMember::serve() {
    if (!client_) DECANT_TRY(join());
    while (const Kafka<rd_kafka_message_t> error{rd_kafka_consumer_poll(client_->handle(), to_fetch_.empty() ? 50 : 0)})
        group_fault_ = fmt::format("group {}: {}", config_.group, rd_kafka_message_errstr(error.get()));
    Status stored = store_waiting();
    committer_->offer(stored_offsets());
    if (to_fetch_.empty()) {
        store_.close_reader();
        return stored;
    }
    // A snapshot that cannot be read holds up no other.
    std::ranges::rotate(to_fetch_, to_fetch_.begin() + 1);
    DECANT_LET(snapshot, store_.take_over(to_fetch_.back(), [this] { return !stop_.stop_requested(); }));
    change([&] { update_.arrivals[to_fetch_.back()] = std::move(snapshot); });
    to_fetch_.pop_back();
    return stored;
}

void GroupMember::rebalance(bool is_assigned, const std::vector<int32_t>& partitions) {
    group_fault_.clear();
    to_fetch_ = is_assigned ? partitions : std::vector<int32_t>();
    if (is_assigned) return;
    {
        std::unique_lock lock(mutex_);
        update_ = {.is_revoked = true};
        changed_.wait(lock, stop_, [&] { return !update_.is_revoked; });
    }
    hand_over();
}

Status GroupMember::store_waiting() {
    decltype(waiting_) batch;
    change([&] { batch.swap(waiting_); });
    Status result = Ok{};
    // A partition that takes no snapshot holds up no other, unless the brokers are away altogether.
    for (auto next = batch.begin(); next != batch.end();) {
        const Snapshot& snapshot = next->second;
        if (const Status stored = store_.store(next->first, snapshot.offset + snapshot.rewound, snapshot.bytes);
            !stored) {
            result = Error{"kafka", "cannot store a snapshot: " + stored.error().message};
            if (!store_.is_reachable()) break;
            ++next;
            continue;
        }
        change([&] { update_.stored[next->first] = snapshot.offset; });
        next = batch.erase(next);
    }
    change([&] { waiting_.merge(batch); });
    return result;
}

void GroupMember::hand_over() {
    // If it fails, the next owner goes back to the snapshot before.
    std::ignore = store_waiting();
    if (committer_) committer_->commit(stored_offsets());
    change([&] {
        waiting_.clear();
        update_.stored.clear();
    });
}

Offsets GroupMember::stored_offsets() const {
    const std::scoped_lock lock(mutex_);
    return update_.stored;
}

}  // namespace decant
