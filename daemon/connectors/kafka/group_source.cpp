// A source in a consumer group. Each partition that it is given runs as a part of the stream.
#include <spdlog/spdlog.h>

#include "daemon/compat/v1.h"
#include "daemon/connectors/kafka/owned_partition.h"

namespace decant {
namespace {

// How long a handover waits for the sinks to deliver. After that the next owner goes back to the snapshot before.
constexpr std::chrono::seconds handover_patience{3};

class GroupSource final : public KafkaSource {
public:
    using KafkaSource::KafkaSource;

    void start() override {
        member_ = std::make_unique<GroupMember>(config());
        host().control.sharing.check_keys_with(config().decode.stream, std::bind_front(&Placement::fits, &placement_));
    }

    void stop() override {
        host().control.sharing.check_keys_with(config().decode.stream, nullptr);
        start_handover();
        if (!owned_.empty() && make_durable())
            for (const auto& [number, partition] : owned_) partition->mark_logged();
        while (!is_handed_over()) std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }

    [[nodiscard]] Json report() const override {
        Json row = KafkaSource::report();
        int64_t unsaved = 0;
        for (const auto& [number, partition] : owned_)
            unsaved += std::max<int64_t>(0, partition->reader.offset() - std::max<int64_t>(0, stored_.at(number)));
        row["commits_as"] = config().group;
        row["unsaved"] = unsaved;
        return row;
    }

private:
    void poll_client() override {
        GroupMember::Update update = member_->take_update();
        member_fault_ = update.fault;
        for (const auto& [number, offset] : update.stored) stored_[number] = offset;
        if (update.is_revoked) {
            if (!handover_by_) start_handover();
            if (is_handed_over()) give_up_partitions();
            return;
        }
        arrivals_.merge(update.arrivals);
        // Until there is a stream, a snapshot's definitions would all be taken for dropped.
        if (has_stream())
            for (const auto& [number, snapshot] : std::exchange(arrivals_, {})) adopt(number, snapshot);
        for (const auto& [number, partition] : owned_) {
            partition->part->tick(!has_caught_up(partition->reader));
            if (partition->is_snapshot_due()) partition->take_snapshot();
            partition->pass_snapshot_to(*member_);
            if (!partition->misplacement.empty()) {
                misplacement_ = std::exchange(partition->misplacement, {});
                misplaced_at_ = KafkaClock::now();
            }
        }
    }

    void adopt(int32_t number, const std::string& snapshot) {
        SavedPartition saved;
        const Status read = snapshot.empty() ? Ok{} : restore_stored(snapshot, SavedPartition::id, saved);
        auto part =
            read ? host().control.sharing.make_part(config().decode.stream, snapshot.empty() ? nullptr : &saved.part)
                 : read.error();
        // To go on without the snapshot would delete it.
        if (!part) {
            refusal_ = fmt::format("partition {} is not read, since its snapshot in {} cannot be used: {}", number,
                                   config().state_topic(), part.error().message);
            return;
        }
        owned_[number] = std::make_unique<OwnedPartition>(open(number, {saved.offset, saved.trail}), std::move(*part),
                                                          config(), host(), placement_);
        stored_[number] = saved.offset;
        member_->resume_at(number, saved.offset);
        spdlog::info("took partition {} of {} at {}", number, config().topic,
                     saved.offset < 0 ? "its start" : fmt::format("offset {}", saved.offset));
    }

    void start_handover() {
        handover_by_ = KafkaClock::now() + handover_patience;
        for (const auto& [number, partition] : owned_) partition->take_snapshot();
    }

    bool is_handed_over() {
        bool all_have_gone = true;
        for (const auto& [number, partition] : owned_)
            all_have_gone = partition->pass_snapshot_to(*member_) && all_have_gone;
        return all_have_gone || KafkaClock::now() >= handover_by_;
    }

    void give_up_partitions() {
        if (!owned_.empty()) spdlog::info("gave up {} partitions of {}", owned_.size(), config().topic);
        owned_.clear();
        close_readers();
        arrivals_.clear();
        refusal_.clear();
        placement_.forget();
        handover_by_.reset();
        member_->release();
    }

    bool read_some() override {
        constexpr size_t most_messages = 64;
        if (handover_by_ || !has_stream()) return false;
        bool has_read = false;
        for (const auto& [number, partition] : owned_) {
            size_t taken = 0;
            partition->dataflow().publish_events();
            for (; taken < most_messages && partition->reader.peek() != nullptr && has_room(); ++taken)
                use(partition->reader, partition->decoder);
            partition->dataflow().publish_events();
            has_read = has_read || taken > 0;
        }
        return has_read;
    }

    [[nodiscard]] std::string own_fault() const override {
        if (!refusal_.empty()) return refusal_;
        const bool is_recent = KafkaClock::now() - misplaced_at_ < std::chrono::minutes(1);
        return member_fault_.empty() && is_recent ? misplacement_ : member_fault_;
    }

    std::unique_ptr<GroupMember> member_;
    Placement placement_;
    std::map<int32_t, std::string> arrivals_;
    std::map<int32_t, std::unique_ptr<OwnedPartition>> owned_;
    Offsets stored_;
    std::optional<KafkaClock::time_point> handover_by_;
    std::string member_fault_;
    std::string refusal_;
    std::string misplacement_;
    KafkaClock::time_point misplaced_at_;
};

}  // namespace

std::shared_ptr<Source> make_group_source(const KafkaSourceSpec& config, SourceHost& host) {
    return std::make_shared<GroupSource>(config, host);
}

}  // namespace decant
