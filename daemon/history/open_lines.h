// Withholds a live hub's rows while lines of COMPRESS that they need are still open at the edge. A subscriber that
// takes no revisions would otherwise get only a part of nearly every window. A job gives the rows once the lines have
// come, so a sensor holds up only its own partition.
#pragma once

#include "daemon/history/backlog.h"

namespace decant::history {

class OpenLines {
public:
    // It orders the jobs from this backlog, which must outlive it.
    explicit OpenLines(Backlog& backlog) : backlog_(backlog) {}

    // For the readings of the chain's own stream, before the live query gets them.
    void note(const Batch& readings, const Chain& chain);
    // Gives up the lines that are overdue at this time of the stream.
    void advance(Time clock, const Chain& chain);
    // Gives up all lines. True if rows are still to be given.
    bool close_all();

    [[nodiscard]] bool empty() const { return lines_.empty() && due_.empty(); }
    // True if the row must wait for a line, and is now owed.
    bool withhold(const std::string& partition, const Batch& rows, size_t row);
    // True if a job is ordered that will give the row, with lines that this one may lack.
    [[nodiscard]] bool is_due(const std::string& partition, Time time) const;
    // The job for these partitions has started.
    void hand_over(const Partitions& partitions);

    void persist(Archive& archive);

private:
    struct Line {
        Time start = min_time;  // The sensor's last row.
        std::string partition;

        void persist(Archive& archive) { archive(1, start, 2, partition); }
    };
    struct Owed {
        TimeRange rows{max_time, min_time};
        Time needs = max_time;  // The first of them is whole once all lines have reached this.

        void persist(Archive& archive) { archive(1, rows, 2, needs); }
    };

    void open(const std::string& name, Line line);
    void close(const std::string& name);
    [[nodiscard]] Time known_until(const std::string& partition) const;
    void order_if_whole(const std::string& partition);

    Backlog& backlog_;
    std::map<std::string, Line> lines_;  // By sensor and column.
    std::set<std::pair<Time, std::string>> by_start_;
    std::multiset<std::pair<std::string, Time>> by_partition_;
    std::map<std::string, Owed> owed_;  // By partition, as is the next.
    std::map<std::string, TimeRange> due_;
    Duration longest_ = 0;  // Of all lines so far.
};

}  // namespace decant::history
