// Turns one source's messages into readings, and knows those that the broker sends a second time.
#pragma once

#include <fmt/format.h>
#include <numeric>

#include "daemon/connectors/listening_mark.h"
#include "daemon/connectors/mqtt/client.h"
#include "daemon/connectors/mqtt/queue.h"
#include "daemon/connectors/mqtt/source.h"
#include "daemon/connectors/mqtt/sparkplug/host.h"
#include "engine/base/collect.h"
#include "engine/formats/format.h"
#include "engine/formats/topics.h"

namespace decant {

class MqttIntake final : private DataflowProxy {
public:
    using Clock = QueueWatch::Clock;

    struct Counts {
        uint64_t messages = 0;
        uint64_t bytes = 0;
        uint64_t repeats = 0;
    };

    // The config and the host must outlive the intake.
    MqttIntake(const MqttSourceSpec& config, SourceHost& host)
        : DataflowProxy(host.dataflow),
          config_(config),
          topic_(config.topic),
          stream_(config.decode.stream),
          needs_time_(!format_spec(config.decode.format).has_timestamp && config.decode.format != Format::senml),
          host_(host),
          filtered_out_(config.decode.selection.filtered_out),
          decoder_(make_decoder(config.decode, *this)) {}

    // `name` is the same after a restart. Gives the filter that this name last subscribed to, which a kept session may
    // still have, and records the present one.
    std::string start(const std::string& name) {
        name_ = name;
        mark_ = std::make_unique<ListeningMark>(dataflow(), "mqtt " + name_, stream_);
        if (config_.is_sparkplug) {
            DecodeTarget& target = *this;
            sparkplug_ =
                std::make_unique<sparkplug::Host>(sparkplug::Host::Options{name_, topic_, config_.asks_for_births},
                                                  config_.decode, target, host_.dataflow.offsets());
        }
        const std::string key = "filter " + name_;
        std::string before = host_.offset(key);
        host_.dataflow.commit_offsets({{key, subscription_of(topic_)}});
        return before;
    }

    // Up to when the daemon that ran before this one had every message.
    [[nodiscard]] Clock::time_point listened_until() const {
        const Time marked = mark_->time();
        return Clock::now() -
               std::chrono::nanoseconds(marked == min_time ? 0 : std::max<Duration>(arrival() - marked, 0));
    }

    // While the source is connected. All that was published before `until` has been taken.
    void note_listening(Clock::time_point until, bool is_last) {
        if (!mark_ || age_of(until) > least_wait) return;
        is_last ? mark_->keep_up(arrival() - age_of(until), 0) : mark_->keep_up(arrival() - age_of(until));
    }

    // In a session that goes on, the broker starts with what it has no acknowledgement for. If that session had the
    // same subscription, it has also had every retained message.
    void start_session(bool goes_on, bool has_had_retained) {
        ++sessions_;
        may_repeat_ = goes_on;
        repeated_ids_.clear();
        has_had_retained_ = has_had_retained;
        if (!goes_on) forget_ids();
    }

    // They were published after `since`.
    void take_messages(const std::vector<MqttMessage>& messages, Clock::time_point since) {
        if (std::exchange(since_, since) != since) queue_.reset();
        if (!queue_ && age_of(since) > least_wait) queue_.emplace(host_.decoders.backlogs, arrival() - age_of(since));
        const RowBuilder* builder = host_.dataflow.builder(stream_);
        const bool needs_arrival = builder != nullptr && builder->spec()->timing.stamped_on_arrival;
        const bool has_own_time = needs_time_ && builder != nullptr && !needs_arrival;
        SourceOffsets changes;
        for (const MqttMessage& message : messages) {
            ++counts_.messages;
            counts_.bytes += message.payload.size();
            const std::string_view raw = std::string_view(message.payload).substr(0, limits::reject_text_bytes);
            std::optional<Labels> labels = labels_of(topic_, message.topic);
            message_ = &message;
            is_levels_only_ = message.is_retained && needs_arrival;
            const bool gives_levels = is_levels_only_ && has_steps(*builder->spec());
            is_known_ = is_repeat(message, has_own_time, changes);
            counts_.repeats += is_known_ ? 1 : 0;
            if (is_known_) {
                if (gives_levels && labels && !sparkplug_) decode(message, std::move(*labels));
            } else if (!labels) {
                host_.dataflow.reject_line(
                    stream_, {Reason::malformed, message.topic + ": the topic does not fit " + topic_}, raw);
            } else if (is_levels_only_ && !gives_levels) {
                host_.dataflow.reject_line(stream_, {Reason::bad_time, of_unknown_age(message)}, raw);
            } else {
                decode(message, std::move(*labels));
            }
        }
        commit(std::move(changes));
    }

