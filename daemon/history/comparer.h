// Compares the rows of a rerun with those that a query has given, and publishes the difference.
#pragma once

#include "daemon/history/ledger.h"

namespace decant::history {

class Comparer {
public:
    // What is too little to revise a row for.
    struct Tolerance {
        double value = 0;     // In standard deviations.
        double accuracy = 0;  // As shares of them.
        double bar = 0;

        void persist(Archive& archive) { archive(1, value, 2, accuracy, 3, bar); }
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

    // This row of the live query has the increase of a gap. It goes out first, so that the first rows add up.
    bool lets_pass(const Batch& rows, size_t row);

    // It has dealt with the row of this time and these keys.
    [[nodiscard]] bool has_passed(const Batch& rows, size_t row) const;

    [[nodiscard]] Time settled() const { return settled_; }
    [[nodiscard]] bool is_following() const { return given_until_ != max_time; }
    void persist(Archive& archive);

    // While it follows the present, it leaves such rows alone.
    std::function<bool(const Batch& rows, size_t row)> is_overtaken;
    // Such a row has been withheld, so no other row has had its readings.
    std::function<bool(const Batch& rows, size_t row)> is_owed;
    TimeRange range;  // Rows outside it are left alone.
    Tolerance tolerance;
    Time revisions_before = min_time;  // A new row before this is a revision, since other rows have had its readings.
    bool moves = false;                // So is any new row for the past, and the one that is open once rows have moved.
    // The live query counts the increase of the late readings in a later row. Its rows before this have been given.
    Time bridged_until = min_time;
    bool distrusts_first_rows = false;  // The history may have lost the reading before a sensor's first row.
    bool sends_stubs = false;           // Its rows end lines, on which late readings may lie.

private:
    struct Sensor {
        Time done = min_time;  // The time of its last row.
        Time first = min_time;
        bool has_moved = false;
        bool was_given = false;

        void persist(Archive& archive) { archive(1, done, 2, has_moved, 3, first, 4, was_given); }
    };
    struct Given;
    class Difference;

    [[nodiscard]] bool skips(const Batch& rows, size_t row) const { return is_following() && is_overtaken(rows, row); }
    Sensor& sensor_of(const Batch& rows, size_t row);
    void withdraw(Time before, KeyFilter& keys, Ledger& ledger);
    // `due` has, by sensor, the times in which a given row that is not among `rows` is withdrawn.
    void publish_difference(const Batch& rows, const Batch& given, std::span<const TimeRange> due, Ledger& ledger);
    void add_given(const Given& given, const Batch& rows, size_t begin, size_t end, Difference& difference);
    void add_new(const Batch& rows, size_t begin, size_t end, Difference& difference);

    std::map<std::string, Sensor, std::less<>> sensors_;
    Time settled_ = min_time;
    Time given_until_ = max_time;  // No other row than the rerun's has been given from this time on.
    Time following_since_ = max_time;
};

}  // namespace decant::history
