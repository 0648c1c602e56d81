// Withholds a live hub's rows while lines of COMPRESS that they need are still open at the edge. A subscriber that
// takes no revisions would otherwise get only a part of nearly every window. A job gives the rows once the lines have
// come, so a sensor holds up only its own partition.
#pragma once

#include "daemon/history/backlog.h"

namespace decant::history {

class OpenLines {
public:
    // Who has made a row: the job under way, or the live query or a patch.
    enum class Maker : uint8_t { job, other };

    // It orders the jobs from this backlog, which must outlive it.
    explicit OpenLines(Backlog& backlog) : backlog_(backlog) {}

    // For the readings of the chain's own stream, before the live query gets them.
    void note(const Batch& readings, const Chain& chain);
    // The partition has got late readings from this time on, which only a job can use.
    void note_late(const std::string& partition, Time from);
    // Gives up the lines that are overdue at this time of the stream.
    void advance(Time clock);
    // Gives up all lines. True if rows are still to be given.
    bool close_all();
    // The query has been edited.
    void follow(const Chain& before, const Chain& chain);

    [[nodiscard]] bool empty() const { return lines_.empty() && waiting_.empty() && under_way_.empty(); }
    // True if the row lacks a line. It is then owed.
    bool withhold(const std::string& partition, const Batch& rows, size_t row, Maker maker);
    // No row for this time has gone out, since they all have waited.
    [[nodiscard]] bool is_owed(const std::string& partition, Time time) const;
    // For a job that takes these partitions from the backlog.
    void start_job(const Partitions& partitions);
    void end_job() { under_way_.clear(); }

    void persist(Archive& archive);

private:
    struct Line {
        Time start = min_time;  // The sensor's last row.
        Time deadline = max_time;
        Duration longest = 0;  // Of the sensor's recent lines.
        std::string partition;

        void persist(Archive& archive) { archive(1, start, 2, deadline, 3, longest, 4, partition); }
    };
    struct Owed {
        TimeRange rows{max_time, min_time};
        Time needs = max_time;  // The first of them is whole once all lines have reached this.

        void persist(Archive& archive) { archive(1, rows, 2, needs); }
    };
    // What a job has to do in a partition.
    struct Work {
        Time rows_from = max_time;
        Time late_from = max_time;

        void persist(Archive& archive) { archive(1, rows_from, 2, late_from); }
    };

    void note_row(const std::string& name, const std::string& partition, Time time, bool ends_line, const Chain& chain);
    void open(const std::string& name, Line line);
    void close(const std::string& name);
    [[nodiscard]] Time known_until(const std::string& partition) const;
    void order_if_whole(const std::string& partition);

    Backlog& backlog_;
    std::map<std::string, Line> lines_;  // By sensor and column.
    std::set<std::pair<Time, std::string>> by_deadline_;
    std::multiset<std::pair<std::string, Time>> by_partition_;
    std::map<std::string, Owed> owed_;  // By partition, as are the next two.
    std::map<std::string, Work> waiting_;
    std::map<std::string, Work> under_way_;
};

}  // namespace decant::history