    // Uses the Sparkplug messages that have waited in vain for a birth.
    void release_overdue() {
        if (!sparkplug_ || !sparkplug_->has_overdue()) return;
        const MqttMessage none;
        message_ = &none;
        is_known_ = is_levels_only_ = false;
        host_.dataflow.transaction([&] {
            sparkplug_->release_overdue();
            commit({});
        });
        message_ = nullptr;
    }

    // The messages that the source is to publish.
    std::vector<MqttMessage> take_requests() {
        if (!sparkplug_) return {};
        const auto now_ms = static_cast<uint64_t>(arrival() / millisecond);
        return collect(sparkplug_->take_requests(), [&](const std::string& topic) {
            return MqttMessage{topic, sparkplug::rebirth_request(now_ms)};
        });
    }

    [[nodiscard]] const Counts& counts() const { return counts_; }
    // Null for any other format.
    [[nodiscard]] const sparkplug::Host* sparkplug_host() const { return sparkplug_.get(); }

private:
    static constexpr size_t block_ids = 32;
    static constexpr size_t blocks = 65'536 / block_ids;

    static Duration age_of(Clock::time_point then) { return std::chrono::nanoseconds(Clock::now() - then).count(); }

    static std::string of_unknown_age(const MqttMessage& message) {
        return message.topic + ": a retained message is of unknown age";
    }

    void commit(SourceOffsets changes) {
        gatherer_.release_all();
        // Sparkplug needs the mark in any case, since a will has no time of its own.
        if (std::exchange(has_stamped_, false) || (sparkplug_ && mark_->time() == min_time))
            mark_->set(queue_ ? queue_->reached() : arrival());
        if (sparkplug_) sparkplug_->store(changes);
        host_.dataflow.commit_offsets(changes);
        host_.dataflow.publish_events();
    }

    // No message at hand was published before this. A short wait does not count as a queue.
    [[nodiscard]] Time earliest_sending() const {
        return arrival() - age_of(since_) - (queue_ && sessions_ > 1 ? time_to_notice : least_wait);
    }

    void decode(const MqttMessage& message, Labels labels) {
        if (sparkplug_) return sparkplug_->take(message.topic, message.payload, earliest_sending());
        const uint64_t filtered_out = *filtered_out_;
        decoder_->label(message.topic, std::move(labels));
        decoder_->feed(message.payload);
        decoder_->finish(Decoder::Ending::whole);
        if (is_known_) *filtered_out_ = filtered_out;
    }

    void take(const RowBuilder& builder, const Batch& rows) override {
        const bool has_stamped = has_stamped_rows(rows);
        has_stamped_ = has_stamped_ || has_stamped;
        if (is_levels_only_) return take_levels(builder.spec(), rows);
        if (queue_ && has_stamped && !message_->is_retained) return queue_->take(builder.spec(), rows, message_->topic);
        gatherer_.take(builder.spec(), rows);
    }

    // A level that has been used is used again only if the stream has forgotten its sensor.
    void take_levels(const StreamRef& stream, const Batch& rows) {
        Backlogs& backlogs = host_.decoders.backlogs;
        Batch news = rows.blank();
        for (size_t row = 0; row < rows.size(); ++row)
            if (!is_known_ || (backlogs.last_heard(*stream, rows, row) == min_time && has_level(*stream, rows, row)))
                news.append(rows, row, row + 1);
        std::vector<uint32_t> all(news.size());
        std::iota(all.begin(), all.end(), 0);
        backlogs.push(stream, news, all, of_unknown_age(*message_));
    }

    void reject_line(std::string_view stream, const Problem& problem, std::string_view raw) override {
        if (!is_known_) dataflow().reject_line(stream, problem, raw);
    }

    void pass_on(const std::string& sink, const Unmatched& messages) override {
        if (!is_known_) dataflow().pass_on(sink, messages);
    }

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

    const MqttSourceSpec& config_;
    std::string topic_;
    std::string stream_;
    bool needs_time_;  // In its format a reading without a time is refused, if the stream has a TIME column.
    std::string name_;
    SourceHost& host_;
    std::shared_ptr<uint64_t> filtered_out_;
    std::unique_ptr<Decoder> decoder_;
    std::unique_ptr<sparkplug::Host> sparkplug_;  // It takes the decoder's place.
    std::unique_ptr<ListeningMark> mark_;
    BacklogGatherer gatherer_{host_.decoders.backlogs};
    Clock::time_point since_;
    std::optional<QueueDates> queue_;  // Set while the messages are those that have waited since then.
    bool has_stamped_ = false;
    uint64_t sessions_ = 0;
    // The message that is being decoded.
    const MqttMessage* message_ = nullptr;
    bool is_known_ = false;
    bool is_levels_only_ = false;
    bool may_repeat_ = false;
    std::set<int> repeated_ids_;
    bool has_had_retained_ = false;
    Counts counts_;
};

}  // namespace decant
