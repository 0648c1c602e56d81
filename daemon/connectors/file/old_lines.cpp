#include "daemon/connectors/file/old_lines.h"

#include <fmt/format.h>

namespace decant {
namespace {

std::vector<uint32_t> stamped_rows_of(const Batch& rows) {
    std::vector<uint32_t> stamped;
    for (uint32_t row = 0; row < rows.size(); ++row)
        if (is_stamped(rows, row)) stamped.push_back(row);
    return stamped;
}

}  // namespace

bool may_need_dates(const StreamSpec& stream, const UnreadLines& lines, Time now) {
    return stream.timing.every > 0 || is_too_vague(stream, now - lines.since);
}

void take_last_lines(Backlogs& backlogs, GatheredRows gathered, const UnreadLines& lines) {
    const StreamSpec& stream = *gathered.stream;
    Batch& rows = gathered.rows;
    const Time now = backlogs.dataflow().arrival();
    const bool have_waited = lines.have_waited(now);
    const Time end = have_waited ? std::min(lines.modified, now) : now;
    if (stream.timing.every > 0) {
        Backlogs::spread(stream, rows, end, [&](size_t row) -> std::optional<Time> {
            const Time last = backlogs.last_heard(stream, rows, row);
            const bool is_first = last == min_time && lines.is_whole_file;
            if (!have_waited && !is_first && !backlogs.follows_silence(stream, rows, row)) return std::nullopt;
            // A later reading of the sensor has come from elsewhere, and says nothing of these.
            if (last != min_time && last <= lines.since + least_wait && last < end) return last;
            return lines.is_whole_file ? min_time : std::min(lines.since, end - stream.timing.every);
        });
        return backlogs.push(gathered.stream, rows);
    }
    std::vector<uint32_t> undated =
        is_too_vague(stream, now - lines.since) ? stamped_rows_of(rows) : std::vector<uint32_t>();
    for (size_t i = 0; i < undated.size(); ++i)
        rows.times[undated[i]] = end - static_cast<Time>(undated.size() - 1 - i);
    if (!undated.empty()) undated.pop_back();
    backlogs.push(gathered.stream, rows, undated,
                  lines.path + ": an old line with no timestamp is of unknown age; write timestamps, or declare EVERY");
}

void take_earlier_lines(Backlogs& backlogs, const GatheredRows& gathered, const UnreadLines& lines) {
    const Time now = backlogs.dataflow().arrival();
    const bool are_old =
        may_need_dates(*gathered.stream, lines, now) && (lines.is_whole_file || lines.have_waited(now));
    if (!are_old) return backlogs.push(gathered.stream, gathered.rows);
    // Not even their levels are used, which would pass for newer than those of the last lines.
    std::vector<uint32_t> dated;
    const Problem problem{Reason::bad_time,
                          fmt::format("{}: a line with no timestamp, more than {} bytes before the end of the file, is "
                                      "of unknown age",
                                      lines.path, most_dated_bytes)};
    for (uint32_t row = 0; row < gathered.rows.size(); ++row) {
        if (is_stamped(gathered.rows, row))
            backlogs.dataflow().reject_line(gathered.stream->name, problem, {});
        else
            dated.push_back(row);
    }
    Batch rest = gathered.rows.blank();
    rest.append(gathered.rows, dated);
    backlogs.push(gathered.stream, rest);
}

}  // namespace decant
