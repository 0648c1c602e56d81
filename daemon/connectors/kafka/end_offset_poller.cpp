#include "daemon/connectors/kafka/end_offset_poller.h"

#include <condition_variable>

namespace decant {

void EndOffsetPoller::work(const std::stop_token& stop) {
    pthread_setname_np(pthread_self(), "kafka-offsets");
    using namespace std::chrono_literals;
    while (!stop.stop_requested()) {
        const Result<Offsets> ends = poll_ends(stop);
        if (!ends) leaders_.clear();
        std::unique_lock lock(mutex_);
        if (ends)
            publish(*ends);
        else
            view_.fault = ends.error().message;
        std::condition_variable_any().wait_for(lock, stop, ends ? 200ms : 1000ms, [] { return false; });
    }
}

Status EndOffsetPoller::find_leaders() {
    DECANT_LET(leaders, client_.find_leaders());
    leaders_ = std::move(leaders);
    found_at_ = KafkaClock::now();
    std::erase_if(silent_, [&](int32_t broker) { return std::ranges::count(leaders_, broker) == 0; });
    return Ok{};
}

Result<Offsets> EndOffsetPoller::ask(const std::function<bool(int32_t leader)>& is_asked, int patience_ms) {
    std::vector<int32_t> partitions;
    for (size_t partition = 0; partition < leaders_.size(); ++partition)
        if (leaders_[partition] != no_leader && is_asked(leaders_[partition]))
            partitions.push_back(static_cast<int32_t>(partition));
    return partitions.empty() ? Offsets() : client_.find_ends(partitions, patience_ms);
}

Result<Offsets> EndOffsetPoller::poll_ends(const std::stop_token& stop) {
    constexpr int short_patience_ms = 500;
    rd_kafka_poll(client_.handle(), 0);
    const bool is_all_well = silent_.empty() && std::ranges::count(leaders_, no_leader) == 0;
    const bool is_due = leaders_.empty() || KafkaClock::now() - found_at_ > std::chrono::seconds(is_all_well ? 5 : 1);
    if (is_due) DECANT_TRY(find_leaders());
    Result<Offsets> together = ask([&](int32_t leader) { return !silent_.contains(leader); }, kafka_patience_ms);
    if (!together) {
        silent_.insert(leaders_.begin(), leaders_.end());
        DECANT_TRY(find_leaders());
        silent_.erase(no_leader);
    }
    Offsets ends = together ? *together : Offsets();
    for (const int32_t broker : is_due || !together ? silent_ : std::set<int32_t>()) {
        if (stop.stop_requested()) break;
        if (auto own = ask([&](int32_t leader) { return leader == broker; }, short_patience_ms)) {
            ends.merge(*own);
            silent_.erase(broker);
        }
    }
    if (!ends.empty()) return ends;
    silent_.clear();
    return together ? client_.explain(RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE) : together.error();
}

void EndOffsetPoller::publish(const Offsets& ends) {
    const KafkaClock::time_point now = KafkaClock::now();
    const auto partitions = static_cast<int32_t>(leaders_.size());
    std::map<int32_t, Outage> outages;
    for (int32_t partition = 0; partition < partitions; ++partition) {
        if (ends.contains(partition)) continue;
        const int64_t last_end = view_.ends.contains(partition) ? view_.ends.at(partition) : 0;
        outages[partition] = view_.outages.contains(partition) ? view_.outages.at(partition) : Outage{now, last_end};
        outages[partition].is_leaderless = leaders_[static_cast<size_t>(partition)] == no_leader;
    }
    view_ = {partitions, ends, view_.ends, std::move(outages), now, ""};
}

}  // namespace decant
