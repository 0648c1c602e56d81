// A partition that the group has given to this daemon: its part of the stream, and the snapshot on its way out.
#pragma once

#include "daemon/connectors/kafka/member.h"
#include "daemon/connectors/kafka/placement.h"
#include "daemon/connectors/kafka/source.h"

namespace decant {

struct SavedPartition {
    static constexpr FrameId id{"partition"};

    int64_t offset = ReadPosition::from_start;  // The first message that the part has not seen.
    SavedPart part{};
    Trail trail{};

    void persist(Archive& archive) { archive(1, offset, 2, part, 3, trail); }
};

class OwnedPartition final : public DataflowProxy {
public:
    // The host and the placement must outlive it.
    OwnedPartition(PartitionReader& messages, std::shared_ptr<Part> share, const KafkaSourceSpec& config,
                   SourceHost& host, Placement& placement)
        : DataflowProxy(share->dataflow()),
          reader(messages),
          part(std::move(share)),
          decoder(config.decode, *this),
          topic_(config.topic),
          host_(host),
          placement_(placement),
          saved_(reader.offset(), reader.position().trail.rewound, 0) {}

    // Does nothing if nothing has changed since the last snapshot. The new one replaces one that still waits.
    void take_snapshot() {
        using namespace std::chrono_literals;
        const ReadPosition& position = reader.position();
        const std::tuple now(position.offset, position.trail.rewound, part->changes());
        if (std::exchange(saved_, now) == now) return;
        dataflow().publish_events();
        waiting_ = {position.offset, position.trail.rewound,
                    snapshot_of(SavedPartition::id, SavedPartition{position.offset, part->save(), position.trail})};
        // A large snapshot is taken less often, to spare the brokers.
        next_snapshot_ = KafkaClock::now() + std::max<KafkaClock::duration>(2s, 2us * waiting_->bytes.size());
        for (const std::string& name : part->take_written_sinks())
            if (const auto sink = host_.sinks.all().find(name); sink != host_.sinks.all().end())
                owed_bytes_.emplace_back(sink->second, sink->second->bytes_taken());
        is_logged_ = std::make_shared<bool>(false);
        host_.when_durable([is_logged = is_logged_] { *is_logged = true; });
    }

    [[nodiscard]] bool is_snapshot_due() const { return !waiting_ && KafkaClock::now() >= next_snapshot_; }

    // Passes the snapshot on once every row that was made before it is delivered. False while it waits.
    bool pass_snapshot_to(GroupMember& member) {
        if (!waiting_) return true;
        std::erase_if(owed_bytes_, [](const auto& owed) {
            const auto sink = owed.first.lock();
            return !sink || sink->counts().bytes >= owed.second;
        });
        if (!owed_bytes_.empty() || !*is_logged_) return false;
        member.store(reader.partition(), std::move(*waiting_));
        waiting_.reset();
        return true;
    }

    // For a caller that has put the input log on the disk itself.
    void mark_logged() { *is_logged_ = true; }

    void take(const RowBuilder& builder, const Batch& rows) override {
        const rd_kafka_message_t& message = *reader.peek();
        placement_.follow(builder.spec(), part->keys());
        std::vector<uint32_t> in_place;
        for (uint32_t row = 0; row < rows.size(); ++row) {
            const Status placed =
                placement_.admit(rows.keys->key(rows.sensors[row]), message.partition, key_of(message));
            if (placed) {
                in_place.push_back(row);
                continue;
            }
            misplacement = fmt::format("{}, partition {}, offset {}: {}", topic_, message.partition, message.offset,
                                       placed.error().message);
            dataflow()
                .streams()
                .at(builder.spec()->name)
                ->reject_counts.reject(
                    Reason::malformed, [&] { return misplacement; }, builder.spec()->schema, rows, row);
        }
        if (in_place.size() == rows.size()) return dataflow().take(builder, rows);
        Batch rest = rows.blank();
        rest.append(rows, in_place);
        if (!rest.empty()) dataflow().take(builder, rest);
    }

    // In a group the topic is the history, and every message in it counts.
    Delivery new_delivery() override { return delivery::unchecked; }

    // The time of the message at the broker, which is the same for every owner.
    [[nodiscard]] Time arrival() const override {
        const rd_kafka_message_t* message = reader.peek();
        return message != nullptr ? time_of(*message) : min_time;
    }

    PartitionReader& reader;
    const std::shared_ptr<Part> part;
    MessageDecoder decoder;
    std::string misplacement;  // Why the last misplaced reading was rejected.

private:
    std::string topic_;
    SourceHost& host_;
    Placement& placement_;

    // At the last snapshot: the offset, how far that had gone back, and the part's changes.
    std::tuple<int64_t, int64_t, uint64_t> saved_;
    KafkaClock::time_point next_snapshot_;
    std::optional<GroupMember::Snapshot> waiting_;  // The snapshot that has not been passed on yet.
    // The count of bytes that each sink must have delivered before that snapshot may go.
    std::vector<std::pair<std::weak_ptr<SpooledSink>, uint64_t>> owed_bytes_;
    std::shared_ptr<bool> is_logged_ = std::make_shared<bool>(true);
};

}  // namespace decant
