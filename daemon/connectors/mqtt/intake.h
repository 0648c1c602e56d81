// Turns one source's messages into readings, and knows those that the broker sends a second time.
#pragma once

#include <fmt/format.h>

#include "daemon/connectors/mqtt/client.h"
#include "daemon/connectors/mqtt/source.h"
#include "engine/formats/format.h"
#include "engine/formats/topics.h"

namespace decant {

class MqttIntake {
public:
    struct Counts {
        uint64_t messages = 0;
        uint64_t bytes = 0;
        uint64_t repeats = 0;
    };

    // The config and the host must outlive the intake.
    MqttIntake(const MqttSourceSpec& config, SourceHost& host)
        : topic_(config.topic),
          stream_(config.decode.stream),
          needs_time_(!format_spec(config.decode.format).has_timestamp && config.decode.format != Format::senml),
          host_(host),
          decoder_(make_decoder(config.decode, host.dataflow)) {}

    // `name` is the same after a restart. Gives the filter that this name last subscribed to, which a kept session may
    // still have, and records the present one.
    std::string start(const std::string& name) {
        name_ = name;
        const std::string key = "filter " + name_;
        std::string before = host_.offset(key);
        host_.dataflow.commit_offsets({{key, subscription_of(topic_)}});
        return before;
    }

    // In a session that goes on, the broker starts with what it has no acknowledgement for. If that session had the
    // same subscription, it has also had every retained message.
    void start_session(bool goes_on, bool has_had_retained) {
        may_repeat_ = goes_on;
        repeated_ids_.clear();
        has_had_retained_ = has_had_retained;
        if (!goes_on) forget_ids();
    }

    void take(const std::vector<MqttMessage>& messages) {
        const RowBuilder* builder = host_.dataflow.builder(stream_);
        const bool needs_arrival = builder != nullptr && builder->spec()->timing.stamped_on_arrival;
        const bool has_own_time = needs_time_ && builder != nullptr && !needs_arrival;
        SourceOffsets changes;
        for (const MqttMessage& message : messages) {
            ++counts_.messages;
            counts_.bytes += message.payload.size();
            const std::string_view raw = std::string_view(message.payload).substr(0, limits::reject_text_bytes);
            std::optional<Labels> labels = labels_of(topic_, message.topic);
            if (is_repeat(message, has_own_time, changes)) {
                ++counts_.repeats;
            } else if (!labels) {
                host_.dataflow.reject_line(
                    stream_, {Reason::malformed, message.topic + ": the topic does not fit " + topic_}, raw);
            } else if (message.is_retained && needs_arrival) {
                host_.dataflow.reject_line(
                    stream_, {Reason::bad_time, message.topic + ": a retained message is of unknown age"}, raw);
            } else {
                decoder_->label(message.topic, std::move(*labels));
                decoder_->feed(message.payload);
                decoder_->finish(Decoder::Ending::whole);
            }
        }
        host_.dataflow.commit_offsets(changes);
        host_.dataflow.publish_events();
    }

    [[nodiscard]] const Counts& counts() const { return counts_; }

private:
    static constexpr size_t block_ids = 32;
    static constexpr size_t blocks = 65'536 / block_ids;

    [[nodiscard]] std::string offset_of(const std::string& key, const SourceOffsets& changes) const {
        return changes.contains(key) ? changes.at(key) : host_.offset(key);
    }

    [[nodiscard]] std::string key_of_block(size_t number) const { return fmt::format("id {} {}", name_, number); }

    // A new session counts its ids from the start.
    void forget_ids() {
        SourceOffsets changes;
        for (size_t number = 0; number < blocks; ++number)
            if (const std::string key = key_of_block(number); !host_.offset(key).empty()) changes[key].clear();
        host_.dataflow.commit_offsets(changes);
    }

    // Ids have 16 bits, and come round again. A checksum is stored for each of the last half of them, in blocks.
    bool is_sent_again(int id, std::string_view checksum, SourceOffsets& changes) {
        const size_t number = static_cast<size_t>(id) / block_ids;
        const size_t place = static_cast<size_t>(id) % block_ids * checksum.size();
        const std::string key = key_of_block(number);
        std::string block = offset_of(key, changes);
        block.resize(block_ids * checksum.size());
        may_repeat_ =
            may_repeat_ && block.compare(place, checksum.size(), checksum) == 0 && repeated_ids_.insert(id).second;
        if (may_repeat_) return true;
        repeated_ids_.clear();
        changes[key] = block.replace(place, checksum.size(), checksum);
        changes[key_of_block((number + (blocks / 2)) % blocks)].clear();
        return false;
    }

    bool is_repeat(const MqttMessage& message, bool has_own_time, SourceOffsets& changes) {
        // A broker that has crashed uses its ids again: for old messages that it does not flag, and for new ones that
        // may look the same, such as the tips of a rain gauge. Only a time in the message tells these apart.
        if (message.id > 0 && !message.is_resent && !has_own_time) may_repeat_ = false;
        const std::string content = fmt::format("{:08x}", crc_of(message.topic + '\0' + message.payload));
        if (message.id > 0 && is_sent_again(message.id, content, changes)) return true;
        const std::string topic = "topic " + name_ + ' ' + message.topic.substr(0, limits::key_bytes);
        if (message.is_retained && (has_had_retained_ || offset_of(topic, changes) == content)) return true;
        changes[topic] = content;
        return false;
    }

    std::string topic_;
    std::string stream_;
    bool needs_time_;  // In its format a reading without a time is refused, if the stream has a TIME column.
    std::string name_;
    SourceHost& host_;
    std::unique_ptr<Decoder> decoder_;
    bool may_repeat_ = false;
    std::set<int> repeated_ids_;
    bool has_had_retained_ = false;
    Counts counts_;
};

}  // namespace decant
