// The live side of a query's history: its rows, its late readings, and its succession.
#include "daemon/history/query_history.h"

#include <spdlog/spdlog.h>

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

bool has_same_windows(const Chain& one, const Chain& other) {
    const auto& window = one.plan().output.window;
    const auto& other_window = other.plan().output.window;
    return one.span == other.span && one.moves == other.moves && window.has_value() == other_window.has_value() &&
           (!window || !other_window || window->text() == other_window->text());
}

}  // namespace

void QueryHistory::attach(RunningQuery& query, const RunningStream& stream, Chain chain) {
    query_ = &query;
    stream_ = &stream;
    if (chain_ && !has_same_windows(*chain_, chain) && ledger_.newest != min_time) {
        revisions_before_ = std::max({revisions_before_, ledger_.newest + 1, frontier_});
        old_span_ = std::max(old_span_, chain_->span);
    }
    if (chain_ && chain_->keys != chain.keys) backlog_.widen_to_all();
    chain_ = std::make_unique<Chain>(std::move(chain));
    keep_rows_of(*query.spec);
    ledger_.publisher = &query.publisher;
    ledger_.on_amended = std::bind_front(&QueryHistory::pass_to_readers, this);
    query.readers.set_observer(this);
    query.reject_counts.takes_late = [this](const Schema& schema, const Batch& rows, size_t row) {
        return take_turned_away(schema, rows, row, true);
    };
    query.reject_counts.on_revisit = std::bind_front(&QueryHistory::revisit, this);
}

void QueryHistory::keep_rows_of(const QuerySpec& spec) {
    const Schema& schema = spec.plan->output.schema;
    std::optional<Shelf>& shelf = ledger_.shelf;
    const auto has_same_keys = [&] { return std::ranges::equal(shelf->schema().keys, schema.keys, same_name); };
    if (shelf && (spec.history == 0 || !has_same_keys())) {
        shelf->discard();
        shelf.reset();
    }
    if (spec.history == 0) return;
    query_->readers.keep_no_recent_rows();
    if (shelf) return shelf->follow(schema);
    shelf.emplace(store_, schema, [this] { return is_attached() ? stream_->gate.clock() : min_time; });
    if (ledger_.newest != min_time) revise_only_before(ledger_.newest + 1);
}

void QueryHistory::link(Streams streams, std::vector<QueryHistory*> upstream, std::vector<QueryHistory*> sources) {
    unlink();
    links_ = {std::move(streams), std::move(upstream), std::move(sources), std::move(links_.readers)};
    for (size_t place = 0; place < links_.streams.size(); ++place)
        links_.streams[place]->followers.emplace_back(this, place);
    for (QueryHistory* source : links_.sources) source->links_.readers.push_back(this);
}

void QueryHistory::unlink() {
    for (StreamHistory* stream : std::exchange(links_.streams, {}))
        std::erase_if(stream->followers, [&](const auto& follower) { return follower.first == this; });
    for (QueryHistory* source : std::exchange(links_.sources, {})) std::erase(source->links_.readers, this);
    links_.upstream.clear();
}

void QueryHistory::start() {
    const Plan& plan = *query_->spec->plan;
    const Succession succession = std::exchange(succession_, Succession::none);
    const bool keeps_tunings = succession != Succession::none && std::ranges::all_of(tunings_, [&](const Tuning& one) {
                                   return static_cast<bool>(plan.validate({0, one.values}));
                               });
    if (!keeps_tunings) tunings_ = {{min_time, query_->pipeline->parameters().values}};
    const Time watermark = stream_->gate.progress().watermark;
    edited_at_ = succession == Succession::none ? chain_->first_affected(watermark) : frontier_;
    if (succession == Succession::none) frontier_ = query_->readers.progress().watermark;
    cold_until_ = succession == Succession::warm || watermark == min_time ? min_time : clock_of(*stream_) + 1;
    if (streams().empty() || !ledger_.shelf) {
        reprocess_.reset();
        count_lost(backlog_.drop_where([](Time /*time*/) { return true; }));
    }
    if (succession == Succession::carry_over) {
        if (!plan.tunables.empty()) query_->set_parameters(tunings_.back().values, {});
        if (const Status taken = restore_from(std::exchange(carried_, {}), handover_id, *query_->pipeline); !taken)
            spdlog::error("{} has lost its open windows: {}", query_->spec->name, taken.error().text());
    }
    query_->is_waiting = succession == Succession::warm && !streams().empty();
    if (query_->is_waiting) handover_.from = std::min(handover_.from, warms_from(*chain_));
    if (ledger_.newest != min_time) guard_until_ = std::max(guard_until_, ledger_.newest + 1);
    // The live queries above give other rows for these partitions than their subscribers get.
    for (const QueryHistory* above : links_.upstream)
        for (const std::unique_ptr<Job>& patch : above->patches_) {
            const Partitions& partitions = patch->order().partitions;
            if (partitions.is_all_but) backlog_.add(std::nullopt, {watermark, watermark + 1});
            for (const std::string& partition : partitions.named)
                backlog_.add(chain_->partition_of({.keys = above->chain_->keys, .fields{}}, partition),
                             {watermark, watermark + 1});
        }
}

