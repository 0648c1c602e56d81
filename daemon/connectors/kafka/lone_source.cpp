// A source with no group. It merges all partitions into the daemon's own dataflow, and logs its offsets in step with
// the readings.
#include <charconv>
#include <fmt/format.h>

#include "daemon/connectors/kafka/offset_committer.h"
#include "daemon/connectors/kafka/source.h"
#include "daemon/runtime/backlogs.h"

namespace decant {
namespace {

constexpr FrameId trail_id{"trail"};

// The offset in digits, and then a space and the trail.
std::string text_of(ReadPosition position) {
    return std::to_string(position.offset) + ' ' + snapshot_of(trail_id, position.trail);
}

ReadPosition position_in(std::string_view text) {
    ReadPosition position;
    const char* end = std::from_chars(text.begin(), text.end(), position.offset).ptr;
    if (end != text.end() && !restore_from(std::string_view(end + 1, text.end()), trail_id, position.trail))
        position.trail = {};
    return position;
}

// A message that has waited in its topic gives its own time to the readings that have none.
class DatedByMessage final : public DataflowProxy {
public:
    using DataflowProxy::DataflowProxy;

    [[nodiscard]] Time arrival() const override {
        const Time now = dataflow().arrival();
        return sent != min_time && now - sent > least_wait ? sent : now;
    }

    Time sent = min_time;
};

class LoneSource final : public KafkaSource {
public:
    LoneSource(const KafkaSourceSpec& config, SourceHost& host)
        : KafkaSource(config, host), target_(dataflow()), decoder_(config.decode, target_) {}

    // A broker that is away may be holding messages, but all streams wait for this, so not without end.
    [[nodiscard]] bool has_backlog() const override {
        if (!view().is_fresh()) return KafkaClock::now() - view().heard_at < longest_wait;
        return has_stream() && std::ranges::any_of(lanes_, [&](const Lane& lane) {
                   return lane.reader->peek() != nullptr || is_waited_for(*lane.reader);
               });
    }

    void stop() override {
        if (committer_ && view().is_fresh() && (*durable_ == logged_ || make_durable())) committer_->commit(logged_);
    }

    [[nodiscard]] Json report() const override {
        Json row = KafkaSource::report();
        row["commits_as"] = group_id();
        return row;
    }

private:
    static constexpr std::chrono::seconds longest_wait{60};

    struct Lane {
        PartitionReader* reader;
        std::optional<TimeProbe::Finding> head{};
    };

    [[nodiscard]] std::string offset_key(int32_t partition) const {
        return fmt::format("kafka {} {} {} {:08x}", config().topic, partition, lower(config().decode.stream),
                           crc_of(config().decode.selection.where_text()));
    }

    // Two sources, or two daemons, that read one topic must not overwrite each other's offsets.
    [[nodiscard]] std::string group_id() const {
        const std::string where = config().decode.selection.where_text();
        std::string id = "decant";
        for (const std::string& part : {lower(config().decode.stream),
                                        where.empty() ? "" : fmt::format("{:08x}", crc_of(where)), host().state_id})
            if (!part.empty()) id += '.' + part;
        return id;
    }

    void poll_client() override {
        // Without its stream, a message's own time cannot be read.
        for (auto partition = static_cast<int32_t>(lanes_.size()); has_stream() && partition < view().partitions;
             ++partition) {
            lanes_.push_back({&open(partition, position_in(host().offset(offset_key(partition))))});
            logged_[partition] = lanes_.back().reader->offset();
        }
        log_positions();
        if (view().is_fresh()) commit_durable();
    }

    void log_positions() {
        SourceOffsets positions;
        for (const Lane& lane : lanes_) {
            PartitionReader& reader = *lane.reader;
            if (std::exchange(logged_[reader.partition()], reader.offset()) != reader.offset())
                positions[offset_key(reader.partition())] = text_of(reader.position());
        }
        dataflow().commit_offsets(positions);
    }

