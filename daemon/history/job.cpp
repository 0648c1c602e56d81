#include "daemon/history/job.h"

#include "engine/base/collect.h"

namespace decant::history {
namespace {

constexpr FrameId job_id{"job"};

bool has_lines(const Chain& chain) {
    return std::ranges::any_of(chain.plan().output.schema.fields, &Field::lined);
}

// What is learned from other readings is never quite the same, and no better for it.
Comparer::Tolerance tolerance_for(const Chain& chain, const Order& order, const Lead& lead) {
    // Revised readings come from another daemon, with their errors stated.
    if (!chain.learns && (!chain.learns_noise || order.has_revisions)) return {};
    const bool learns_accuracy = chain.learns || chain.conserves || chain.has_twins;
    if (order.purpose == Order::Purpose::reprocess)
        return lead.is_whole ? Comparer::Tolerance() : Comparer::Tolerance{0, learns_accuracy ? 0.2 : 0, 0.2};
    // A correction is meant, however small it is.
    return {.value = chain.learns && !order.has_edits ? 0.1 : 0, .accuracy = learns_accuracy ? 1.0 : 0, .bar = 1};
}

}  // namespace

void Job::start(Order order) {
    const Chain& chain = host_.chain();
    const Streams& streams = host_.streams();
    order_ = std::move(order);
    comparer_.range = order_.rows;
    comparer_.revisions_before = order_.revisions_before;
    // A line says which time it stands for, so a receiver counts none twice. As a revision, a backlog would not reach
    // it.
    comparer_.moves = chain.moves && !has_lines(chain);
    awaited_.resize(streams.size());
    if (order_.purpose == Order::Purpose::late) {
        comparer_.range.from = first_row_for(order_, chain, streams);
        if (order_.covers.from < order_.covers.to) comparer_.range.from = order_.covers.from;
        memory_ = memory_of(chain, streams, order_.late.from);
        if (chain.conserves && has_gone_past(order_, chain, streams)) comparer_.bridged_until = order_.given_until;
    }
    std::optional<Shelf>& given = host_.ledger().shelf;
    lead_ = lead_before(comparer_.range.from, order_, chain, streams, given ? &*given : nullptr);
    cursor_ = lead_.from;
    comparer_.tolerance = tolerance_for(chain, order_, lead_);
    comparer_.distrusts_first_rows = chain.conserves && streams.back()->shelf.lost_until() != min_time;
    find_end(min_time);

    Rerun::Saved saved;
    for (const std::deque<Tuning>* tunings : host_.present().tunings)
        saved.tunings.push_back(tuning_at(*tunings, cursor_));
    check(static_cast<bool>(make_rerun(std::move(saved))), "a query's past parameters are valid");
}

Status Job::make_rerun(Rerun::Saved saved) {
    DECANT_LET(made, Rerun::make(host_.chain(), std::move(saved), *this, own_rejects_, other_rejects_));
    rerun_ = std::move(made);
    comparer_.is_overtaken = std::bind_front(&JobHost::is_overtaken, &host_);
    comparer_.sends_stubs = order_.purpose == Order::Purpose::late && has_lines(host_.chain());
    comparer_.is_owed = std::bind_front(&JobHost::is_owed, &host_);
    make_filters();
    return Ok{};
}

void Job::make_filters() {
    const Chain& chain = host_.chain();
    all_sensors_.clear();
    absent_sensors_.clear();
    for (size_t i = 0; i < chain.streams.size(); ++i) {
        all_sensors_.push_back(filter_for(chain, chain.streams[i]->schema, order_.partitions));
        absent_sensors_.push_back({[this, i](std::string_view key) {
            return !lead_.present[i].contains(key) && all_sensors_[i].takes(key);
        }});
    }
    own_rows_ = filter_for(chain, chain.plan().output.schema, order_.partitions);
    own_sensors_.assign(chain.streams.size() + 1, {});
}

void Job::persist(Archive& archive) {
    archive(1, order_, 2, lead_, 3, comparer_, 4, cursor_, 5, progress_, 6, awaited_, 7, back_at_, 8, memory_, 9,
            held_until_, 10, newest_, 11, notices_);
}

std::string Job::save() {
    Rerun::Saved saved = rerun_->save();
    return snapshot_of(job_id, 1, *this, 2, saved);
}

Status Job::restore(std::string_view saved) {
    Rerun::Saved rerun;
    DECANT_TRY(restore_from(saved, job_id, 1, *this, 2, rerun));
    if (awaited_.size() != host_.streams().size()) return Error{"bad_state", "a revision is of other streams"};
    lead_.present.resize(awaited_.size());
    return make_rerun(std::move(rerun));
}

Time Job::end_of_step(size_t readings) const {
    const bool is_far = cursor_ < lead_.all_from;
    Time end = is_far ? lead_.all_from : max_time;
    for (size_t i = 0; i < all_sensors_.size(); ++i)
        end = std::min(end, host_.streams()[i]->shelf.end_of_step(cursor_, readings,
                                                                  (is_far ? absent_sensors_ : all_sensors_)[i]));
    return end;
}

Job::Outcome Job::step(Time to) {
    if (const Time lost_until =
            std::ranges::max(collect(host_.streams(), [](auto* one) { return one->shelf.lost_until(); }));
        lost_until > cursor_) {
        if (order_.purpose != Order::Purpose::warm && lost_until > comparer_.range.from) return Outcome::lost;
        cursor_ = lost_until;
    }
    const Time start = cursor_;
    if (cursor_ < lead_.all_from) play(std::min(to, lead_.all_from));
    if (cursor_ < to) play(to);
    // A damaged block shows only when it is read.
    const auto has_lost = [&](const StreamHistory* one) {
        return one->shelf.lost_until() > std::max(start, comparer_.range.from);
    };
    if (order_.purpose != Order::Purpose::warm && std::ranges::any_of(host_.streams(), has_lost)) return Outcome::lost;
    find_end(min_time);
    if (to == max_time) catch_up();
    publish();
    if (order_.purpose == Order::Purpose::warm) return to == max_time ? Outcome::caught_up : Outcome::goes_on;
    if (is_done()) return Outcome::done;
    if (to != max_time) return Outcome::goes_on;

    const Chain& chain = host_.chain();
    const bool ends = order_.purpose == Order::Purpose::reprocess && comparer_.range.to <= order_.given_until;
    if (chain.is_stale && (chain.moves || ends || order_.has_edits)) comparer_.withdraw_rest(own_rows_, host_.ledger());
    if (ends) return Outcome::done;
    if (order_.purpose == Order::Purpose::reprocess) comparer_.revisions_before = progress_.watermark;
    comparer_.follow(clock_of(host_.streams().back()->stream()) + 1, host_.ledger());
    lead_ = {};
    return Outcome::caught_up;
}

void Job::play(Time to) {
    const bool is_far = cursor_ < lead_.all_from;
    std::vector<Batch> readings;
    for (size_t i = 0; i < all_sensors_.size(); ++i) {
        Batch& rows = readings.emplace_back(
            host_.streams()[i]->shelf.read({cursor_, to}, (is_far ? absent_sensors_ : all_sensors_)[i]));
        await_sensors(i, rows);
        keep_standing(rows);
        if (lead_.starts.empty()) continue;
        std::vector<uint32_t> started;
        for (uint32_t row = 0; row < rows.size(); ++row) {
            const auto start = lead_.starts.find(rows.keys->key(rows.sensors[row]));
            if (start == lead_.starts.end() || rows.times[row] >= start->second) started.push_back(row);
        }
        rows.retain(started);
    }
    if (to > comparer_.range.from) lead_.starts.clear();
    rerun_->play(readings, to, host_.present());
    cursor_ = to;
}

void Job::catch_up() {
    const Streams& streams = host_.streams();
    rerun_->retune(host_.present());
    for (size_t i = 0; i < streams.size(); ++i) {
        Progress progress = streams[i]->progress();
        progress.flush = streams[i]->is_flushed();
        rerun_->advance(i, progress);
    }
}

void Job::await_sensors(size_t stream, const Batch& readings) {
    if (order_.purpose != Order::Purpose::late || host_.chain().lasts || host_.chain().is_pointwise) return;
    auto& awaited = awaited_[stream];
    SensorMemo noted;
    noted.follow(readings.keys);
    for (size_t row = 0; row < readings.size(); ++row) {
        const Time time = readings.times[row];
        if (order_.late.contains(time)) {
            noted.holds_for(readings.sensors[row], [&](std::string_view key) { return awaited.emplace(key).second; });
        } else if (time >= order_.late.to && !awaited.empty() && readings.revisions[row] >= 0) {
            const auto lacks = [&](const Column& column) { return column.type == Type::real && column.null_at(row); };
            if (host_.chain().bridges && std::ranges::any_of(readings.columns, lacks)) continue;
            const auto found = awaited.find(readings.keys->key(readings.sensors[row]));
            if (found == awaited.end()) continue;
            awaited.erase(found);
            back_at_ = std::max(back_at_, time);
        }
    }
}

void Job::find_end(Time at_least) {
    const Chain& chain = host_.chain();
    if (order_.purpose != Order::Purpose::late) return;
    const auto is_empty = [](const auto& sensors) { return sensors.empty(); };
    const bool are_back = cursor_ >= order_.late.to && std::ranges::all_of(awaited_, is_empty);
    Time end = chain.conserves ? max_time : order_.late.to + (2 * chain.forget_after) + memory_;
    if (are_back) end = std::max(order_.late.to, back_at_ + 1) + memory_;
    if (chain.is_pointwise) end = order_.late.to;
    comparer_.range.to = chain.lasts ? max_time : std::max({end, held_until_, at_least, order_.covers.to});
}

void Job::publish() {
    const Chain& chain = host_.chain();
    if (!produced_.rows().empty()) {
        Batch rows = produced_.rows();
        std::vector<uint32_t> order = in_order(rows);
        // Its stages take the silence of the partitions that it has given up for loss.
        SensorMemo own;
        own.follow(rows.keys);
        const auto is_own = [&](std::string_view key) { return own_rows_.takes(key); };
        std::erase_if(order,
                      [&](uint32_t row) { return !rows.kept(row) || !own.holds_for(rows.sensors[row], is_own); });
        rows.retain(order);
        if (!rows.empty()) newest_ = std::max(newest_, rows.times.back());
        if (order_.purpose == Order::Purpose::warm)
            host_.offer_warmed(rows);
        else
            host_.offer(comparer_.take(std::move(rows), host_.ledger()));
        produced_.clear();
    }
    if (order_.purpose == Order::Purpose::warm || progress_.watermark == min_time) return;
    // Where rows may be stale, only forgetting makes sure that a sensor has none to come.
    const Duration slack = chain.is_stale ? 2 * (chain.forget_after + chain.span) : 0;
    const Time settled = slack == 0 ? progress_.watermark : floor_to(progress_.watermark - slack, slack / 16);
    comparer_.settle(settled, own_rows_, host_.ledger());
}

void Job::follow(size_t stream, const Batch& readings) {
    SensorMemo& own = own_sensors_[stream];
    own.follow(readings.keys);
    const auto is_own = [&](std::string_view key) { return all_sensors_[stream].takes(key); };
    std::vector<uint32_t> picked;
    for (uint32_t row = 0; row < readings.size(); ++row)
        if (own.holds_for(readings.sensors[row], is_own)) picked.push_back(row);
    if (picked.empty()) return;
    Batch rows = readings.blank();
    rows.append(readings, picked);
    await_sensors(stream, rows);
    rerun_->retune(host_.present());
    rerun_->push(stream, rows);
    publish();
    // A row that either side has made while it was this job's stays this job's.
    find_end(std::min(comparer_.range.to, newest_ + 1));
}

void Job::follow(size_t stream, const Progress& progress) {
    rerun_->advance(stream, progress);
    rerun_->retune(host_.present());
    publish();
}

void Job::take_over(const Batch& rows, size_t row, bool is_unseen) {
    if (order_.unseen.size() >= limits::held_readings) order_.unseen.clear();
    if (is_unseen) order_.unseen.insert(print_of_place(rows, row));
    order_.late.to = std::max(order_.late.to, end_of(rows, row));
    find_end(comparer_.range.to);
}

bool Job::owns(const Batch& rows, size_t row) {
    if (!comparer_.range.contains(rows.times[row])) return false;
    SensorMemo& own = own_sensors_.back();
    own.follow(rows.keys);
    if (!own.holds_for(rows.sensors[row], [&](std::string_view key) { return own_rows_.takes(key); })) return false;
    newest_ = std::max(newest_, rows.times[row]);
    return !comparer_.lets_pass(rows, row);
}

void Job::give_up(const Partitions& partitions) {
    order_.partitions.remove(partitions);
    make_filters();
}

std::vector<HealthNotice> Job::notices() const {
    return collect(notices_, [](const auto& entry) {
        const auto& [event, time, detail] = entry.second;
        return HealthNotice{event, time, entry.first.first, entry.first.second, detail};
    });
}

bool Job::Rejects::is_unseen(const Batch& batch, size_t row) const {
    return is_own_ && !job_.order_.unseen.empty() && job_.order_.unseen.contains(print_of_place(batch, row));
}

void Job::Rejects::reject(Reason reason, const std::function<std::string()>& detail, const Schema& schema,
                          const Batch& batch, size_t row) {
    const bool counts = is_unseen(batch, row);
    if (reason == Reason::late && job_.comparer_.is_following() && job_.host_.take_late(schema, batch, row, counts))
        return;
    if (counts) job_.host_.reject_counts().count_row(reason, detail, schema, batch, row);
}

void Job::Rejects::reject_by_rule(const std::string& rule, const Schema& schema, const Batch& batch, size_t row) {
    if (is_unseen(batch, row)) job_.host_.reject_counts().reject_by_rule(rule, schema, batch, row);
}

void Job::Rejects::revisit(const Schema& schema, std::string_view key, Time from, Time to) {
    if (job_.order_.purpose == Order::Purpose::warm && to >= job_.comparer_.range.from)
        job_.host_.reject_counts().revisit(schema, key, from, to);
}

void Job::Rejects::notice(const HealthNotice& notice) {
    const bool is_state = notice.event != HealthEvent::shifted && notice.event != HealthEvent::forgotten;
    if (is_own_ && is_state && job_.order_.purpose == Order::Purpose::warm)
        job_.notices_[{notice.key, notice.column}] = {notice.event, notice.time, notice.detail};
}

}  // namespace decant::history
