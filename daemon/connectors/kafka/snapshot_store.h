// A group's snapshots, in the same partition of a compacted topic as the readings have in theirs.
//
// A piece's key is PROGRESS-OWNER-SERIAL/PIECE/PIECES, and the whole snapshot that sorts last counts. PROGRESS is the
// offset, plus all that it has ever gone back. No key is written twice, and an owner deletes only what it has gone
// beyond, so one that has lost its partition undoes nothing.
#pragma once

#include "daemon/connectors/kafka/settings.h"
#include "daemon/connectors/kafka/writer.h"

namespace decant {

class SnapshotStore {
public:
    explicit SnapshotStore(const KafkaSourceSpec& config)
        : config_(config), writer_(config.brokers, config.state_topic()) {}

    // Gives the newest snapshot, or nothing. It gives up once `goes_on` is false.
    Result<std::string> take_over(int32_t partition, const std::function<bool()>& goes_on);
    // Only for a partition that was taken over. The old snapshot is deleted only once the new one is stored.
    Status store(int32_t partition, int64_t progress, std::string_view snapshot);
    [[nodiscard]] bool is_reachable() { return static_cast<bool>(writer_.find_leaders()); }
    // Closes the client that only `take_over` needs.
    void close_reader();

private:
    using Pieces = std::map<std::string, std::string>;  // By key.

    struct Ownership {
        uint32_t owner = 0;
        uint64_t serial = 0;
        std::vector<std::string> keys{};  // The pieces that the next snapshot replaces.
    };

    Status open();
    Result<Pieces> read(int32_t partition, const std::function<bool()>& goes_on);

    KafkaSourceSpec config_;
    KafkaWriter writer_;
    std::unique_ptr<KafkaClient> reader_;
    std::map<int32_t, Ownership> ownerships_;
};

}  // namespace decant
