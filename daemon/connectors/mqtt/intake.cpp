#include "daemon/connectors/mqtt/intake.h"

#include <fmt/format.h>

#include "engine/formats/topics.h"

namespace decant {

std::string MqttIntake::offset_of(const std::string& key, const SourceOffsets& changes) const {
    return changes.contains(key) ? changes.at(key) : host_.offset(key);
}

std::string MqttIntake::start(const std::string& name) {
    name_ = name;
    const std::string key = "filter " + name_;
    std::string before = host_.offset(key);
    host_.dataflow.commit_offsets({{key, subscription_of(topic_)}});
    return before;
}

// Ids have 16 bits, and come round again. A checksum is stored for each of the last half of them, in blocks.
bool MqttIntake::is_sent_again(int id, std::string_view checksum, SourceOffsets& changes) {
    constexpr size_t block_ids = 32;
    constexpr size_t blocks = 65'536 / block_ids;
    const size_t number = static_cast<size_t>(id) / block_ids;
    const size_t place = static_cast<size_t>(id) % block_ids * checksum.size();
    const std::string key = fmt::format("id {} {}", name_, number);
    std::string block = offset_of(key, changes);
    block.resize(block_ids * checksum.size());
    may_repeat_ =
        may_repeat_ && block.compare(place, checksum.size(), checksum) == 0 && repeated_ids_.insert(id).second;
    if (may_repeat_) return true;
    repeated_ids_.clear();
    changes[key] = block.replace(place, checksum.size(), checksum);
    changes[fmt::format("id {} {}", name_, (number + (blocks / 2)) % blocks)].clear();
    return false;
}

bool MqttIntake::is_repeat(const MqttMessage& message, SourceOffsets& changes) {
    const std::string content = fmt::format("{:08x}", crc_of(message.topic + '\0' + message.payload));
    if (message.id > 0 && is_sent_again(message.id, content, changes)) return true;
    const std::string topic = "topic " + name_ + ' ' + message.topic.substr(0, limits::key_bytes);
    if (message.is_retained && (has_had_retained_ || offset_of(topic, changes) == content)) return true;
    changes[topic] = content;
    return false;
}

void MqttIntake::take(const std::vector<MqttMessage>& messages) {
    const RowBuilder* builder = host_.dataflow.builder(stream_);
    const bool needs_arrival = builder != nullptr && builder->spec()->timing.stamped_on_arrival;
    SourceOffsets changes;
    for (const MqttMessage& message : messages) {
        ++counts_.messages;
        counts_.bytes += message.payload.size();
        const std::string_view raw = std::string_view(message.payload).substr(0, limits::reject_text_bytes);
        std::optional<Labels> labels = labels_of(topic_, message.topic);
        if (is_repeat(message, changes)) {
            ++counts_.repeats;
        } else if (!labels) {
            host_.dataflow.reject_line(stream_,
                                       {Reason::malformed, message.topic + ": the topic does not fit " + topic_}, raw);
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

}  // namespace decant
