// The live side of a query's history: its rows, and its late readings.
#include "daemon/history/query_history.h"

namespace decant::history {
namespace {

Batch picked_where(const Batch& rows, const auto& is_picked) {
    std::vector<uint32_t> picked;
    for (uint32_t row = 0; row < rows.size(); ++row)
        if (is_picked(row)) picked.push_back(row);
    Batch part = rows.blank();
    part.append(rows, picked);
    return part;
}

// A sensor that is back with a backlog may have been forgotten, although it has no gap.
bool is_behind_own_clock(const StreamHistory& history, const Batch& readings, size_t row, Time oldest) {
    if ((readings.deliveries[row] & delivery::behind) != 0) return true;
    if (readings.times[row] >= history.progress().watermark) return false;
    const std::string_view key = readings.keys->key(readings.sensors[row]);
    const RunningStream& stream = history.stream();
    return stream.health.last_reading_of(key) == min_time && stream.repeats.first_time_of(key) < oldest;
}

}  // namespace

void QueryHistory::push(const Batch& batch) {
    if (patches_.empty()) return offer(batch);
    offer(picked_where(batch, [&](size_t row) {
        return std::ranges::none_of(patches_, [&](const auto& patch) { return patch->owns(batch, row); });
    }));
}

void QueryHistory::advance(const Progress& progress) {
    // Windows open again when the stream drops a wrong clock. The host's own clock does show such times twice.
    if (progress.watermark < frontier_ && ledger_.newest != min_time && !stream_->spec()->timing.stamped_on_arrival)
        guard_until_ = std::max(guard_until_, ledger_.newest + 1);
    frontier_ = progress.watermark;
    query_->publisher.advance(progress);
}

bool QueryHistory::guards(const Batch& rows) const {
    if (rows.empty() || chain_->is_pointwise || streams().empty() || !ledger_.shelf) return false;
    // A sensor that was forgotten or flushed may come back inside its last window.
    if (chain_->is_stale && chain_->plan().output.window) return true;
    return guard_until_ != min_time && std::ranges::min(rows.times) < guard_until_;
}

// A row that has been given is worked out again with all its readings, and goes out as a revision.
void QueryHistory::offer(const Batch& rows) {
    if (!guards(rows)) return ledger_.publish(rows);
    const std::vector<bool> is_given = ledger_.overlaps(rows);
    const Schema& schema = chain_->plan().output.schema;
    ledger_.publish(picked_where(rows, [&](size_t row) {
        if (!is_given[row] || !rows.kept(row) || !take_late(schema, rows, row, false)) return true;
        for (QueryHistory* reader : links_.readers) reader->take_turned_away(schema, rows, row, false);
        return false;
    }));
}

void QueryHistory::offer_warmed(const Batch& all) {
    const Batch rows = picked_where(all, [&](size_t row) { return all.times[row] >= handover_.from; });
    if (rows.empty()) return;
    const std::optional<WindowSpec>& window = chain_->plan().output.window;
    const bool is_past_known = chain_->follows_own_clocks && window && window->hop == 0;
    const std::vector<bool> is_given = ledger_.overlaps(rows, is_past_known ? handover_.span : 0);
    query_->readers.push(picked_where(rows, [&](size_t row) {
        // The old query has given a part of this window.
        if (is_given[row] && rows.span_ns[row] > 0 && end_of(rows, row) > handover_.watermark && !chain_->is_stale)
            take_late(chain_->plan().output.schema, rows, row, false);
        return !is_given[row];
    }));
}

// A query that cannot be worked out again may still have the window open.
void QueryHistory::pass_to_readers(const Batch& rows) {
    guard_until_ = std::max(guard_until_, std::ranges::max(rows.times) + 1);
    const Schema& schema = chain_->plan().output.schema;
    for (QueryHistory* reader : links_.readers) {
        const bool takes_rows = rows.revisions.is_all(0) && same_name(reader->query_->spec->source, query_->spec->name);
        const Batch missed = picked_where(
            rows, [&](size_t row) { return rows.times[row] < frontier_ && !reader->can_revise(rows.times[row]); });
        if (takes_rows && !missed.empty() && !reader->is_warming() && !reader->query_->is_suspended())
            reader->query_->pipeline->push(missed);
        else
            for (size_t row = 0; row < missed.size(); ++row) reader->count_late(schema, missed, row);
    }
}

std::optional<Batch> QueryHistory::without_withheld(const Batch& rows) {
    if (open_lines_.empty() || streams().empty() || streams().back()->is_flushed()) [[likely]]
        return std::nullopt;
    // A reader that cannot be revised has had the live row, and would take the job's for another.
    const auto can_be_given_later = [&](Time time) {
        return can_revise(time) &&
               std::ranges::all_of(links_.readers, [&](const auto* reader) { return reader->can_revise(time); });
    };
    return picked_where(rows, [&](size_t row) {
        const auto partition = chain_->partition_of(chain_->plan().output.schema, rows.keys->key(rows.sensors[row]));
        return !partition || !rows.kept(row) || !can_be_given_later(rows.times[row]) ||
               !open_lines_.withhold(*partition, rows, row, maker_);
    });
}

bool QueryHistory::is_owed(const Batch& rows, size_t row) const {
    if (open_lines_.empty()) return false;
    const auto partition = chain_->partition_of(chain_->plan().output.schema, rows.keys->key(rows.sensors[row]));
    return partition && open_lines_.is_owed(*partition, rows.times[row]);
}

void QueryHistory::add_to_backlog(const std::optional<std::string>& partition, TimeRange times, bool is_revision) {
    backlog_.add(partition, times, is_revision);
    if (partition) open_lines_.note_late(*partition, times.from);
}

Time QueryHistory::reach() const {
    if (!ledger_.shelf) return max_time;
    return std::max(ledger_.shelf->lost_until(),
                    start_of_history(*stream_, query_->spec->history + chain_->span, wall_()));
}

bool QueryHistory::can_revise(Time time) const {
    if (streams().empty() || !ledger_.shelf) return false;
    const auto has_it = [&](const StreamHistory* stream) { return time >= stream->reach(); };
    const Time row = chain_->first_affected(time);
    return std::ranges::all_of(streams(), has_it) && row >= whole_from(*chain_, streams()) && row >= reach();
}

// From this time on the live query either uses a reading as if it had come in order, or turns it away.
Time QueryHistory::in_time_from(size_t stream) const {
    const Time watermark = streams()[stream]->progress().watermark;
    if (is_warming()) return watermark;
    if (chain_->is_pointwise || chain_->follows_own_clocks || (chain_->starts_tumbling && !chain_->is_stale))
        return min_time;
    // A join does not wait for a live stream that has fallen behind, nor after a FLUSH.
    const Progress& own = streams().back()->progress();
    if (stream + 1 == streams().size()) return watermark;
    const Time flushed = own.sealed == min_time ? min_time : own.sealed + 1;
    return std::max({watermark, flushed, chain_->streams.back()->timing.replay ? min_time : own.watermark});
}

void QueryHistory::foresee(size_t stream, const Batch& readings, Time oldest) {
    note_tuning();
    if (stream + 1 == streams().size()) open_lines_.note(readings, *chain_);
    const Time in_time = in_time_from(stream);
    if (streams()[stream]->longest_line > 0) foresee_lines(stream, readings, in_time);
    const Time played = job_ ? job_->cursor() : min_time;
    const bool has_own_clocks = chain_->streams[stream]->timing.clock_per_sensor && !chain_->is_pointwise;
    if (oldest >= std::max(in_time, played) && readings.revisions.is_all(0) && !has_own_clocks) [[likely]]
        return;
    const Schema& schema = chain_->streams[stream]->schema;
    for (size_t row = 0; row < readings.size(); ++row) {
        const Time time = readings.times[row];
        const bool is_revision = readings.revisions[row] != 0;
        const bool is_behind = has_own_clocks && is_behind_own_clock(*streams()[stream], readings, row, oldest);
        if (time >= std::max(in_time, played) && !is_revision && !is_behind) continue;
        const auto partition = chain_->partition_of(schema, readings.keys->key(readings.sensors[row]));
        const bool is_missed = time < played && job_->order().partitions.contains(partition.value_or(""));
        if (time >= in_time && !is_missed && !is_revision && !is_behind) continue;
        const Time start = can_revise(readings.line_start(row)) ? readings.line_start(row) : time;
        if (can_revise(time))
            add_to_backlog(is_held_up(time) ? std::nullopt : partition, {start, time + 1}, is_revision);
        else if (is_revision || is_warming())
            count_late(schema, readings, row);
    }
}

// A row may be in time while the start of its line is not. A recording's query has waited for it.
void QueryHistory::foresee_lines(size_t stream, const Batch& readings, Time in_time) {
    const StreamSpec& spec = *chain_->streams[stream];
    for (size_t row = 0; row < readings.size() && !spec.timing.replay; ++row) {
        const Time start = readings.line_start(row);
        if (start < in_time && readings.times[row] >= in_time && can_revise(start))
            add_to_backlog(chain_->partition_of(spec.schema, readings.keys->key(readings.sensors[row])),
                           {start, readings.times[row] + 1});
    }
}

void QueryHistory::count_late(const Schema& schema, const Batch& rows, size_t row) {
    const auto detail = [] { return "the history does not hold all the input of the rows that it bears on"; };
    query_->reject_counts.count_row(Reason::late, detail, schema, rows, row);
}

bool QueryHistory::take_late(const Schema& schema, const Batch& rows, size_t row, bool is_unseen) {
    if (!can_revise(rows.times[row])) return false;
    auto partition = chain_->partition_of(schema, rows.keys->key(rows.sensors[row]));
    if (is_held_up(rows.times[row])) partition.reset();
    // The row that ends a line bears on all of it, as far as that is kept.
    const Time start = rows.line_start(row);
    add_to_backlog(partition, {can_revise(start) ? start : rows.times[row], end_of(rows, row)});
    if (is_unseen) backlog_.add_unseen(partition, rows.times[row], print_of_place(rows, row));
    return true;
}

void QueryHistory::revisit(const Schema& schema, std::string_view key, Time from, Time to) {
    for (QueryHistory* reader : links_.readers) reader->revisit(schema, key, from, to);
    if (can_revise(from)) backlog_.add(chain_->partition_of(schema, key), {from, to});
}

bool QueryHistory::take_turned_away(const Schema& schema, const Batch& rows, size_t row, bool is_unseen) {
    for (QueryHistory* reader : links_.readers) reader->take_turned_away(schema, rows, row, false);
    if (!patches_.empty() && can_revise(rows.times[row])) {
        const auto partition = chain_->partition_of(schema, rows.keys->key(rows.sensors[row]));
        const auto owner = std::ranges::find_if(patches_, [&](const auto& patch) {
            return partition && patch->order().partitions.contains(*partition) &&
                   chain_->first_affected(rows.times[row]) >= std::max(patch->rows().from, patch->progress().watermark);
        });
        if (owner != patches_.end() && !chain_->is_stale) {
            (*owner)->take_over(rows, row, is_unseen);
            return true;
        }
    }
    return take_late(schema, rows, row, is_unseen);
}

void QueryHistory::follow(size_t stream, const Batch& readings) {
    if (stream + 1 == streams().size() && !query_->spec->plan->tunables.empty())
        newest_reading_ = std::max(newest_reading_, std::ranges::max(readings.times));
    for (const std::unique_ptr<Job>& patch : patches_) patch->follow(stream, readings);
}

void QueryHistory::follow(size_t stream, const Progress& progress) {
    note_tuning();
    if (stream + 1 == streams().size()) open_lines_.advance(progress.flush ? max_time : clock_of(*stream_));
    for (const std::unique_ptr<Job>& patch : patches_) patch->follow(stream, progress);
    std::erase_if(patches_, [](const auto& patch) { return patch->is_done(); });
}

void QueryHistory::note_tuning() {
    constexpr size_t most = 10'000;
    const std::vector<double>& values = query_->pipeline->parameters().values;
    const OwnValues own = std::exchange(query_->unnoted, OwnValues()).value_or(OwnValues());
    if (values == tunings_.back().values && own.empty()) return;
    const Time at = std::max(std::min(newest_reading_, stream_->gate.clock()), stream_->gate.progress().watermark);
    // The periods of devices change all the time, and their stage allows for a change that comes a little early.
    const bool sleeps = query_->tuner.graph().sleep_parameter() != Quantity::not_tuned && values.size() == 1;
    const Duration blur = sleeps ? query_->spec->history / Duration{most / 2} : 0;
    if (at > tunings_.back().at + blur) tunings_.push_back({at, {}});
    tunings_.back().values = values;
    for (const auto& [key, its] : own)
        noted_changes_ += tunings_.back().own.insert_or_assign(key, its).second ? 1U : 0U;
    while (tunings_.size() > 1 && (tunings_.size() > most || noted_changes_ > limits::noted_tunings)) {
        // Rows whose sizes are no longer known cannot be revised.
        noted_changes_ -= std::min(noted_changes_, tunings_[1].own.size());
        update_own(tunings_[0].own, tunings_[1].own);
        tunings_[1].own = std::move(tunings_[0].own);
        tunings_.pop_front();
        if (ledger_.shelf && tunings_.front().at > reach()) ledger_.shelf->start_at(tunings_.front().at);
    }
}

}  // namespace decant::history
