// A source with no group. It merges all partitions into the daemon's own dataflow, and commits its offsets in step with
// the readings.
#include <charconv>
#include <fmt/format.h>

#include "daemon/connectors/kafka/source.h"

namespace decant {
namespace {

// Finds the time of a message's first reading, and changes nothing.
class TimeProbe final : public DataflowProxy {
public:
    struct Finding {
        Time time = min_time;
        bool is_replay = false;
    };

    TimeProbe(DecodeOptions options, Dataflow& dataflow)
        : DataflowProxy(dataflow), decoder_(uncounted(std::move(options)), *this) {}

    Finding look_at(const rd_kafka_message_t& message) {
        std::erase_if(builders_, [&](const auto& own) {
            const RowBuilder* real = dataflow().builder(own.first);
            return real == nullptr || real->spec() != own.second.spec();
        });
        for (auto& [name, own] : builders_) own.shrink_to(dataflow().streams().at(name)->gate.sensors());
        decoder_.decode(message, {});
        return std::exchange(found_, {});
    }

    RowBuilder* builder(std::string_view stream) override {
        const RowBuilder* real = dataflow().builder(stream);
        return real == nullptr ? nullptr : &builders_.try_emplace(real->spec()->name, real->spec()).first->second;
    }
    void take(const RowBuilder& builder, const Batch& rows) override {
        if (found_.time == min_time) found_ = {rows.times.front(), builder.spec()->timing.replay};
    }
    void reject_line(std::string_view /*stream*/, const Problem& /*problem*/, std::string_view /*raw*/) override {}
    void pass_on(const std::string& /*sink*/, const Unmatched& /*messages*/) override {}

private:
    static DecodeOptions uncounted(DecodeOptions options) {
        options.selection.filtered_out = nullptr;
        return options;
    }

    ByName<RowBuilder> builders_;
    Finding found_;
    MessageDecoder decoder_;
};

class LoneSource final : public KafkaSource {
public:
    LoneSource(const KafkaSourceSpec& config, SourceHost& host)
        : KafkaSource(config, host), decoder_(config.decode, dataflow()), probe_(config.decode, dataflow()) {}

    // A broker that is away may be holding messages, but all streams wait for this, so not without end.
    [[nodiscard]] bool has_backlog() const override {
        if (!view().is_fresh()) return KafkaClock::now() - view().heard_at < std::chrono::minutes(1);
        return has_stream() &&
               !std::ranges::all_of(lanes_, [&](const Lane& lane) { return has_caught_up(*lane.reader); });
    }

private:
    struct Lane {
        PartitionReader* reader;
        std::optional<TimeProbe::Finding> head{};
    };

    [[nodiscard]] std::string offset_key(int32_t partition) const {
        return fmt::format("kafka {} {} {} {:08x}", config().topic, partition, lower(config().decode.stream),
                           crc_of(config().decode.selection.where_text()));
    }

    void poll_client() override {
        for (auto partition = static_cast<int32_t>(lanes_.size()); view().ends.contains(partition); ++partition) {
            int64_t offset = PartitionReader::from_start;
            const std::string stored = host().offset(offset_key(partition));
            std::from_chars(stored.data(), stored.data() + stored.size(), offset);
            lanes_.push_back({&open(partition, offset)});
        }
    }

    bool read_some() override {
        constexpr size_t most_messages = 256;
        if (!has_stream() || !has_room() || next_lane() == nullptr) return false;
        dataflow().transaction([&] {
            std::set<const PartitionReader*> moved;
            for (size_t taken = 0; taken < most_messages && has_room(); ++taken) {
                Lane* lane = next_lane();
                if (lane == nullptr) break;
                use(*lane->reader, decoder_);
                lane->head.reset();
                moved.insert(lane->reader);
            }
            SourceOffsets offsets;
            for (const auto* reader : moved)
                offsets[offset_key(reader->partition())] = std::to_string(reader->offset());
            dataflow().commit_offsets(offsets);
        });
        dataflow().publish_events();
        return true;
    }

    const TimeProbe::Finding& head_of(Lane& lane) {
        if (!lane.head) lane.head = probe_.look_at(*lane.reader->peek());
        return *lane.head;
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
            else if (!has_caught_up(*lane.reader))
                return nullptr;
        }
        if (first == nullptr || lanes_.size() == 1) return first;
        // History is sent so fast that one partition can be hours ahead of the next for a moment.
        const auto end = view().earlier_ends.find(first->reader->partition());
        const bool has_settled = end != view().earlier_ends.end() && first->reader->offset() < end->second;
        return has_settled || !head_of(*first).is_replay ? first : nullptr;
    }

    MessageDecoder decoder_;
    TimeProbe probe_;
    std::vector<Lane> lanes_;
};

}  // namespace

std::shared_ptr<Source> make_lone_source(const KafkaSourceSpec& config, SourceHost& host) {
    return std::make_shared<LoneSource>(config, host);
}

}  // namespace decant
