// The completeness of one series on each calendar day.
#pragma once

#include "daemon/cli/report/gap_finder.h"
#include "daemon/reports/report.h"
#include "engine/data/zone.h"

namespace decant {

// Numbers the days of a zone from 1 January 1970.
class DayNumbers {
public:
    // Under `marks_end`, midnight belongs to the day before.
    DayNumbers(Zone zone, bool marks_end) : zone_(std::move(zone)), shift_(marks_end ? 1 : 0) {}

    int64_t day_of(Time time);
    [[nodiscard]] Time start_of(int64_t number) const { return zone_.from_local(number * day).first + shift_; }

private:
    Zone zone_;
    Duration shift_;
    // The day that was last asked for.
    int64_t number_ = 0;
    Time start_ = max_time;
    Time end_ = max_time;
};

class DailyCompleteness {
public:
    // If it `is_planned`, a day expects its length over the period. If not, its rows and those that their pace shows
    // to be lacking.
    DailyCompleteness(DayNumbers numbers, int64_t first, int64_t last, bool is_planned);

    void add(const CleanPoint& point);
    void add(const EmptyStretch& lacking_rows);
    // `first`, and a `completeness` for each day from it on, which is null where nothing was expected.
    [[nodiscard]] Json to_json() const;

private:
    // In nanoseconds if there is a plan, and otherwise in rows.
    struct Cover {
        double measured = 0;
        double expected = 0;
    };

    void add(int64_t number, double measured, double expected);

    DayNumbers numbers_;
    int64_t first_;
    bool is_planned_;
    std::vector<Cover> days_;
};

}  // namespace decant
