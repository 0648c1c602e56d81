#include "daemon/history/backlog.h"

namespace decant::history {
namespace {

// No partition is spelt so, since each of its parts ends with a NUL.
const std::string all_partitions = "*";

}  // namespace

void Backlog::add(const std::optional<std::string>& partition, TimeRange times, bool is_revision) {
    last_at_ = Clock::now();
    if (marks_.empty()) first_at_ = last_at_;
    const auto [entry, is_new] = marks_.try_emplace(partition ? *partition : all_partitions);
    Mark& mark = entry->second;
    if (is_new) mark.turn = ++turns_;
    mark.times = {std::min(mark.times.from, times.from), std::max(mark.times.to, times.to)};
    mark.has_revisions = mark.has_revisions || is_revision;
}

void Backlog::add_edited(const std::optional<std::string>& partition, TimeRange times) {
    add(partition, times);
    marks_.at(partition.value_or(all_partitions)).has_edits = true;
}

void Backlog::add_unseen(const std::optional<std::string>& partition, Time time, uint64_t print) {
    constexpr uint64_t most = 2'000'000;
    if (unseen_ >= most) return;
    ++unseen_;
    marks_.at(partition ? *partition : all_partitions).unseen.emplace_back(time, print);
}

void Backlog::put_back(const Order& order) {
    std::vector<std::optional<std::string>> partitions(order.partitions.named.begin(), order.partitions.named.end());
    if (order.partitions.is_all_but) partitions = {std::nullopt};
    for (const auto& partition : partitions) {
        add(partition, order.late, order.has_revisions);
        if (order.has_edits) add_edited(partition, order.late);
    }
    for (const uint64_t print : order.unseen)
        if (!partitions.empty()) add_unseen(partitions.front(), order.late.from, print);
}

void Backlog::widen_to_all() {
    unseen_ = 0;
    for (const auto& [partition, mark] : std::exchange(marks_, {})) {
        add(std::nullopt, mark.times, mark.has_revisions);
        if (mark.has_edits) add_edited(std::nullopt, mark.times);
        for (const auto& [time, print] : mark.unseen) add_unseen(std::nullopt, time, print);
    }
}

Time Backlog::earliest() const {
    Time earliest = max_time;
    for (const auto& [partition, mark] : marks_) earliest = std::min(earliest, mark.times.from);
    return earliest;
}

size_t Backlog::drop_where(const std::function<bool(Time)>& is_lost) {
    size_t dropped = 0;
    for (auto& [partition, mark] : marks_)
        if (is_lost(mark.times.from))
            dropped += std::erase_if(mark.unseen, [&](const auto& reading) { return is_lost(reading.first); });
    std::erase_if(marks_,
                  [&](const auto& entry) { return is_lost(entry.second.times.to - 1) && entry.second.unseen.empty(); });
    unseen_ -= dropped;
    return dropped;
}

bool Backlog::is_ripe() const {
    using namespace std::chrono_literals;
    return !marks_.empty() && (Clock::now() - last_at_ >= 200ms || Clock::now() - first_at_ >= 2s);
}

Order Backlog::take(Time now) {
    const auto age_of = [&](const Mark& mark) {
        return (now > mark.times.from ? to_seconds(now - mark.times.from) : 0) + 600;
    };
    const auto longest = std::ranges::min_element(marks_, {}, [](const auto& entry) { return entry.second.turn; });
    const double age = age_of(longest->second);
    Order order{.late = {max_time, min_time}};
    std::erase_if(marks_, [&](const auto& entry) {
        const auto& [partition, mark] = entry;
        if (age_of(mark) > 4 * age || 4 * age_of(mark) < age) return false;
        order.partitions.is_all_but = order.partitions.is_all_but || partition == all_partitions;
        order.partitions.named.insert(partition);
        order.late = {std::min(order.late.from, mark.times.from), std::max(order.late.to, mark.times.to)};
        for (const auto& [time, print] : mark.unseen) order.unseen.insert(print);
        unseen_ -= mark.unseen.size();
        order.has_revisions = order.has_revisions || mark.has_revisions;
        order.has_edits = order.has_edits || mark.has_edits;
        return true;
    });
    if (order.partitions.is_all_but) order.partitions.named.clear();
    return order;
}

}  // namespace decant::history
