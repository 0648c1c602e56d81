// The late readings that wait to be worked into a query's rows, gathered by partition.
#pragma once

#include <chrono>
#include <map>

#include "daemon/history/scope.h"

namespace decant::history {

class Backlog {
public:
    // With no partition it is of all.
    void add(const std::optional<std::string>& partition, TimeRange times, bool is_revision = false);
    // For readings that an edit of a table bears on.
    void add_edited(const std::optional<std::string>& partition, TimeRange times);
    // For the reading that was added last, if the live query has turned it away.
    void add_unseen(const std::optional<std::string>& partition, Time time, uint64_t print);
    // For an order that was not finished.
    void put_back(const Order& order);
    // The partitions are no longer those of the query.
    void widen_to_all();

    [[nodiscard]] bool empty() const { return marks_.empty(); }
    [[nodiscard]] Time earliest() const;
    // Leaves out the readings that can no longer be used. Gives the number of those that nobody has counted.
    size_t drop_where(const std::function<bool(Time)>& is_lost);
    [[nodiscard]] bool has_grown_since(std::chrono::steady_clock::time_point time) const { return last_at_ > time; }
    // No more have come for a moment, or the first has waited long enough.
    [[nodiscard]] bool is_ripe() const;
    // Takes the partition that has waited longest, and those that are about as far behind `now`.
    Order take(Time now);

    void persist(Archive& archive) { archive(1, marks_, 2, turns_, 3, unseen_); }

private:
    using Clock = std::chrono::steady_clock;

    struct Mark {
        TimeRange times{max_time, min_time};
        uint64_t turn = 0;
        bool has_revisions = false;
        bool has_edits = false;
        std::vector<std::pair<Time, uint64_t>> unseen;

        void persist(Archive& archive) { archive(1, times, 2, turn, 3, has_revisions, 4, unseen, 5, has_edits); }
    };

    std::map<std::string, Mark> marks_;
    uint64_t turns_ = 0;
    uint64_t unseen_ = 0;
    Clock::time_point first_at_;
    Clock::time_point last_at_;
};

}  // namespace decant::history
