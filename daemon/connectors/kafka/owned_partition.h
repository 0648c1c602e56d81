// A partition that the group has given to this daemon: its part of the stream, and the snapshot on its way out.
#pragma once

#include "daemon/connectors/kafka/member.h"
#include "daemon/connectors/kafka/placement.h"
#include "daemon/connectors/kafka/source.h"

namespace decant {

struct SavedPartition {
    static constexpr FrameId id{"partition"};

    int64_t offset = PartitionReader::from_start;  // The first message that the part has not seen.
    SavedPart part{};

    void persist(Archive& archive) { archive(1, offset, 2, part); }
};

class OwnedPartition final : public DataflowProxy {
public:
    // The host and the placement must outlive it.
    OwnedPartition(PartitionReader& messages, std::shared_ptr<Part> share, const KafkaSourceSpec& config,
                   SourceHost& host, Placement& placement);

    // Does nothing if nothing has changed since the last snapshot. The new one replaces one that still waits.
    void take_snapshot();
    [[nodiscard]] bool is_snapshot_due() const { return !waiting_ && KafkaClock::now() >= next_snapshot_; }
    // Passes the snapshot on once every row that was made before it is delivered. False while it waits.
    bool pass_snapshot_to(GroupMember& member);
    // For a caller that has put the input log on the disk itself.
    void mark_logged() { *is_logged_ = true; }

    void take(const RowBuilder& builder, const Batch& rows) override;
    // The time of the message at the broker, which is the same for every owner.
    [[nodiscard]] Time arrival() const override;

    PartitionReader& reader;
    const std::shared_ptr<Part> part;
    MessageDecoder decoder;
    std::string misplacement;  // Why the last misplaced reading was rejected.

private:
    std::string topic_;
    SourceHost& host_;
    Placement& placement_;

    std::pair<int64_t, uint64_t> saved_;  // The offset and the part's changes at the last snapshot.
    KafkaClock::time_point next_snapshot_;
    std::optional<std::string> waiting_;  // The snapshot that has not been passed on yet.
    // The count of bytes that each sink must have delivered before that snapshot may go.
    std::vector<std::pair<std::weak_ptr<SpooledSink>, uint64_t>> owed_bytes_;
    std::shared_ptr<bool> is_logged_ = std::make_shared<bool>(true);
};

}  // namespace decant
