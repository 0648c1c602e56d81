// A daemon's place in a consumer group. Its thread does all that waits for a broker: it hears which partitions are the
// daemon's, and fetches and stores their snapshots.
#pragma once

#include <condition_variable>
#include <thread>

#include "daemon/connectors/kafka/offset_committer.h"
#include "daemon/connectors/kafka/snapshot_store.h"

namespace decant {

class GroupMember {
public:
    struct Update {
        std::map<int32_t, std::string> arrivals{};  // Partitions with their snapshots, which are empty at first.
        bool is_revoked = false;                    // All partitions are to be given up. The group waits for `release`.
        std::string fault{};
        Offsets stored{};  // The offsets of the snapshots that the brokers have.
    };

    struct Snapshot {
        int64_t offset = 0;
        int64_t rewound = 0;
        std::string bytes{};
    };

    // When it is destroyed, it tries once to store the snapshots that wait, and leaves the group.
    explicit GroupMember(const KafkaSourceSpec& config)
        : config_(config), store_(config), thread_(std::bind_front(&GroupMember::work, this)) {}

    Update take_update();
    // The snapshot replaces one of the same partition that still waits.
    void store(int32_t partition, Snapshot snapshot);
    // Gives the offset of a snapshot that has arrived.
    void resume_at(int32_t partition, int64_t offset);
    void release();

private:
    void change(const std::function<void()>& action);

    void work(const std::stop_token& stop);
    Status join();
    Status serve();
    void rebalance(bool is_assigned, const std::vector<int32_t>& partitions);
    Status store_waiting();
    // The last snapshots, and their offsets.
    void hand_over();
    [[nodiscard]] Offsets stored_offsets() const;

    // Only the member's thread uses these.
    std::stop_token stop_;
    const KafkaSourceSpec config_;
    SnapshotStore store_;
    std::unique_ptr<KafkaClient> client_;
    std::unique_ptr<OffsetCommitter> committer_;
    std::vector<int32_t> to_fetch_;
    std::string group_fault_;

    mutable std::mutex mutex_;
    std::condition_variable_any changed_;
    Update update_;
    std::map<int32_t, Snapshot> waiting_;
    std::jthread thread_;
};

}  // namespace decant
