#include "daemon/history/open_lines.h"

namespace decant::history {
namespace {

// Elsewhere the query waits by itself, or a job's rows would go out as revisions.
bool can_wait(const Chain& chain) {
    return !chain.streams.back()->timing.replay && !chain.is_pointwise && !chain.follows_own_clocks && !chain.moves &&
           !chain.conserves;
}

// Nothing tells a steady sensor from one that has died. So where others wait for it, its own lines set the limit.
Duration patience_for(Duration longest_line, const Chain& chain) {
    const StreamSpec& stream = *chain.streams.back();
    const Duration most = std::min(chain.forget_after, std::min(stream.history, chain.queries.back()->history) / 4);
    if (chain.keys.size() == stream.schema.keys.size()) return most;
    return std::min(most, (longest_line > 0 ? 2 * std::min(longest_line, most) : hour) + std::max(chain.span, minute));
}

}  // namespace

void OpenLines::note(const Batch& readings, const Chain& chain) {
    if (!can_wait(chain)) return;
    for (size_t field = 0; field < readings.columns.size(); ++field) {
        const Column& column = readings.columns[field];
        if (column.type != Type::real || (lines_.empty() && column.quality.line.is_all({}))) continue;
        for (size_t row = 0; row < readings.size(); ++row) {
            const bool ends_line = column.quality.line[row].rows > 0;
            const std::string_view key = readings.keys->key(readings.sensors[row]);
            const std::string name = std::string(key) + std::to_string(field);
            if (ends_line || (!column.null_at(row) && lines_.contains(name)))
                note_row(name, chain.partition_of(chain.streams.back()->schema, key).value_or(""), readings.times[row],
                         ends_line, chain);
        }
    }
}

void OpenLines::note_row(const std::string& name, const std::string& partition, Time time, bool ends_line,
                         const Chain& chain) {
    Duration longest = 0;
    if (const auto known = lines_.find(name); known != lines_.end()) {
        const Line& last = known->second;
        if (time < last.start) return;
        longest = std::max(time - last.start, last.longest - (last.longest / 16));
    }
    close(name);
    if (ends_line) open(name, {time, time + patience_for(longest, chain), longest, partition});
    order_if_whole(partition);
}

void OpenLines::note_late(const std::string& partition, Time from) {
    if (known_until(partition) == max_time) return;
    Time& late_from = waiting_[partition].late_from;
    late_from = std::min(late_from, from);
}

void OpenLines::advance(Time clock) {
    while (!by_deadline_.empty() && by_deadline_.begin()->first < clock) {
        const std::string name = by_deadline_.begin()->second;
        const std::string partition = lines_.at(name).partition;
        close(name);
        order_if_whole(partition);
    }
}

bool OpenLines::close_all() {
    advance(max_time);
    return !empty();
}

void OpenLines::follow(const Chain& before, const Chain& chain) {
    // The job that was under way has gone back to the backlog.
    for (const auto& [partition, work] : std::exchange(under_way_, {})) {
        Work& waiting = waiting_[partition];
        waiting = {std::min(waiting.rows_from, work.rows_from), std::min(waiting.late_from, work.late_from)};
    }
    if (before.keys != chain.keys || !can_wait(chain) ||
        before.streams.back()->schema.fingerprint() != chain.streams.back()->schema.fingerprint())
        close_all();
}

void OpenLines::open(const std::string& name, Line line) {
    by_deadline_.emplace(line.deadline, name);
    by_partition_.emplace(line.partition, line.start);
    lines_[name] = std::move(line);
}

void OpenLines::close(const std::string& name) {
    const auto line = lines_.extract(name);
    if (!line) return;
    by_deadline_.erase(std::pair(line.mapped().deadline, name));
    by_partition_.extract(std::pair(line.mapped().partition, line.mapped().start));
}

Time OpenLines::known_until(const std::string& partition) const {
    const auto first = by_partition_.lower_bound({partition, min_time});
    return first != by_partition_.end() && first->first == partition ? first->second : max_time;
}

void OpenLines::order_if_whole(const std::string& partition) {
    const auto owed = owed_.find(partition);
    if (owed == owed_.end() || known_until(partition) < owed->second.needs) return;
    const TimeRange rows = owed->second.rows;
    owed_.erase(owed);
    backlog_.add(partition, rows);
    // So the rows are counted as late, if the history is lost before they are given.
    backlog_.add_unseen(partition, rows.from, std::hash<std::string>()(partition));
    Time& rows_from = waiting_[partition].rows_from;
    rows_from = std::min(rows_from, rows.from);
}

bool OpenLines::withhold(const std::string& partition, const Batch& rows, size_t row, Maker maker) {
    const auto late_from = [&](const std::map<std::string, Work>& works) {
        const auto work = works.find(partition);
        return work == works.end() ? max_time : work->second.late_from;
    };
    const Time time = rows.times[row];
    const Time needs = time + std::llround(rows.span_ns[row]);
    const bool lacks_late_line = maker == Maker::job ? late_from(waiting_) <= needs
                                                     : std::min(late_from(waiting_), late_from(under_way_)) != max_time;
    if (!lacks_late_line && known_until(partition) >= needs) return false;
    Owed& owed = owed_[partition];
    owed = {{std::min(owed.rows.from, time), std::max(owed.rows.to, time + 1)}, std::min(owed.needs, needs)};
    order_if_whole(partition);
    return true;
}

bool OpenLines::is_owed(const std::string& partition, Time time) const {
    const auto is_in = [&](const std::map<std::string, Work>& works) {
        const auto work = works.find(partition);
        return work != works.end() && time >= std::min(work->second.rows_from, work->second.late_from);
    };
    const auto owed = owed_.find(partition);
    return (owed != owed_.end() && time >= owed->second.rows.from) || is_in(waiting_) || is_in(under_way_);
}

void OpenLines::start_job(const Partitions& partitions) {
    under_way_.clear();
    std::erase_if(waiting_, [&](const auto& work) {
        if (partitions.contains(work.first)) under_way_.insert(work);
        return backlog_.empty() || partitions.contains(work.first);
    });
}

void OpenLines::persist(Archive& archive) {
    archive(1, lines_, 2, owed_, 3, waiting_, 4, under_way_);
    if (!archive.reading()) return;
    by_deadline_.clear();
    by_partition_.clear();
    for (auto& [name, line] : std::exchange(lines_, {})) open(name, std::move(line));
}

}  // namespace decant::history
