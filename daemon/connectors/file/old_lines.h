// Dates the lines of a watched file that have no timestamp, and were not read as they were written.
#pragma once

#include "daemon/runtime/backlog_gatherer.h"

namespace decant {

// What is known of the age of a file's unread lines.
struct UnreadLines {
    Time since = min_time;       // They were written after this,
    Time modified = min_time;    // and the last of them at this time.
    bool is_whole_file = false;  // It may have been written elsewhere, long before `since`.
    std::string path{};

    [[nodiscard]] bool have_waited(Time now) const { return now - since > least_wait; }
};

// Only so much of the end of a file is dated, since that is held in memory.
constexpr uint64_t most_dated_bytes = 4'194'304;

// False if the time of arrival will do for all of them.
bool may_need_dates(const StreamSpec& stream, const UnreadLines& lines, Time now);
// For all the rows up to the end of the file.
void take_last_lines(Backlogs& backlogs, GatheredRows gathered, const UnreadLines& lines);
// For rows that more than `most_dated_bytes` follow.
void take_earlier_lines(Backlogs& backlogs, const GatheredRows& gathered, const UnreadLines& lines);

}  // namespace decant
