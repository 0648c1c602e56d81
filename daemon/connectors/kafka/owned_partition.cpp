#include "daemon/connectors/kafka/owned_partition.h"

namespace decant {

OwnedPartition::OwnedPartition(PartitionReader& messages, std::shared_ptr<Part> share, const KafkaSourceSpec& config,
                               SourceHost& host, Placement& placement)
    : DataflowProxy(share->dataflow()),
      reader(messages),
      part(std::move(share)),
      decoder(config.decode, *this),
      topic_(config.topic),
      host_(host),
      placement_(placement),
      saved_(reader.offset(), 0) {}

void OwnedPartition::take(const RowBuilder& builder, const Batch& rows) {
    const rd_kafka_message_t& message = *reader.peek();
    placement_.follow(builder.spec(), part->keys());
    std::vector<uint32_t> in_place;
    for (uint32_t row = 0; row < rows.size(); ++row) {
        const Status placed = placement_.admit(rows.keys->key(rows.sensors[row]), message.partition, key_of(message));
        if (placed) {
            in_place.push_back(row);
            continue;
        }
        misplacement = fmt::format("{}, partition {}, offset {}: {}", topic_, message.partition, message.offset,
                                   placed.error().message);
        dataflow()
            .streams()
            .at(builder.spec()->name)
            ->reject_counts.reject(Reason::malformed, [&] { return misplacement; }, builder.spec()->schema, rows, row);
    }
    if (in_place.size() == rows.size()) return dataflow().take(builder, rows);
    Batch rest = rows.blank();
    rest.append(rows, in_place);
    if (!rest.empty()) dataflow().take(builder, rest);
}

void OwnedPartition::take_snapshot() {
    using namespace std::chrono_literals;
    const std::pair now(reader.offset(), part->changes());
    if (std::exchange(saved_, now) == now) return;
    dataflow().publish_events();
    waiting_ = snapshot_of(SavedPartition::id, SavedPartition{reader.offset(), part->save()});
    // A large snapshot is taken less often, to spare the brokers.
    next_snapshot_ = KafkaClock::now() + std::max<KafkaClock::duration>(2s, 2us * waiting_->size());
    for (const std::string& name : part->take_written_sinks())
        if (const auto sink = host_.sinks.all().find(name); sink != host_.sinks.all().end())
            owed_bytes_.emplace_back(sink->second, sink->second->bytes_taken());
    is_logged_ = std::make_shared<bool>(false);
    host_.when_durable([is_logged = is_logged_] { *is_logged = true; });
}

bool OwnedPartition::pass_snapshot_to(GroupMember& member) {
    if (!waiting_) return true;
    std::erase_if(owed_bytes_, [](const auto& owed) {
        const auto sink = owed.first.lock();
        return !sink || sink->counts().bytes >= owed.second;
    });
    if (!owed_bytes_.empty() || !*is_logged_) return false;
    member.store(reader.partition(), saved_.first, std::move(*waiting_));
    waiting_.reset();
    return true;
}

Time OwnedPartition::arrival() const {
    const rd_kafka_message_t* message = reader.peek();
    const int64_t sent = message != nullptr ? rd_kafka_message_timestamp(message, nullptr) : -1;
    return sent > 0 && sent < latest_time / millisecond ? sent * millisecond : min_time;
}

}  // namespace decant
