#include "daemon/connectors/mqtt/mqtt_outlet.h"

#include <spdlog/spdlog.h>

#include "engine/base/text.h"

namespace decant {

Result<Receipt> MqttOutlet::deliver(const Chunk& chunk) {
    Result<Receipt> receipt = deliver_next(chunk);
    // After a pause, what the broker took before says nothing.
    if (!receipt) witness_ = {};
    has_failed_ = !receipt;
    return receipt;
}

Result<Receipt> MqttOutlet::deliver_next(const Chunk& chunk) {
    const std::vector<MqttRow> all = mqtt_rows_in(chunk.lines);
    const uint64_t first = chunk.parts_done;
    // Rows that were spooled for another kind of sink have no topic.
    if (first >= all.size()) return Receipt{chunk.rows - std::min(chunk.rows, all.size())};
    const auto ahead = chunk.done_ahead.lower_bound(first);
    const uint64_t end = ahead != chunk.done_ahead.end() ? std::min<uint64_t>(*ahead, all.size()) : all.size();
    if (end == first) return Receipt{.parts = 1, .is_whole = first + 1 == all.size()};

    // A broker that is mended in the middle of a batch would make its first rows look bad.
    const size_t batch_rows = has_failed_ ? 1 : publisher_.batch_rows();
    const auto rows = std::span(all).subspan(first, std::min(batch_rows, end - first));
    DECANT_LET(refusals, publisher_.publish(rows, chunk.header));
    if (taken_topics_.size() > limits::sensors) taken_topics_.clear();
    for (size_t i = 0; i < rows.size(); ++i)
        if (!refusals.contains(i)) taken_topics_.insert(crc_of(rows[i].topic));
    const size_t settled = count_settled(rows, refusals, {chunk.number, first});
    if (settled == 0) {
        const Error refusal{"refused", "it refuses rows: " + refusals.at(0).reason};
        return refusals.at(0).is_passing ? refusal : find_witness({chunk.number, first + rows.size()}, refusal);
    }
    searched_to_ = {};
    refusals.erase(refusals.lower_bound(settled), refusals.end());
    if (!refusals.empty()) complain(rows[refusals.begin()->first], refusals.begin()->second);
    return Receipt{
        .refused = refusals.size(), .parts = settled, .is_whole = first + settled == all.size(), .rows = settled};
}

size_t MqttOutlet::count_settled(std::span<const MqttRow> rows, const MqttPublisher::Refusals& refusals,
                                 Place first) const {
    size_t taken_end = rows.size();
    while (taken_end > 0 && refusals.contains(taken_end - 1)) --taken_end;
    for (const auto& [row, refusal] : refusals) {
        if (refusal.is_passing) return row;
        if (row < taken_end || first < witness_) continue;
        // If no later row is taken, the broker may just have begun to refuse all. A topic that it used to take shows
        // that.
        if (taken_end == 0 || (refusal.is_denial && taken_topics_.contains(crc_of(rows[row].topic)))) return row;
    }
    return rows.size();
}

void MqttOutlet::complain(const MqttRow& row, const MqttRefusal& refusal) {
    if (Clock::now() < next_complaint_) return;
    next_complaint_ = Clock::now() + std::chrono::minutes(10);
    spdlog::error("{} refuses some rows, which SHOW SINKS counts as lost, such as one for {}: {}", place_,
                  quote(row.topic), refusal.reason);
}

Result<Receipt> MqttOutlet::find_witness(Place start, const Error& refusal) {
    Clock::time_point deadline = Clock::now() + std::chrono::seconds(1);
    Place& place = searched_to_;
    place = std::max(place, start);
    std::map<std::string, size_t> shortest_refused;  // By topic.
    for (;; place = {place.first + 1, 0}) {
        // The last chunk may still grow, so this is asked first.
        const bool is_last = place.first == backlog_->last_number();
        const Chunk chunk = backlog_->copy_of(place.first);
        for (const std::vector<MqttRow> rows = mqtt_rows_in(chunk.lines); place.second < rows.size(); ++place.second) {
            if (Clock::now() > deadline) return refusal;
            const MqttRow& row = rows[place.second];
            size_t& shortest = shortest_refused.try_emplace(std::string(row.topic), SIZE_MAX).first->second;
            if (chunk.done_ahead.contains(place.second) || row.payload.size() >= shortest) continue;
            DECANT_LET(refusals, publisher_.publish({&row, 1}, chunk.header));
            if (refusals.empty()) return Receipt{.parts = 1, .is_whole = false, .rows = 1, .ahead = witness_ = place};
            shortest = row.payload.size();
            // A broker that hangs up gets a pause.
            if (!publisher_.is_connected()) deadline = {};
        }
        if (is_last) break;
    }
    // The broker may since have come to take rows that it had refused.
    if (Clock::now() > next_whole_search_) {
        next_whole_search_ = Clock::now() + std::chrono::minutes(1);
        place = {};
    }
    return refusal;
}

}  // namespace decant
