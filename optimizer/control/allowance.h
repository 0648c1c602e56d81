// What a query has sent in this hour and this day, by the time of sending, and whether it may send more.
#pragma once

#include "engine/data/value.h"
#include "engine/plan/goal.h"

namespace decant {

// Stored with the log, since the rows that are dropped depend on it.
struct Caps {
    std::vector<Limit> limits;  // Totals only.
    bool are_hard = false;      // Rows beyond a limit on rows or bytes are dropped.

    [[nodiscard]] bool is_like(const Caps& other) const;
    void persist(Archive& archive) { archive(1, limits, 2, are_hard); }
};

class Allowance {
public:
    // One measure over one length of period.
    struct Total {
        Aspect aspect = Aspect::rows;
        Duration per = day;
        double cap = null_real;  // Null while no limit is on it.
        Time start = min_time;   // Of the present period, in UTC.
        Time since = min_time;   // When counting began, if that was later.
        double spent = 0;
        double carried = 0;  // The part of `spent` that may have left in the next period, and counts there too.
        double dropped = 0;  // Rows.
        double offered = 0;  // In all periods, with what was dropped.

        [[nodiscard]] Time end() const { return start + per; }
        // A period that began unseen gets a share in proportion to what was left of it.
        [[nodiscard]] double share() const { return to_seconds(end() - since) / to_seconds(per); }
        void persist(Archive& archive) {
            archive(1, aspect, 2, per, 3, cap, 4, start, 5, since, 6, spent, 7, carried, 8, dropped, 9, offered);
        }
    };
    struct Cost {
        double values = 0;
        double bytes = 0;
    };

    // What has been counted stays, also while no limit is on it.
    void follow(Caps caps);
    [[nodiscard]] const Caps& caps() const { return caps_; }
    // Bytes are also wanted for a goal that only names them.
    void want_bytes(bool wanted) { wants_bytes_ = wanted; }
    [[nodiscard]] bool counts_bytes() const;
    [[nodiscard]] bool is_counting() const { return !caps_.limits.empty() || wants_bytes_; }

    // Tell the stream's clock before the rows that it lets go, and call `settle` after them.
    void reach(Time clock);
    void settle();
    // For a row that can leave at `ready`, or up to `slack` later. Gives the limit that drops it, or null.
    const Limit* admit(Time ready, Duration slack, Cost cost);
    // For bytes that are no row's.
    void charge(double bytes);
    void note_sensors(size_t sensors) { sensors_ = static_cast<double>(sensors); }

    [[nodiscard]] const std::vector<Total>& totals() const { return totals_; }
    // Null if the limit is not followed.
    [[nodiscard]] const Total* total_of(const Limit& limit) const;
    [[nodiscard]] double rows() const { return rows_; }
    [[nodiscard]] double sensors() const { return sensors_; }
    [[nodiscard]] double row_bytes() const { return row_bytes_; }
    [[nodiscard]] Time last_ready() const { return last_ready_; }

    void persist(Archive& archive) {
        archive(1, caps_, 2, totals_, 3, clock_, 4, rows_, 5, sensors_, 6, row_bytes_, 7, last_ready_);
    }

private:
    void turn(Total& total) const;

    Caps caps_;
    std::vector<Total> totals_;
    bool wants_bytes_ = false;
    Time clock_ = min_time;
    double rows_ = 0;  // All that were offered.
    double sensors_ = 0;
    double row_bytes_ = 0;
    Time last_ready_ = min_time;
};

}  // namespace decant
