// A partition that the group has given to this daemon: its part of the stream, and the snapshot on its way out.
#pragma once

#include "daemon/connectors/kafka/member.h"
#include "daemon/connectors/kafka/placement.h"
#include "daemon/connectors/kafka/source.h"

namespace decant {

struct SavedPartition {
    int64_t offset = PartitionReader::from_start;  // Of the first message that the part has not seen.
    SavedPart part{};

    static Result<SavedPartition> decode(std::string_view bytes);
    std::string encode();
    void persist(Archive& archive) { archive(offset, part); }
};

class OwnedPartition final : public DataflowProxy {
public:
    // The last two must outlive it.
    OwnedPartition(std::unique_ptr<PartitionReader> messages, std::shared_ptr<Part> share,
                   const KafkaSourceConfig& config, const KafkaContext& context, Placement& placement);

    // Unless nothing has changed since the last. It replaces one that waits.
    void take_snapshot();
    [[nodiscard]] bool is_snapshot_due() const { return !waiting_ && KafkaClock::now() >= next_snapshot_; }
    // Passes the snapshot on once every row that was made before it is delivered. False while it waits.
    bool pass_snapshot_to(GroupMember& member);
    // For a caller that has put the input log on the disk itself.
    void note_logged() { *is_logged_ = true; }

    void take(const RowBuilder& builder, const Batch& rows) override;
    // That of the message at the broker, which is the same for every owner.
    [[nodiscard]] Time arrival() const override;

    const std::unique_ptr<PartitionReader> reader;
    const std::shared_ptr<Part> part;
    MessageDecoder decoder;
    std::string misplacement;  // The last.

private:
    std::string topic_;
    const KafkaContext& context_;
    Placement& placement_;

    std::pair<int64_t, uint64_t> saved_;  // The offset and the part's changes at the last snapshot.
    KafkaClock::time_point next_snapshot_;
    std::optional<std::string> waiting_;
    std::vector<std::pair<std::weak_ptr<SpooledSink>, uint64_t>> owed_bytes_;
    std::shared_ptr<bool> is_logged_ = std::make_shared<bool>(true);
};

}  // namespace decant
