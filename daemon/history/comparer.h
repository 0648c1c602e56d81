// Compares the rows of a rerun with those that a query has given, and publishes the difference.
#pragma once

#include "daemon/history/ledger.h"

namespace decant::history {

class Comparer {
public:
    // What is too little to revise a row for.
    struct Tolerance {
        double value = 0;  // In standard deviations.
        double bar = 0;    // As a share of the bar.

        void persist(Archive& archive) { archive(1, value, 2, bar); }
    };

    // Takes the rerun's next rows, which are in order. Rows that were given between a sensor's last row and its new
    // one are withdrawn. Gives back those that come too late for their own sensor, while it follows the present.
    Batch take(Batch rows, Ledger& ledger);
    // The rerun will give no more rows before this time, so those that it has not given are withdrawn.
    void settle(Time time, KeyFilter& keys, Ledger& ledger);
    // Withdraws all that the rerun has not given yet.
    void withdraw_rest(KeyFilter& keys, Ledger& ledger) { withdraw(max_time, keys, ledger); }
    // From now on only the rerun gives rows in its range.
    void follow(Time watermark, const Ledger& ledger);

    [[nodiscard]] Time settled() const { return settled_; }
    [[nodiscard]] bool is_following() const { return given_until_ != max_time; }
    void persist(Archive& archive);

    TimeRange range;  // Rows outside it are left alone.
    Tolerance tolerance;
    Time revisions_before = min_time;  // A new row before this is a revision, since other rows have had its readings.
    bool moves = false;                // So is any new row for the past, and the one that is open once rows have moved.

private:
    struct Sensor {
        Time done = min_time;  // The time of its last row.
        bool has_moved = false;

        void persist(Archive& archive) { archive(1, done, 2, has_moved); }
    };
    class Difference;

    Sensor& sensor_of(const Batch& rows, size_t row);
    void withdraw(Time before, KeyFilter& keys, Ledger& ledger);
    void add_new(const Batch& rows, size_t begin, size_t end, Difference& difference);

    std::map<std::string, Sensor, std::less<>> sensors_;
    Time settled_ = min_time;
    Time given_until_ = max_time;  // No other row than the rerun's has been given from this time on.
    Time following_since_ = max_time;
};

}  // namespace decant::history