    void commit_durable() {
        if (!committer_) {
            // It never joins the group. The session only bounds how long a commit waits for the brokers.
            auto client = KafkaClient::make(
                RD_KAFKA_CONSUMER, config().brokers, config().topic,
                {{"group.id", group_id()}, {"enable.auto.commit", "false"}, {"session.timeout.ms", "2000"}}, {});
            if (!client) return;
            commit_client_ = std::move(*client);
            committer_ = std::make_unique<OffsetCommitter>(*commit_client_);
        }
        rd_kafka_poll(commit_client_->handle(), 0);
        committer_->offer(*durable_);
        // The callback shares `durable_` while it waits.
        if (*durable_ == logged_ || durable_.use_count() > 1 || KafkaClock::now() < next_sync_) return;
        next_sync_ = KafkaClock::now() + std::chrono::seconds(1);
        host().when_durable([durable = durable_, logged = logged_] { *durable = logged; });
    }

    bool read_some() override {
        constexpr size_t most_messages = 256;
        if (!has_stream() || !has_room() || next_lane() == nullptr) return false;
        dataflow().transaction([&] {
            for (size_t taken = 0; taken < most_messages && has_room(); ++taken) {
                Lane* lane = next_lane();
                if (lane == nullptr) break;
                target_.sent = time_of(*lane->reader->peek());
                use(*lane->reader, decoder_);
                lane->head.reset();
            }
            log_positions();
        });
        dataflow().publish_events();
        return true;
    }

    const TimeProbe::Finding& head_of(Lane& lane) {
        if (!lane.head) lane.head = probe().look_at(*lane.reader->peek());
        return *lane.head;
    }

    // For a reader with no message at hand. One that is out of reach is waited for long enough to cover a change of
    // leader, and less long if it is known to have no leader and nothing unread.
    [[nodiscard]] bool is_waited_for(PartitionReader& reader) const {
        constexpr std::chrono::seconds short_wait{10};
        if (reader.partition() >= view().partitions) return false;
        const auto found = view().outages.find(reader.partition());
        if (found == view().outages.end()) return !has_caught_up(reader);
        const EndOffsetPoller::Outage& outage = found->second;
        const bool is_empty = outage.is_leaderless && reader.lag(outage.last_end) == 0;
        return KafkaClock::now() - outage.since < (is_empty ? short_wait : longest_wait);
    }

    // The order of sending counts first, so that a sensor with a wrong clock cannot hold its partition back for long.
    bool precedes(Lane& one, Lane& other) {
        constexpr int64_t at_once_ms = 1'000;
        const int64_t sent = rd_kafka_message_timestamp(one.reader->peek(), nullptr);
        const int64_t other_sent = rd_kafka_message_timestamp(other.reader->peek(), nullptr);
        if (sent > 0 && other_sent > 0 && std::abs(sent - other_sent) > at_once_ms) return sent < other_sent;
        return head_of(one).time < head_of(other).time;
    }

    // Null while a partition may still bring an earlier message, which would then be late.
    Lane* next_lane() {
        Lane* first = nullptr;
        for (Lane& lane : lanes_) {
            if (lane.reader->peek() != nullptr)
                first = first == nullptr || precedes(lane, *first) ? &lane : first;
            else if (is_waited_for(*lane.reader))
                return nullptr;
        }
        if (first == nullptr || lanes_.size() == 1) return first;
        // History is sent so fast that one partition can be hours ahead of the next for a moment.
        const auto end = view().earlier_ends.find(first->reader->partition());
        const bool has_settled = end != view().earlier_ends.end() && first->reader->offset() < end->second;
        const bool is_out_of_reach = !view().ends.contains(first->reader->partition());
        return has_settled || is_out_of_reach || !head_of(*first).is_replay ? first : nullptr;
    }

    DatedByMessage target_;
    MessageDecoder decoder_;
    std::vector<Lane> lanes_;
    Offsets logged_;  // As the dataflow has them.
    std::shared_ptr<Offsets> durable_ = std::make_shared<Offsets>();
    KafkaClock::time_point next_sync_;
    std::unique_ptr<KafkaClient> commit_client_;
    std::unique_ptr<OffsetCommitter> committer_;
};

}  // namespace

std::shared_ptr<Source> make_lone_source(const KafkaSourceSpec& config, SourceHost& host) {
    return std::make_shared<LoneSource>(config, host);
}

}  // namespace decant
