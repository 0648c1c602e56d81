#include "daemon/history/open_lines.h"

namespace decant::history {
namespace {

// Elsewhere the query waits by itself, or a job's rows would go out as revisions.
bool can_wait(const Chain& chain) {
    return !chain.streams.back()->timing.replay && !chain.is_pointwise && !chain.follows_own_clocks && !chain.moves &&
           !chain.conserves;
}

TimeRange hull_of(TimeRange one, TimeRange other) {
    return {std::min(one.from, other.from), std::max(one.to, other.to)};
}

}  // namespace

void OpenLines::note(const Batch& readings, const Chain& chain) {
    if (!can_wait(chain)) return;
    for (size_t field = 0; field < readings.columns.size(); ++field) {
        const Column& column = readings.columns[field];
        if (column.type != Type::real || (lines_.empty() && column.quality.line.is_all({}))) continue;
        for (size_t row = 0; row < readings.size(); ++row) {
            const LineSegment& line = column.quality.line[row];
            if (line.rows == 0 && column.null_at(row)) continue;
            const std::string_view key = readings.keys->key(readings.sensors[row]);
            const std::string name = std::string(key) + std::to_string(field);
            const auto known = lines_.find(name);
            if (known == lines_.end() ? line.rows == 0 : readings.times[row] < known->second.start) continue;
            const std::string partition = chain.partition_of(chain.streams.back()->schema, key).value_or("");
            close(name);
            if (line.rows > 0) open(name, {readings.times[row], partition});
            longest_ = std::max<Duration>(longest_, std::llround(line.seconds * second));
            order_if_whole(partition);
        }
    }
}

// Nothing tells a steady sensor from one that has died, but the lengths that lines have had.
void OpenLines::advance(Time clock, const Chain& chain) {
    const Duration history = std::min(chain.streams.back()->history, chain.queries.back()->history);
    const Duration patience =
        std::min({(2 * longest_) + std::max(chain.span, minute), chain.forget_after, history / 4});
    while (!by_start_.empty() && by_start_.begin()->first + patience < clock) {
        const std::string name = by_start_.begin()->second;
        const std::string partition = lines_.at(name).partition;
        close(name);
        order_if_whole(partition);
    }
}

bool OpenLines::close_all() {
    lines_.clear();
    by_start_.clear();
    by_partition_.clear();
    while (!owed_.empty()) order_if_whole(std::string(owed_.begin()->first));
    return !due_.empty();
}

void OpenLines::open(const std::string& name, Line line) {
    by_start_.emplace(line.start, name);
    by_partition_.emplace(line.partition, line.start);
    lines_[name] = std::move(line);
}

void OpenLines::close(const std::string& name) {
    const auto line = lines_.extract(name);
    if (!line) return;
    by_start_.erase(std::pair(line.mapped().start, name));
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
    TimeRange& due = due_.try_emplace(partition, rows).first->second;
    due = hull_of(due, rows);
}

bool OpenLines::withhold(const std::string& partition, const Batch& rows, size_t row) {
    const Time time = rows.times[row];
    const Time needs = time + std::llround(rows.span_ns[row]);
    if (known_until(partition) >= needs) return false;
    Owed& owed = owed_[partition];
    owed = {hull_of(owed.rows, {time, time + 1}), std::min(owed.needs, needs)};
    return true;
}

bool OpenLines::is_due(const std::string& partition, Time time) const {
    const auto due = due_.find(partition);
    return due != due_.end() && due->second.contains(time);
}

void OpenLines::hand_over(const Partitions& partitions) {
    std::erase_if(due_, [&](const auto& due) { return backlog_.empty() || partitions.contains(due.first); });
}

void OpenLines::persist(Archive& archive) {
    archive(1, lines_, 2, owed_, 3, due_, 4, longest_);
    if (!archive.reading()) return;
    by_start_.clear();
    by_partition_.clear();
    for (auto& [name, line] : std::exchange(lines_, {})) open(name, std::move(line));
}

}  // namespace decant::history
