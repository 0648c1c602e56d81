// How a QueryHistory takes on a running query, and hands over to the one that replaces it.
#include <spdlog/spdlog.h>

#include "daemon/history/query_history.h"

namespace decant::history {
namespace {

bool has_same_windows(const Chain& one, const Chain& other) {
    const auto& window = one.plan().output.window;
    const auto& other_window = other.plan().output.window;
    return one.span == other.span && one.moves == other.moves && window.has_value() == other_window.has_value() &&
           (!window || !other_window || window->text() == other_window->text());
}

OwnValues changes_between(const OwnValues& before, OwnValues after) {
    for (const auto& [key, values] : before) after.try_emplace(key);
    return after;
}

void take_over(RunningQuery& query, Tuning last) {
    if (!query.tuner.goal().options.per_sensor) last.own.clear();
    if (!query.spec->plan->tunables.empty()) query.set_parameters({0, last.values, last.own}, {});
}

}  // namespace

void QueryHistory::attach(RunningQuery& query, const RunningStream& stream, Chain chain) {
    query_ = &query;
    stream_ = &stream;
    if (chain_ && !has_same_windows(*chain_, chain) && ledger_.newest != min_time) {
        revisions_before_ = std::max({revisions_before_, ledger_.newest + 1, frontier_});
        old_span_ = std::max(old_span_, chain_->span);
    }
    if (chain_) open_lines_.follow(*chain_, chain);
    if (chain_ && chain_->keys != chain.keys) backlog_.widen_to_all();
    chain_ = std::make_unique<Chain>(std::move(chain));
    keep_rows_of(*query.spec);
    ledger_.publisher = &query.publisher;
    ledger_.on_amended = std::bind_front(&QueryHistory::pass_to_readers, this);
    ledger_.without_withheld = std::bind_front(&QueryHistory::without_withheld, this);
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
                                   return static_cast<bool>(plan.validate({0, one.values, one.own}));
                               });
    if (!keeps_tunings) {
        tunings_ = {{min_time, query_->pipeline->parameters().values, query_->pipeline->parameters().own}};
        noted_changes_ = 0;
    }
    // The sensors of a new definition go back to its own values, unless it takes over below.
    query_->unnoted = changes_between(tuning_at(tunings_, max_time).own, query_->pipeline->parameters().own);
    const Time watermark = stream_->gate.progress().watermark;
    edited_at_ = succession == Succession::none ? chain_->first_affected(watermark) : frontier_;
    if (succession == Succession::none) frontier_ = query_->readers.progress().watermark;
    cold_until_ = succession == Succession::warm || watermark == min_time ? min_time : clock_of(*stream_) + 1;
    if (streams().empty() || !ledger_.shelf) {
        reprocess_.reset();
        open_lines_.close_all();
        count_lost(backlog_.drop_where([](Time /*time*/) { return true; }));
        open_lines_.start_job({});
    }
    if (succession == Succession::carry_over) {
        take_over(*query_, tuning_at(tunings_, max_time));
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
    const Time given = frontier_ == min_time ? max_time : frontier_;
    return std::min(is_warming() ? handover_.from : given, next.first_affected(open));
}

bool QueryHistory::can_warm(const Chain& next, const Streams& streams) const {
    if (streams.empty() || &streams.back()->stream() != stream_ || stream_->gate.clock() == min_time) return false;
    if (next.follows_own_clocks && !ledger_.shelf) return false;
    return warms_from(next) >= whole_from(next, streams);
}

void QueryHistory::give_withheld() {
    if (!open_lines_.close_all() || is_warming()) return;
    const std::optional<TimeRange> reprocess = std::exchange(reprocess_, std::nullopt);
    if (job_ && job_->order().purpose == Order::Purpose::reprocess) job_.reset();
    while (has_work(true)) step(prepare_step(limits::held_readings));
    reprocess_ = reprocess;
}

void QueryHistory::retire(Succession succession) {
    if (succession == Succession::none) give_withheld();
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

}  // namespace decant::history
