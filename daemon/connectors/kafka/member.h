// A daemon's place in a consumer group. Its thread does all that waits for a broker: it hears which partitions are the
// daemon's, and fetches and stores their snapshots.
#pragma once

#include <condition_variable>
#include <thread>

#include "daemon/connectors/kafka/snapshot_store.h"

namespace decant {

class GroupMember {
public:
    struct News {
        std::map<int32_t, std::string> arrivals{};  // Partitions with their snapshots, which are empty at first.
        bool is_revoked = false;                    // All partitions. The group waits for `release`.
        std::string fault{};
        Offsets stored{};  // As `store` was told them.
    };

    explicit GroupMember(const KafkaSourceConfig& config)
        : config_(config), store_(config), thread_(&GroupMember::work, this) {}
    GroupMember(const GroupMember&) = delete;
    GroupMember& operator=(const GroupMember&) = delete;
    // It tries once to store what waits, and leaves the group.
    ~GroupMember();

    News take_news();
    // It replaces one that still waits.
    void store(int32_t partition, int64_t offset, std::string snapshot);
    void release();

private:
    void change(const std::function<void()>& action);
    [[nodiscard]] bool goes_on() const;

    void work();
    Status join();
    Status serve();
    void rebalance(bool is_assigned, const std::vector<int32_t>& partitions);
    Status store_waiting();

    // The thread's own.
    const KafkaSourceConfig config_;
    SnapshotStore store_;
    std::unique_ptr<KafkaClient> client_;
    std::vector<int32_t> to_fetch_;
    std::string group_fault_;

    mutable std::mutex mutex_;
    std::condition_variable changed_;
    News news_;
    std::map<int32_t, std::pair<int64_t, std::string>> waiting_;
    bool is_stopping_ = false;
    std::thread thread_;
};

}  // namespace decant