void QueryHistory::start_now() {
    const Time clock = stream_->gate.clock();
    if (ledger_.shelf && clock != min_time && query_->publisher.rows() > 0) ledger_.shelf->start_at(clock + 1);
    frontier_ = query_->readers.progress().watermark;
}

Time QueryHistory::warms_from(const Chain& next) const {
    Time open = stream_->gate.progress().watermark;
    // Each sensor's last window stays open until its next reading.
    if (next.follows_own_clocks && !next.is_pointwise)
        for (const SensorId sensor : stream_->health.known())
            open = std::min(open, stream_->health.sensor(sensor).last);
    return std::min(is_warming()            ? handover_.from
                    : frontier_ == min_time ? max_time
                                            : frontier_,
                    next.first_affected(open));
}

bool QueryHistory::can_warm(const Chain& next, const Streams& streams) const {
    if (streams.empty() || &streams.back()->stream() != stream_ || stream_->gate.clock() == min_time) return false;
    if (next.follows_own_clocks && !ledger_.shelf) return false;
    return warms_from(next) >= whole_from(next, streams);
}

void QueryHistory::retire(Succession succession) {
    // Only a query that is whole can close its windows, or hand them on.
    if (is_warming() && succession != Succession::warm) {
        start_job(true);
        while (is_warming()) step(prepare_step(limits::held_readings));
    }
    if (succession == Succession::warm) {
        const Time from = warms_from(*chain_);
        if (!is_warming()) handover_ = {.watermark = stream_->gate.progress().watermark, .span = chain_->span};
        handover_.from = from;
    }
    if (succession == Succession::carry_over) carried_ = snapshot_of(handover_id, *query_->pipeline);
    if (job_ && job_->order().purpose == Order::Purpose::late) backlog_.put_back(job_->order());
    job_.reset();
    for (const std::unique_ptr<Job>& patch : std::exchange(patches_, {})) {
        // The live query would not give the rows that the patch still owes.
        const TimeRange owed{std::max(patch->progress().watermark, patch->rows().from),
                             std::min(frontier_, patch->rows().to)};
        if (owed.from < owed.to) backlog_.put_back({.partitions = patch->order().partitions, .late = owed});
        if (succession == Succession::warm) handover_.from = std::min(handover_.from, frontier_);
    }
    succession_ = succession;
    if (succession != Succession::none) query_->detach();
}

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
    if (ledger_.newest != min_time && rows.revisions.is_all(0))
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
    const Time in_time = in_time_from(stream);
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
        if (can_revise(time))
            backlog_.add(is_held_up(time) ? std::nullopt : partition, {time, time + 1}, is_revision);
        else if (is_revision || is_warming())
            count_late(schema, readings, row);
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
    backlog_.add(partition, {rows.times[row], end_of(rows, row)});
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
    for (const std::unique_ptr<Job>& patch : patches_) patch->follow(stream, progress);
    std::erase_if(patches_, [](const auto& patch) { return patch->is_done(); });
}

void QueryHistory::note_tuning() {
    constexpr size_t most = 10'000;
    const std::vector<double>& values = query_->pipeline->parameters().values;
    if (values == tunings_.back().values) return;
    const Time at = std::max(std::min(newest_reading_, stream_->gate.clock()), stream_->gate.progress().watermark);
    if (at <= tunings_.back().at)
        tunings_.back().values = values;
    else
        tunings_.push_back({at, values});
    if (tunings_.size() <= most) return;
    // Rows whose sizes are no longer known cannot be revised.
    tunings_.pop_front();
    if (ledger_.shelf && tunings_.front().at > reach()) ledger_.shelf->start_at(tunings_.front().at);
}

}  // namespace decant::history
