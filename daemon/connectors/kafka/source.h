// What the two kinds of Kafka source have in common. All of it runs on the daemon's thread.
#pragma once

#include <atomic>

#include "daemon/connectors/kafka/end_offset_poller.h"
#include "daemon/connectors/kafka/message_decoder.h"
#include "daemon/connectors/kafka/partition_reader.h"
#include "daemon/connectors/kafka/settings.h"

namespace decant {

class KafkaSource : public Source, public std::enable_shared_from_this<KafkaSource> {
public:
    KafkaSource(KafkaSourceSpec config, SourceHost& host)
        : config_(std::move(config)), host_(host), probe_(config_.decode, host.dataflow) {}

    void tick() override;
    void catch_up() override { read(std::chrono::seconds(1)); }
    [[nodiscard]] Json report() const override;

protected:
    // Is called at each tick, once there is a client.
    virtual void poll_client() = 0;
    // Uses a few hundred messages at most. False if there was none.
    virtual bool read_some() = 0;
    [[nodiscard]] virtual std::string own_fault() const { return {}; }

    // The reader lasts until `close_readers`.
    PartitionReader& open(int32_t partition, ReadPosition position);
    void close_readers() { readers_.clear(); }
    // Uses the reader's next message, which is there.
    void use(PartitionReader& reader, MessageDecoder& decoder);
    // For `stop`, when the daemon's thread cannot wait to be told. False if the state folder takes no writes.
    [[nodiscard]] bool make_durable() const {
        return host_.state_id.empty() || static_cast<bool>(host_.control.host.checkpoint());
    }
    // Messages wait at the broker, rather than be lost for want of room in a spool or in the state folder.
    [[nodiscard]] bool has_room() const;
    [[nodiscard]] bool has_stream() const {
        return config_.decode.stream.empty() || dataflow().builder(config_.decode.stream) != nullptr;
    }
    // Is it known that the broker has no more?
    [[nodiscard]] bool has_caught_up(PartitionReader& reader) const;

    [[nodiscard]] const KafkaSourceSpec& config() const { return config_; }
    [[nodiscard]] SourceHost& host() const { return host_; }
    [[nodiscard]] Dataflow& dataflow() const { return host_.dataflow; }
    [[nodiscard]] const EndOffsetPoller::View& view() const { return view_; }
    [[nodiscard]] TimeProbe& probe() { return probe_; }

private:
    Status connect();
    // If there is more after so long, it goes on once the daemon has seen to its other work.
    void read(KafkaClock::duration longest);
    void find_sinks();
    [[nodiscard]] std::string present_fault() const;

    KafkaSourceSpec config_;
    SourceHost& host_;
    TimeProbe probe_;
    std::unique_ptr<KafkaClient> client_;
    std::unique_ptr<EndOffsetPoller> poller_;
    EndOffsetPoller::View view_;
    KafkaClock::time_point next_try_;
    std::function<void()> wake_;  // Has the daemon's thread read soon. Any thread may call it.
    std::atomic<bool> is_read_due_ = false;
    std::map<int32_t, std::unique_ptr<PartitionReader>> readers_;
    std::vector<std::weak_ptr<SpooledSink>> sinks_;
    std::string fault_;
    uint64_t messages_ = 0;
    uint64_t bytes_ = 0;
    uint64_t skipped_ = 0;
};

std::shared_ptr<Source> make_lone_source(const KafkaSourceSpec& config, SourceHost& host);
std::shared_ptr<Source> make_group_source(const KafkaSourceSpec& config, SourceHost& host);

}  // namespace decant
