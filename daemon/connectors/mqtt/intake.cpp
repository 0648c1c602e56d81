#include "daemon/connectors/mqtt/intake.h"

#include <fmt/format.h>

#include "engine/formats/topics.h"

namespace decant {

std::string MqttIntake::noted(const std::string& subject, const SourceOffsets& changes) const {
    if (changes.contains(subject)) return changes.at(subject);
    return dataflow_.offsets().contains(subject) ? dataflow_.offsets().at(subject) : "";
}

std::string MqttIntake::replace_filter() {
    const std::string subject = "filter " + name_;
    std::string before = noted(subject, {});
    dataflow_.commit_offsets({{subject, subscription_of(topic_)}});
    return before;
}

// Ids have 16 bits, and come round again. A checksum is noted for each of the last half of them, in blocks.
bool MqttIntake::is_sent_again(int id, std::string_view checksum, SourceOffsets& changes) {
    constexpr size_t block_ids = 32;
    constexpr size_t blocks = 65'536 / block_ids;
    const size_t number = static_cast<size_t>(id) / block_ids;
    const size_t place = static_cast<size_t>(id) % block_ids * checksum.size();
    const std::string subject = fmt::format("id {} {}", name_, number);
    std::string block = noted(subject, changes);
    block.resize(block_ids * checksum.size());
    may_repeat_ =
        may_repeat_ && block.compare(place, checksum.size(), checksum) == 0 && repeated_ids_.insert(id).second;
    if (may_repeat_) return true;
    repeated_ids_.clear();
    changes[subject] = block.replace(place, checksum.size(), checksum);
    changes[fmt::format("id {} {}", name_, (number + (blocks / 2)) % blocks)].clear();
    return false;
}

bool MqttIntake::is_repeat(const MqttMessage& message, SourceOffsets& changes) {
    const std::string content = fmt::format("{:08x}", crc_of(message.topic + '\0' + message.payload));
    if (message.id > 0 && is_sent_again(message.id, content, changes)) return true;
    const std::string topic = "topic " + name_ + ' ' + message.topic.substr(0, limits::key_bytes);
    if (message.is_retained && (has_had_retained_ || noted(topic, changes) == content)) return true;
    changes[topic] = content;
    return false;
}

void MqttIntake::take(const std::vector<MqttMessage>& messages) {
    const RowBuilder* builder = dataflow_.builder(stream_);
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
            dataflow_.reject_line(stream_, {Reason::malformed, message.topic + ": the topic does not fit " + topic_},
                                  raw);
        } else if (message.is_retained && needs_arrival) {
            dataflow_.reject_line(stream_, {Reason::bad_time, message.topic + ": a retained message is of unknown age"},
                                  raw);
        } else {
            decoder_->label(message.topic, std::move(*labels));
            decoder_->feed(message.payload);
            decoder_->finish(Decoder::Ending::whole);
        }
    }
    dataflow_.commit_offsets(changes);
    dataflow_.publish_events();
}

}  // namespace decant
