#include "daemon/connectors/mqtt/sparkplug/host.h"

#include <fmt/format.h>

#include "engine/formats/topics.h"

namespace decant::sparkplug {
namespace {

constexpr Duration birth_patience = 3 * second;
constexpr size_t most_held_bytes = 8'388'608;
constexpr size_t held_overhead = 256;  // For each message, so that their number is bounded too.
constexpr uint64_t latest_ms = latest_time / millisecond;
constexpr uint64_t same_clock_ms = 250;  // A metric that is further ahead of its payload has a clock of its own.

uint64_t bd_seq_in(const Payload& payload) {
    const auto metric = std::ranges::find(payload.metrics, "bdSeq", &Metric::name);
    if (metric == payload.metrics.end()) return Node::unknown;
    if (const auto* number = std::get_if<uint32_t>(&metric->value)) return *number;
    if (const auto* number = std::get_if<uint64_t>(&metric->value)) return *number;
    return Node::unknown;
}

void note_clock(Node& node, const Payload& payload, Time arrival) {
    if (!payload.metrics.empty() && std::ranges::all_of(payload.metrics, &Metric::is_historical)) return;
    const uint64_t now_ms = payload.time_ms > 0 ? payload.time_ms : static_cast<uint64_t>(arrival / millisecond);
    uint64_t newest = payload.time_ms;
    for (const Metric& metric : payload.metrics)
        if (metric.time_ms <= now_ms + same_clock_ms) newest = std::max(newest, metric.time_ms);
    node.clock_ms = newest < latest_ms ? newest : 0;
    node.heard_at = arrival;
}

// A will's own timestamp is that of its connection's start. This errs early, so that a death comes before the next
// birth: the silence runs from when the last message had surely been sent to when the will had surely not.
uint64_t death_time_of(const Node& node, Time sent, bool is_replay) {
    if (node.clock_ms == 0) return static_cast<uint64_t>(std::max(sent, node.heard_at + millisecond) / millisecond);
    const Duration silence = is_replay ? 0 : sent - node.heard_at;
    return node.clock_ms + static_cast<uint64_t>(std::max<Duration>(silence / millisecond, 1));
}

// A missing reading for each metric, which comes after its last value even if its clock is ahead.
std::vector<Reading> end_metrics(Device& device) {
    std::vector<Reading> missing;
    for (const auto& [metric, datatype] : device.birth.datatypes) {
        if (!is_scalar(datatype)) continue;
        LastValue& last = device.last[metric];
        last.death_ms = std::max(device.death_ms, last.time_ms < latest_ms ? last.time_ms + 1 : 0);
        missing.push_back({metric, last.death_ms});
    }
    return missing;
}

}  // namespace

Status check_topic(std::string_view pattern) {
    const std::string filter = subscription_of(pattern);
    const std::vector<std::string_view> levels = split(filter, '/');
    if (levels.front() == "spBv1.0" && levels.back() == "#" && levels.size() <= 5 &&
        (levels.size() <= 3 || levels[2] == "+"))
        return Ok{};
    return Error{"bad_topic", "Sparkplug needs all messages of a node",
                 "write spBv1.0/#, spBv1.0/GROUP/# or spBv1.0/GROUP/+/NODE/#, and choose devices with where"};
}

std::optional<Host::Origin> Host::Origin::of(std::string_view topic) {
    const std::vector<std::string_view> levels = split(topic, '/');
    if (levels.size() < 4 || levels.size() != (levels[2].starts_with('D') ? 5U : 4U) || levels.back().empty())
        return std::nullopt;
    const Origin origin{std::string(levels[1]), std::string(levels[3]), std::string(levels.size() > 4 ? levels[4] : ""),
                        std::string(levels[2].substr(levels[2].empty() ? 0 : 1))};
    const bool is_known =
        origin.type == "BIRTH" || origin.type == "DATA" || origin.type == "DEATH" || origin.type == "CMD";
    return is_known && origin.topic() == topic ? std::optional(origin) : std::nullopt;
}

std::string Host::Origin::topic() const {
    return device.empty() ? fmt::format("spBv1.0/{}/N{}/{}", group, type, edge)
                          : fmt::format("spBv1.0/{}/D{}/{}/{}", group, type, edge, device);
}

Host::Host(Options options, const DecodeOptions& decode, DecodeTarget& target, const SourceOffsets& stored)
    : options_(std::move(options)),
      stream_(decode.stream),
      target_(target),
      rows_(decode, target),
      births_(options_.source, stored),
      held_prefix_("birth awaited " + options_.source + '\n') {
    for (auto held = stored.lower_bound(held_prefix_); held != stored.end() && held->first.starts_with(held_prefix_);
         ++held) {
        std::string topic;
        std::string payload;
        const std::optional<Origin> from = restore_from(held->second, {"held"}, 1, held_number_, 2, topic, 3, payload)
                                               ? Origin::of(topic)
                                               : std::nullopt;
        if (!from) continue;
        held_bytes_ += payload.size() + held_overhead;
        const auto [doubt, is_new] = doubts_.try_emplace(topic, Doubt{*from});
        doubt->second.payloads[held->first] = std::move(payload);
        if (is_new) doubt_deadlines_.emplace(target_.arrival() + birth_patience, topic);
    }
}

void Host::reject(const std::string& topic, Reason reason, const std::string& detail, std::string_view raw) {
    target_.reject_line(stream_, {reason, topic + ": " + detail}, raw.substr(0, limits::reject_text_bytes));
}

void Host::take(const std::string& topic, std::string_view bytes, Time sent) {
    const std::optional<Origin> from = Origin::of(topic);
    // Commands, and the states of other hosts, are no readings.
    if (from ? from->type == "CMD" : topic.starts_with("spBv1.0/STATE/")) return;
    if (!from || topic.size() > limits::key_bytes)
        return reject(topic, Reason::malformed, "this is no Sparkplug topic");
    Result<Payload> payload = read_payload(bytes);
    if (!payload)
        return reject(topic, payload.error().code == "too_long" ? Reason::too_long : Reason::malformed,
                      payload.error().message, bytes);
    Node* const node = births_.find_or_add(from->node(), from->device);
    if (node == nullptr) return reject(topic, Reason::limit, "the source remembers no more nodes and devices");
    births_.touch(from->node());
    check_sequence(*from, *node, *payload);
    if (from->type == "DEATH") return take_death(*from, *node, *payload, sent);
    note_clock(*node, *payload, target_.arrival());
    if (from->type == "BIRTH") return take_birth(*from, *node, std::move(*payload));
    take_data(*from, *node, std::move(*payload), bytes);
}

void Host::check_sequence(const Origin& from, Node& node, const Payload& payload) {
    constexpr uint64_t numbers = 256;
    if (from.device.empty() && from.type == "DEATH") return;
    const uint64_t before = std::exchange(node.seq, payload.seq.value_or(Node::unknown));
    if ((from.device.empty() && from.type == "BIRTH") || before == Node::unknown || !payload.seq) return;
    if ((before + 1) % numbers == *payload.seq % numbers) return;
    ++counts_.gaps;
    if (!ask_for_birth(from, node)) return;
    for (const auto& [name, device] : node.devices) {
        const Origin data{from.group, from.edge, name, "DATA"};
        if (device.is_born && !device.birth.names.empty() && doubts_.try_emplace(data.topic(), Doubt{data}).second)
            doubt_deadlines_.emplace(target_.arrival() + birth_patience, data.topic());
    }
}

// A node that keeps giving cause is asked less and less often.
bool Host::ask_for_birth(const Origin& from, Node& node) {
    const Duration waited = target_.arrival() - node.asked_at;
    if (!options_.asks_for_births || (waited >= 0 && waited < node.pause)) return false;
    node.pause = waited > 2 * node.pause ? 5 * second : std::min(2 * node.pause, 10 * minute);
    node.asked_at = target_.arrival();
    requests_.push_back(Origin{from.group, from.edge, "", "CMD"}.topic());
    ++counts_.rebirths;
    return true;
}

void Host::take_birth(const Origin& from, Node& node, Payload payload) {
    Birth birth;
    for (const Metric& metric : payload.metrics) birth.add(metric);
    release(Origin{from.group, from.edge, from.device, "DATA"}.topic(), &birth);
    if (from.device.empty()) {
        node.bd_seq = bd_seq_in(payload);
        for (auto& [name, other] : node.devices)
            if (std::exchange(other.is_born, false)) births_.touch(from.node(), name);
    }
    Device& device = node.devices.at(from.device);
    std::erase_if(device.last, [&](const auto& named) { return !birth.datatypes.contains(named.first); });
    device.birth = std::move(birth);
    device.is_born = true;
    device.is_dead = false;
    births_.touch(from.node(), from.device);
    use(from, std::move(payload), device);
}

void Host::take_data(const Origin& from, Node& node, Payload payload, std::string_view bytes) {
    Device& device = node.devices.at(from.device);
    if (!device.is_born || device.is_dead) ask_for_birth(from, node);
    if (std::exchange(device.is_dead, false)) births_.touch(from.node(), from.device);
    // A death must end these too.
    for (const Metric& metric : payload.metrics)
        if (!metric.name.empty() && device.birth.datatypes.emplace(metric.name, metric.datatype).second)
            births_.touch(from.node(), from.device);
    const std::string topic = from.topic();
    if (doubts_.contains(topic) && device.is_born && held_bytes_ + bytes.size() < most_held_bytes) {
        const std::string key = fmt::format("{}{:020}", held_prefix_, ++held_number_);
        std::string& held = doubts_.at(topic).payloads[key] = bytes;
        std::string stored_topic = topic;
        held_changes_[key] = snapshot_of({"held"}, 1, held_number_, 2, stored_topic, 3, held);
        held_bytes_ += held.size() + held_overhead;
        return;
    }
    release(topic, nullptr);
    const uint64_t unknown = counts_.unknown_aliases;
    if (!device.is_born) device.birth.names.clear();
    use(from, std::move(payload), device);
    if (counts_.unknown_aliases > unknown) ask_for_birth(from, node);
}

void Host::take_death(const Origin& from, Node& node, const Payload& payload, Time sent) {
    const bool is_will = from.device.empty();
    const uint64_t own = bd_seq_in(payload);
    if (is_will && own != Node::unknown && node.bd_seq != Node::unknown && own != node.bd_seq) return;
    const RowBuilder* const builder = target_.builder(stream_);
    const uint64_t time_ms = is_will || payload.time_ms == 0 || payload.time_ms >= latest_ms
                                 ? death_time_of(node, sent, builder != nullptr && builder->spec()->timing.replay)
                                 : std::max(payload.time_ms, node.clock_ms + 1);
    for (auto& [name, device] : node.devices) {
        if ((!is_will && name != from.device) || device.is_dead) continue;
        release(Origin{from.group, from.edge, name, "DATA"}.topic(), nullptr);
        device.is_dead = true;
        device.death_ms = time_ms;
        births_.touch(from.node(), name);
        pass({from.group, from.edge, name, from.type}, end_metrics(device));
    }
}

bool Host::has_overdue() const {
    return !doubt_deadlines_.empty() && doubt_deadlines_.begin()->first <= target_.arrival();
}

void Host::release_overdue() {
    for (; has_overdue(); doubt_deadlines_.erase(doubt_deadlines_.begin()))
        release(doubt_deadlines_.begin()->second, nullptr);
}

void Host::release(const std::string& device_topic, const Birth* newer) {
    const auto doubt = doubts_.extract(device_topic);
    if (!doubt) return;
    const Origin& from = doubt.mapped().data;
    Device none;
    const bool is_known = births_.contains(from.node(), from.device);
    for (const auto& [key, bytes] : doubt.mapped().payloads) {
        held_changes_[key].clear();
        held_bytes_ -= bytes.size() + held_overhead;
        if (Result<Payload> payload = read_payload(bytes))
            use(from, std::move(*payload), is_known ? births_.at(from.node()).devices.at(from.device) : none, newer);
    }
}

void Host::use(const Origin& from, Payload payload, Device& device, const Birth* newer) {
    std::vector<Reading> readings;
    for (Metric& metric : payload.metrics) {
        Metric renamed{.name = metric.name, .alias = metric.alias};
        const bool is_known = device.birth.complete(metric);
        if (is_known && (newer == nullptr || (newer->complete(renamed) && renamed.name == metric.name))) {
            Reading reading = reading_of(metric);
            if (reading.is_historical || admit(from, device, reading, payload.time_ms))
                readings.push_back(std::move(reading));
            continue;
        }
        ++counts_.unknown_aliases;
        const std::string alias = metric.alias ? std::to_string(*metric.alias) : "none";
        reject(from.topic(), Reason::malformed,
               is_known ? "a birth was missed, and the alias " + alias + " has changed its meaning"
                        : "no known birth names the metric whose alias is " + alias,
               fmt::format("alias {} at {} ms: {}", alias, metric.time_ms, reading_of(metric).text));
    }
    pass(from, std::move(readings));
}

bool Host::admit(const Origin& from, Device& device, Reading& reading, uint64_t payload_ms) {
    const bool is_birth = from.type == "BIRTH";
    const bool is_pulses = rows_.is_pulses(reading.metric);
    const uint32_t checksum = is_pulses ? crc_of(reading.text) : 0;
    LastValue& last = device.last[reading.metric];
    uint64_t& time_ms = reading.time_ms;
    // A birth states the last value again, with its old time or with the birth's. Any other time is of a lost message.
    if (is_birth && is_pulses && checksum != 0 && checksum == last.checksum &&
        (time_ms <= last.time_ms || time_ms >= payload_ms)) {
        reject(from.topic(), Reason::repeat, "the birth states the last pulses of " + quote(reading.metric) + " again",
               fmt::format("{} at {} ms: {}", reading.metric, time_ms, reading.text));
        return false;
    }
    last.time_ms = time_ms;
    last.checksum = checksum;
    if (is_pulses || (payload_ms > 0 && time_ms > payload_ms + same_clock_ms)) births_.touch(from.node(), from.device);
    if (time_ms == 0) return true;
    // A birth's values hold now, though they may have the time of their last change, before the death that ended them.
    if (is_birth && time_ms <= device.death_ms)
        time_ms = payload_ms > 0 ? std::max(time_ms, payload_ms) : device.death_ms + 1;
    // A death is at least 1 ms after the last value, which a coarse clock may not have passed.
    if (time_ms <= last.death_ms && time_ms + 1 >= last.death_ms) time_ms = last.death_ms + 1;
    return true;
}

void Host::pass(const Origin& from, std::vector<Reading> readings) {
    const std::string topic = from.topic();
    Labels labels{{"group", from.group}, {"node", from.edge}, {"device", from.device}};
    for (auto& label : labels_of(options_.pattern, topic).value_or(Labels())) labels.push_back(std::move(label));
    rows_.take(topic, std::move(labels), std::move(readings));
}

void Host::store(SourceOffsets& changes) {
    births_.store(changes);
    changes.merge(std::exchange(held_changes_, {}));
}

}  // namespace decant::sparkplug
