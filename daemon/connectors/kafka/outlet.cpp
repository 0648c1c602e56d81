#include "daemon/connectors/kafka/outlet.h"

#include <fmt/format.h>

#include "engine/formats/topics.h"

namespace decant {

Result<Receipt> KafkaOutlet::deliver(const Chunk& chunk) {
    if (leaders_.empty() || KafkaClock::now() - found_at_ > std::chrono::seconds(1)) {
        DECANT_LET(leaders, writer_.find_leaders());
        leaders_ = std::move(leaders);
        found_at_ = KafkaClock::now();
    }
    if (chunk.number > 0) release(0, chunk.number - 1);
    const auto waits = [&] {
        return std::ranges::any_of(waiting_, [&](const auto& one) { return one.second.contains(chunk.number); });
    };
    // It may still grow, unless it is the first.
    const uint64_t last = backlog_->last_number();
    for (uint64_t number = waits() ? next_with_work(chunk.number) : chunk.number; number <= last;
         number = next_with_work(number + 1)) {
        const bool is_first = number == chunk.number;
        Receipt receipt = is_first ? send(chunk) : send(backlog_->copy_of(number));
        unseen_from_ = std::max(unseen_from_, number < last || is_first ? number + 1 : number);
        receipt.obstacle = obstacle();
        if (is_first && !waits()) return Receipt{.refused = receipt.refused, .obstacle = receipt.obstacle};
        if (receipt.parts > 0) return receipt;
    }
    return Error{"kafka", obstacle()};
}

bool KafkaOutlet::takes_rows(int32_t partition) const {
    // One that is gone has rows that now belong elsewhere.
    if (std::cmp_greater_equal(partition, leaders_.size())) return true;
    const auto resting = resting_until_.find(partition);
    return leaders_[static_cast<size_t>(partition)] != no_leader &&
           (resting == resting_until_.end() || resting->second <= KafkaClock::now());
}

uint64_t KafkaOutlet::next_with_work(uint64_t number) const {
    uint64_t next = std::max(number, unseen_from_);
    for (const auto& [partition, chunks] : waiting_)
        if (*chunks.begin() >= number && takes_rows(partition)) next = std::min(next, *chunks.begin());
    return next;
}

std::string KafkaOutlet::obstacle() const {
    for (const auto& [partition, chunks] : waiting_) {
        if (takes_rows(partition)) continue;
        const bool has_leader = leaders_[static_cast<size_t>(partition)] != no_leader;
        return has_leader ? failure_ : fmt::format("partition {} has no leader", partition);
    }
    return waiting_.empty() ? "" : "a partition is catching up";
}

void KafkaOutlet::release(uint64_t first, uint64_t last) {
    for (auto& [partition, chunks] : waiting_) chunks.erase(chunks.lower_bound(first), chunks.upper_bound(last));
    std::erase_if(waiting_, [](const auto& one) { return one.second.empty(); });
}

Receipt KafkaOutlet::send(const Chunk& chunk) {
    constexpr size_t most_messages = 20'000;
    const std::vector<TopicMessage> rows = messages_in(chunk.lines);
    const size_t count = rows.size();
    release(chunk.number, chunk.number);
    // Rows that were spooled for another kind of sink have no key.
    Receipt receipt{.refused = count == 0 ? chunk.rows : 0, .is_whole = false, .ahead = std::pair(chunk.number, 0)};
    std::vector<KafkaWriter::Message> messages;
    std::vector<uint64_t> parts;
    for (uint64_t part = chunk.parts_done; part < count; ++part) {
        if (chunk.done_ahead.contains(part)) continue;
        const std::string_view key = rows[part].topic;
        const int32_t partition = KafkaWriter::partition_of(key, leaders_.size());
        const auto earlier = waiting_.find(partition);
        if (!takes_rows(partition) || (earlier != waiting_.end() && *earlier->second.begin() <= chunk.number)) {
            waiting_[partition].insert(chunk.number);
            continue;
        }
        messages.push_back({key, rows[part].payload, partition});
        parts.push_back(part);
        if (messages.size() == most_messages)
            send(std::exchange(messages, {}), std::exchange(parts, {}), chunk.number, receipt);
    }
    if (!messages.empty()) send(messages, parts, chunk.number, receipt);
    receipt.rows = receipt.parts = receipt.scattered.size();
    return receipt;
}

void KafkaOutlet::send(const std::vector<KafkaWriter::Message>& messages, const std::vector<uint64_t>& parts,
                       uint64_t chunk, Receipt& receipt) {
    const KafkaWriter::Report report = writer_.send_each(messages, outlet_patience / 2);
    if (!report.status) failure_ = report.status.error().message;
    for (size_t i = 0; i < messages.size(); ++i) {
        if (report.fates[i] == KafkaWriter::Fate::failed) {
            waiting_[messages[i].partition].insert(chunk);
            resting_until_[messages[i].partition] = KafkaClock::now() + std::chrono::nanoseconds(outlet_patience / 2);
            continue;
        }
        receipt.scattered.push_back(parts[i]);
        if (report.fates[i] == KafkaWriter::Fate::refused) ++receipt.refused;
    }
}

}  // namespace decant
