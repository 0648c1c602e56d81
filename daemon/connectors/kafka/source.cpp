#include "daemon/connectors/kafka/source.h"

#include <spdlog/spdlog.h>

#include "daemon/connectors/kafka/limits.h"
#include "engine/formats/format.h"

namespace decant {
namespace {

constexpr std::chrono::milliseconds reading_turn{10};

}  // namespace

Result<std::shared_ptr<Source>> KafkaSourceSpec::open(SourceHost& host) const {
    return group.empty() ? make_lone_source(*this, host) : make_group_source(*this, host);
}

bool KafkaSourceSpec::is_like(const SourceSpec& running) const {
    const auto* other = dynamic_cast<const KafkaSourceSpec*>(&running);
    return other != nullptr && reads_alike(decode, other->decode) &&
           std::tie(brokers, topic, group, session) ==
               std::tie(other->brokers, other->topic, other->group, other->session);
}

Status KafkaSource::connect() {
    DECANT_LET(client, KafkaClient::make_reader(config_.brokers, config_.topic));
    client_ = std::move(client);
    poller_ = std::make_unique<EndOffsetPoller>(*client_);
    wake_ = [this, self = weak_from_this()] {
        if (is_read_due_.exchange(true)) return;
        host_.network.post([self] {
            const auto source = self.lock();
            if (!source) return;
            source->is_read_due_ = false;
            source->read(reading_turn);
        });
    };
    return Ok{};
}

void KafkaSource::tick() {
    if (!client_ && KafkaClock::now() >= next_try_) {
        next_try_ = KafkaClock::now() + std::chrono::seconds(1);
        if (const Status connected = connect(); !connected) view_.fault = connected.error().message;
    }
    if (client_) {
        view_ = poller_->view();
        for (const auto& [number, reader] : readers_)
            reader->set_reachable(view_.is_fresh() && view_.ends.contains(number));
        find_sinks();
        poll_client();
        read(reading_turn);
        for (const auto& [number, reader] : readers_) skipped_ += reader->take_skipped();
    }
    const std::string before = std::exchange(fault_, present_fault());
    if (before.empty() && !fault_.empty()) spdlog::error("{}, {}: {}", config_.brokers.text(), config_.topic, fault_);
    if (!before.empty() && fault_.empty())
        spdlog::info("{}, {}: all is well again", config_.brokers.text(), config_.topic);
}

std::string KafkaSource::present_fault() const {
    if (!view_.fault.empty()) return view_.fault;
    if (!host_.takes_readings())
        return host_.control.host.state_status() ? "it waits for the queries to free memory"
                                                 : "it waits for the state folder to take writes";
    for (const auto& [number, reader] : readers_) {
        if (const auto outage = view_.outages.find(number); outage != view_.outages.end())
            return fmt::format("partition {} has no leader{}", number,
                               outage->second.is_leaderless ? "" : " that answers");
        // With nothing to read, it would never learn that its trouble is over.
        const auto end = view_.ends.find(reader->partition());
        if (!reader->fault().empty() && end != view_.ends.end() && reader->lag(end->second) > 0) return reader->fault();
    }
    return has_stream() ? own_fault() : "it waits for the stream " + config_.decode.stream;
}

void KafkaSource::read(KafkaClock::duration longest) {
    for (const auto end = KafkaClock::now() + longest; client_ && read_some();)
        if (KafkaClock::now() >= end) return wake_();
}

void KafkaSource::find_sinks() {
    const Catalog& catalog = dataflow().catalog();
    const std::string& stream = config_.decode.stream;
    Names names{config_.decode.selection.unmatched};
    for (const auto& [name, query] : catalog.queries)
        if (!query->sinks.empty() && (stream.empty() || catalog.upstream_of(*query).contains(stream)))
            names.insert(query->sinks.begin(), query->sinks.end());
    sinks_.clear();
    for (const auto& [name, sink] : host_.sinks.all()) {
        if (!names.contains(name)) continue;
        sinks_.push_back(sink);
        sink->allow_bursts(kafka_limits::burst_bytes);
    }
}

bool KafkaSource::has_room() const {
    return host_.takes_readings() &&
           std::ranges::none_of(sinks_, [](const auto& sink) { return !sink.expired() && sink.lock()->is_crowded(); });
}

bool KafkaSource::has_caught_up(PartitionReader& reader) const {
    const auto end = view_.ends.find(reader.partition());
    return reader.peek() == nullptr && reader.knows_its_place() && view_.is_fresh() && end != view_.ends.end() &&
           reader.lag(end->second) == 0;
}

PartitionReader& KafkaSource::open(int32_t partition, ReadPosition position) {
    const PartitionReader::Hooks hooks{wake_, std::bind_front(&TimeProbe::own_time_of, &probe_)};
    return *(readers_[partition] = std::make_unique<PartitionReader>(*client_, partition, std::move(position), hooks));
}

void KafkaSource::use(PartitionReader& reader, MessageDecoder& decoder) {
    const rd_kafka_message_t& message = *reader.peek();
    ++messages_;
    bytes_ += message.len;
    decoder.decode(message,
                   fmt::format("{}, partition {}, offset {}", config_.topic, message.partition, message.offset));
    reader.pop();
}

Json KafkaSource::report() const {
    Json partitions = Json::array();
    int64_t lag = 0;
    for (const auto& [number, reader] : readers_) {
        partitions.push_back(reader->partition());
        if (view_.ends.contains(reader->partition())) lag += reader->lag(view_.ends.at(reader->partition()));
    }
    return {{"connect", config_.brokers.text()},
            {"topic", config_.topic},
            {"group", text_or_null(config_.group)},
            {"format", format_name(config_.decode.format)},
            {"stream", text_or_null(config_.decode.stream)},
            {"connections", view_.fault.empty() && !view_.ends.empty() ? 1 : 0},
            {"bytes", bytes_},
            {"messages", messages_},
            {"partitions", partitions},
            {"lag", lag},
            {"skipped", skipped_},
            {"passed_over", *config_.decode.selection.filtered_out},
            {"fault", text_or_null(fault_)}};
}

}  // namespace decant
