// The jobs that a QueryHistory runs, one at a time.
#include <numeric>
#include <spdlog/spdlog.h>

#include "daemon/history/query_history.h"
#include "daemon/history/table_effects.h"
#include "engine/base/collect.h"

namespace decant::history {

Rerun::Present QueryHistory::present() const {
    return {collect(streams(), [](const StreamHistory* stream) { return stream->progress().watermark; }),
            collect(links_.upstream, [](const QueryHistory* query) { return &query->tunings_; }), !is_warming()};
}

void QueryHistory::reprocess(TimeRange period) {
    if (streams().empty() || !ledger_.shelf) return;
    if (reprocess_) period = {std::min(period.from, reprocess_->from), std::max(period.to, reprocess_->to)};
    reprocess_ = period;
    if (job_ && job_->order().purpose == Order::Purpose::reprocess) job_.reset();
    for (QueryHistory* reader : links_.readers)
        reader->reprocess(
            {reader->chain_->first_affected(period.from), period.to == max_time ? max_time : period.to + chain_->span});
}

TimeRange QueryHistory::revisable_times() const {
    TimeRange times{max_time, min_time};
    for (const StreamHistory* stream : streams())
        if (stream->shelf.last() != min_time)
            times = {std::min(times.from, stream->shelf.first() - stream->longest_line),
                     std::max(times.to, stream->after_newest())};
    if (times.from >= times.to) return {max_time, min_time};
    // A table may be joined to windows, whose rows are older than their readings.
    times.from = std::max(chain_->first_affected(times.from), earliest_time);
    for (Time end = times.to; times.from < end;) {
        const Time middle = std::midpoint(times.from, end);
        if (can_revise(middle))
            end = middle;
        else
            times.from = middle + 1;
    }
    return times;
}

void QueryHistory::revise_for(const command::EditTable& edit, const Table& table) {
    if (!is_attached() || streams().empty()) return;
    const Effects effects = effects_of(edit, table, *chain_, streams());
    const TimeRange kept = effects.empty() ? TimeRange() : revisable_times();
    for (const auto& [partition, all] : effects)
        if (const TimeRange times{std::max(all.from, kept.from), std::min(all.to, kept.to)}; times.from < times.to)
            backlog_.add_edited(is_held_up(times.to - 1) ? std::nullopt : partition, times);
}

bool QueryHistory::is_beyond_reach(const command::EditTable& edit, const Table& table) const {
    if (!is_attached() || ledger_.newest == min_time) return false;
    if (moves_readings_before(ledger_.newest + 1, edit, table, *chain_)) return true;
    const Effects effects = effects_of(edit, table, *chain_, {});
    if (effects.empty()) return false;
    // A history that has lost nothing knows that there was no earlier reading.
    const bool is_whole = !streams().empty() && std::ranges::all_of(streams(), &StreamHistory::is_whole);
    const Time reached = std::min(revisable_times().from, ledger_.newest + 1);
    return (!is_whole || streams().back()->shelf.first() < reached) &&
           std::ranges::any_of(effects, [&](const auto& effect) { return effect.second.from < reached; });
}

bool QueryHistory::has_work(bool at_once) const {
    if (!is_attached() || streams().empty()) return false;
    // A cold query above would feed this one once it is warm.
    if (std::ranges::any_of(links_.upstream, [&](const auto* above) { return above != this && above->is_warming(); }))
        return false;
    return job_ || is_warming() || reprocess_ || (at_once ? !backlog_.empty() : backlog_.is_ripe());
}

Time QueryHistory::prepare_step(size_t readings) {
    if (!job_) start_job();
    return job_ ? job_->end_of_step(readings) : min_time;
}

Order QueryHistory::order_to_reprocess(TimeRange period) const {
    // The live query gives the rows from here on. But where rows follow from the ones before, it would give others.
    const Time given = ledger_.newest == min_time ? frontier_ : std::max(frontier_, ledger_.newest + 1);
    const Time end =
        period.to == max_time && chain_->moves ? max_time : std::min(period.to, std::max(given, cold_until_));
    const bool is_whole = ledger_.shelf && ledger_.shelf->lost_until() == min_time &&
                          query_->spec->history >= chain_->streams.back()->history;
    return {.purpose = Order::Purpose::reprocess,
            .partitions = {.is_all_but = true, .named{}},
            .rows = {std::max({period.from, whole_from(*chain_, streams()), is_whole ? min_time : reach()}), end},
            .revisions_before = max_time,
            .given_until = period.to == max_time || !chain_->moves ? std::max(given, earliest_time) : period.to};
}

TimeRange QueryHistory::on_both_grids(TimeRange range, const Order& order) {
    const std::optional<WindowSpec>& window = chain_->plan().output.window;
    if (range.from >= revisions_before_ || old_span_ == 0 || !window || window->hop != 0 || chain_->moves ||
        !ledger_.shelf)
        return range;
    const Time earliest = std::max({whole_from(*chain_, streams()), ledger_.shelf->lost_until(), earliest_time});
    return widen_to_both_grids(range, order, *chain_, earliest, old_span_, *ledger_.shelf);
}

std::optional<Order> QueryHistory::order_for_backlog() {
    const Time stored =
        std::max(whole_from(*chain_, streams(), Reach::stored), ledger_.shelf ? ledger_.shelf->lost_until() : max_time);
    if (stored != min_time)
        count_lost(backlog_.drop_where([&](Time time) { return chain_->first_affected(time) < stored; }));
    if (backlog_.empty()) return std::nullopt;
    Order order = backlog_.take(clock_of(*stream_));
    const Time first = chain_->first_affected(order.late.from);
    order.rows.from = std::max(std::min(edited_at_, first), stored);
    // A row that an edge has moved must be no first row here either.
    const bool moves = order.has_revisions && !chain_->plan().output.window;
    order.revisions_before = std::max(moves ? order.late.to : min_time, revisions_before_);
    order.given_until = frontier_;
    if (first < revisions_before_) order.covers = on_both_grids({std::max(first, stored), order.late.to}, order);
    return order;
}

void QueryHistory::start_job(bool is_hasty) {
    for (QueryHistory* query : links_.upstream) query->note_tuning();
    std::optional<Order> order;
    if (is_warming()) {
        order = {.purpose = Order::Purpose::warm,
                 .partitions = {.is_all_but = true, .named{}},
                 .rows = {handover_.from},
                 .is_hasty = is_hasty};
    } else if (reprocess_) {
        order = order_to_reprocess(*reprocess_);
        if (order->rows.from >= order->rows.to) return reprocess_.reset();
        order->rows = on_both_grids(order->rows, *order);
    } else {
        order = order_for_backlog();
        open_lines_.start_job(order ? order->partitions : Partitions());
    }
    if (!order) return;
    job_ = std::make_unique<Job>(static_cast<JobHost&>(*this));
    job_->start(std::move(*order));
}

void QueryHistory::step(Time to) {
    if (!job_) return;
    // It takes over from the patches of its partitions, which lack the late readings.
    Time held_until = min_time;
    for (const std::unique_ptr<Job>& patch : patches_)
        if (patch->order().partitions.meets(job_->order().partitions))
            held_until = std::max(held_until, patch->rows().to);
    job_->hold_until(held_until);
    maker_ = OpenLines::Maker::job;
    const Job::Outcome outcome = job_->step(to);
    maker_ = OpenLines::Maker::other;
    if (outcome == Job::Outcome::goes_on) return;
    open_lines_.end_job();
    if (outcome == Job::Outcome::lost) return abandon_job();
    const Order::Purpose purpose = job_->order().purpose;
    if (purpose == Order::Purpose::reprocess) {
        const TimeRange period = std::exchange(reprocess_, std::nullopt).value_or(TimeRange());
        if (period.from <= reach() && period.to >= edited_at_) {
            edited_at_ = revisions_before_ = min_time;
            old_span_ = 0;
        }
        if (period.to >= cold_until_) cold_until_ = min_time;
    }
    if (purpose == Order::Purpose::warm)
        hand_over();
    else if (outcome == Job::Outcome::caught_up)
        adopt_as_patch();
    job_.reset();
}

void QueryHistory::hand_over() {
    const Status taken = restore_from(snapshot_of(handover_id, job_->rerun().last()), handover_id, *query_->pipeline);
    if (!taken) spdlog::error("{} starts afresh: {}", query_->spec->name, taken.error().text());
    query_->is_waiting = false;
    Progress progress = job_->progress();
    progress.flush = progress.last = progress.sweep = false;
    frontier_ = min_time;
    query_->readers.advance(progress);
    // Troubles that are over raise no alert, and those that last go on as this query's.
    for (const HealthNotice& notice : job_->notices()) query_->reject_counts.notice(notice);
}

void QueryHistory::adopt_as_patch() {
    constexpr size_t most_patches = 16;
    for (const std::unique_ptr<Job>& patch : patches_)
        if (patch->order().partitions.meets(job_->order().partitions)) patch->give_up(job_->order().partitions);
    std::erase_if(patches_, [](const auto& patch) { return patch->is_done(); });
    patches_.push_back(std::move(job_));
    if (patches_.size() <= most_patches) return;
    // One job takes over from the smaller half.
    std::vector<const Job*> by_size = collect(patches_, [](const auto& patch) -> const Job* { return patch.get(); });
    std::ranges::stable_sort(by_size, {}, [](const Job* patch) {
        return std::pair(patch->order().partitions.is_all_but, patch->order().partitions.named.size());
    });
    for (const Job* patch : std::span(by_size).first(by_size.size() / 2)) {
        const Time from = std::max(patch->progress().watermark, patch->rows().from);
        backlog_.put_back({.partitions = patch->order().partitions, .late = {from, from + 1}});
    }
}

void QueryHistory::abandon_job() {
    const std::unique_ptr<Job> job = std::move(job_);
    // A REPROCESS starts again, on what is left.
    if (job->order().purpose != Order::Purpose::reprocess) count_lost(job->order().unseen.size());
}

void QueryHistory::count_lost(size_t readings) {
    const Problem problem{Reason::late, "the history has since lost input of the rows that it bears on"};
    for (size_t i = 0; i < readings; ++i) query_->reject_counts.reject_line("", problem, "");
}

Time QueryHistory::oldest_needed() const {
    const Time waiting =
        backlog_.empty() ? max_time
                         : chain_->first_affected(backlog_.earliest()) - std::max(chain_->forget_after, chain_->within);
    return std::min(waiting, job_ ? job_->cursor() : max_time);
}

bool QueryHistory::has_work_from(std::chrono::steady_clock::time_point time, bool briefly) const {
    return is_warming() || (has_work(true) && (briefly || !(reprocess_ || backlog_.has_grown_since(time))));
}

PastFigures QueryHistory::figures() const {
    PastFigures figures{.revised = ledger_.revised, .is_revising = has_work(true) || is_warming()};
    if (const std::optional<Shelf>& shelf = ledger_.shelf) {
        figures.oldest = shelf->first_from(reach());
        figures.whole_from = shelf->lost_until() == min_time && shelf->first() >= reach() ? min_time : reach();
        figures.bytes = shelf->stored_bytes();
    }
    if (!reprocess_) return figures;
    const bool runs = job_ && job_->order().purpose == Order::Purpose::reprocess;
    const TimeRange rows = runs ? job_->rows() : order_to_reprocess(*reprocess_).rows;
    const Time to = std::min(rows.to, std::max(clock_of(*stream_), earliest_time));
    const Time from = std::clamp(std::max(rows.from, streams().back()->shelf.first()), std::min(to, earliest_time), to);
    const double done =
        runs && from < to ? to_seconds(std::clamp(job_->cursor(), from, to) - from) / to_seconds(to - from) : 0;
    figures.reprocess = {from, to, done};
    return figures;
}

void QueryHistory::persist(Archive& archive) {
    if (!archive.reading() && query_->unnoted && !query_->unnoted->empty()) note_tuning();
    std::vector<Tuning> tunings(tunings_.begin(), tunings_.end());
    std::vector<TimeRange> reprocess(reprocess_ ? 1 : 0, reprocess_.value_or(TimeRange()));
    std::string job = job_ ? job_->save() : "";
    std::vector<std::string> patches = collect(patches_, &Job::save);
    archive(1, ledger_.newest, 2, ledger_.revised, 3, backlog_, 4, tunings, 5, reprocess, 6, handover_, 7, frontier_, 8,
            newest_reading_, 9, guard_until_, 10, edited_at_, 11, revisions_before_, 12, query_->is_waiting, 13, job,
            14, patches, 16, old_span_, 17, cold_until_, 18, noted_changes_, 19, open_lines_);
    if (ledger_.shelf) archive(15, *ledger_.shelf);
    if (!archive.reading()) return;
    const auto is_valid = [&](const Tuning& one) {
        return static_cast<bool>(chain_->plan().validate({0, one.values, one.own}));
    };
    if (!tunings.empty() && std::ranges::all_of(tunings, is_valid)) tunings_.assign(tunings.begin(), tunings.end());
    if (streams().empty()) {
        backlog_ = {};
        query_->is_waiting = false;
        return;
    }
    if (!reprocess.empty()) reprocess_ = reprocess.front();
    restore_jobs(job, patches);
}

// A job whose stages cannot be restored starts again.
void QueryHistory::restore_jobs(const std::string& job, const std::vector<std::string>& patches) {
    const auto restored = [&](const std::string& saved) {
        auto made = std::make_unique<Job>(static_cast<JobHost&>(*this));
        if (made->restore(saved)) return made;
        if (made->order().purpose == Order::Purpose::late) backlog_.put_back(made->order());
        return std::unique_ptr<Job>();
    };
    if (!job.empty()) job_ = restored(job);
    for (const std::string& patch : patches)
        if (auto made = restored(patch)) patches_.push_back(std::move(made));
}

}  // namespace decant::history
