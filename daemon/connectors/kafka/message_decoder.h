// Turns Kafka's messages into readings, or only looks at their times.
#pragma once

#include "daemon/connectors/kafka/position.h"
#include "daemon/runtime/dataflow.h"

namespace decant {

// The time of the message at the broker. `min_time` if it has none.
inline Time time_of(const rd_kafka_message_t& message) {
    const int64_t sent = rd_kafka_message_timestamp(&message, nullptr);
    return sent > 0 && sent < latest_time / millisecond ? sent * millisecond : min_time;
}

// Decodes each message by itself, so that it does not matter where reading starts.
class MessageDecoder {
public:
    MessageDecoder(DecodeOptions options, DecodeTarget& target) : options_(std::move(options)), target_(target) {}
    void decode(const rd_kafka_message_t& message, std::string origin);

private:
    DecodeOptions options_;
    DecodeTarget& target_;
    std::unique_ptr<Decoder> decoder_;
};

// Finds the time of a message's first reading, and changes nothing.
class TimeProbe final : public DataflowProxy {
public:
    struct Finding {
        Time time = min_time;
        bool is_replay = false;
    };

    TimeProbe(DecodeOptions options, Dataflow& dataflow);

    Finding look_at(const rd_kafka_message_t& message);
    // `min_time` if the reading would get its time of arrival.
    Time own_time_of(const rd_kafka_message_t& message);

    RowBuilder* builder(std::string_view stream) override;
    void take(const RowBuilder& builder, const Batch& rows) override;
    void reject_line(std::string_view /*stream*/, const Problem& /*problem*/, std::string_view /*raw*/) override {}
    void pass_on(const std::string& /*sink*/, const Unmatched& /*messages*/) override {}
    [[nodiscard]] Time arrival() const override { return wants_own_time_ ? min_time : dataflow().arrival(); }

private:
    ByName<RowBuilder> builders_;
    Finding found_;
    bool wants_own_time_ = false;
    MessageDecoder decoder_;
};

}  // namespace decant
