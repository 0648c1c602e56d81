// Turns one source's messages into readings, and knows those that the broker sends a second time.
#pragma once

#include "daemon/connectors/mqtt/client.h"
#include "daemon/connectors/mqtt/source.h"
#include "engine/formats/format.h"

namespace decant {

class MqttIntake {
public:
    struct Counts {
        uint64_t messages = 0;
        uint64_t bytes = 0;
        uint64_t repeats = 0;
    };

    // Both must outlive it.
    MqttIntake(const MqttSourceSpec& config, SourceHost& host)
        : topic_(config.topic),
          stream_(config.decode.stream),
          host_(host),
          decoder_(make_decoder(config.decode, host.dataflow)) {}

    // `name` is the same after a restart. Gives the filter that this name last subscribed to, which a kept session may
    // still have, and records the present one.
    std::string start(const std::string& name);
    // In a session that goes on, the broker starts with what it has no acknowledgement for. If that session had the
    // same subscription, it has also had every retained message.
    void start_session(bool goes_on, bool has_had_retained) {
        may_repeat_ = goes_on;
        repeated_ids_.clear();
        has_had_retained_ = has_had_retained;
    }
    void take(const std::vector<MqttMessage>& messages);
    [[nodiscard]] const Counts& counts() const { return counts_; }

private:
    [[nodiscard]] std::string offset_of(const std::string& key, const SourceOffsets& changes) const;
    bool is_sent_again(int id, std::string_view checksum, SourceOffsets& changes);
    bool is_repeat(const MqttMessage& message, SourceOffsets& changes);

    std::string topic_;
    std::string stream_;
    std::string name_;
    SourceHost& host_;
    std::unique_ptr<Decoder> decoder_;
    bool may_repeat_ = false;
    std::set<int> repeated_ids_;
    bool has_had_retained_ = false;
    Counts counts_;
};

}  // namespace decant
