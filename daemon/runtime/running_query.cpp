#include "daemon/runtime/running_query.h"

namespace decant {

RunningQuery::RunningQuery(std::shared_ptr<const QuerySpec> definition, const Sources& sources, Publisher output,
                           RejectCounts counts, QueryContext& context, const SavedObject* saved)
    : spec(std::move(definition)),
      reject_counts(std::move(counts)),
      readers(context.is_daemon),
      publisher(std::move(output)),
      pipeline(make_pipeline(saved)),
      tuner(*pipeline, publisher.allowance, spec->goal, [this] { return publisher.now(); }),
      context_(context),
      quota_(spec->name, *pipeline, reject_counts, context.is_daemon ? &context.quota_pool : nullptr) {
    if (context.workers > 1) {
        pipeline->use_workers(context.pool);
        publisher.use_workers(context.pool);
    }
    publisher.rejects = &reject_counts;
    publisher.allowance.follow(tuner.caps());
    publisher.follow(spec->plan);
    publisher.retune(pipeline->parameters());
    readers.set_observer(&publisher);
    if (saved != nullptr && saved->is_stopped) return;
    for (const Pipeline::Input& input : pipeline->branch_inputs())
        inputs_.emplace_back(*this, sources(input.source), *input.receiver);
    inputs_.emplace_back(*this, sources(spec->source), *pipeline);
    for (Input& input : inputs_) input.source.add(input, saved == nullptr || saved->snapshot.empty() || !restored);
}

std::unique_ptr<Pipeline> RunningQuery::make_pipeline(const SavedObject* saved) {
    if (saved != nullptr) {
        auto resumed = Pipeline::instantiate(spec->plan, {0, saved->parameters, saved->own_parameters}, saved->snapshot,
                                             readers, reject_counts);
        if (resumed) return std::move(*resumed);
        restored = resumed.error();
    }
    return std::move(*Pipeline::instantiate(spec->plan, spec->plan->starting_parameters(), {}, readers, reject_counts));
}

void RunningQuery::save(SavedObject& saved) {
    saved.parameters = pipeline->parameters().values;
    saved.own_parameters = pipeline->parameters().own;
    saved.snapshot = pipeline->snapshot();
    saved.surroundings = snapshot_of({"query"}, 1, reject_counts, 2, readers, 3, publisher, 4, tuner);
    saved.is_stopped = inputs_.empty();
}

Status RunningQuery::finish_restoring(const SavedObject& saved) {
    DECANT_TRY(restored);
    return restore_from(saved.surroundings, {"query"}, 1, reject_counts, 2, readers, 3, publisher, 4, tuner);
}

void RunningQuery::stop() {
    if (inputs_.empty()) return;
    Progress last = inputs_.back().source.progress();
    last.flush = true;
    quota_.advance_to(*pipeline, last);
    detach();
}

void RunningQuery::detach() {
    for (Input& input : inputs_) input.source.remove(input);
    inputs_.clear();
}

void RunningQuery::Input::push(const Batch& batch) {
    if (query_.is_waiting) return;
    if (is_from() && !query_.context_.keeps_causes) query_.reject_counts.causes.hear(batch);
    query_.quota_.push_to(pipeline_, batch);
}

void RunningQuery::Input::lose(const Loss& loss) {
    if (!query_.is_waiting) pipeline_.lose(loss);
}

void RunningQuery::Input::advance(const Progress& progress) {
    if (query_.is_waiting) return;
    query_.quota_.advance_to(pipeline_, progress);
    if (!is_from()) return;
    if (progress.sweep && !query_.context_.keeps_causes) {
        // As long as the stream lists the sensor, or the query remembers it.
        const Plan& plan = *query_.spec->plan;
        const Duration longest = std::max(plan.output.longest_window, plan.input.timing.silent_after / 5);
        query_.reject_counts.causes.sweep(progress, plan.input.timing.forget_after_for(longest));
    }
    if (!progress.last && !query_.is_suspended()) query_.step_tuner();
}

void RunningQuery::tick() {
    reject_counts.age_examples();
    quota_.tick();
    tune();
}

void RunningQuery::step_tuner() {
    if (context_.thread != nullptr) throttle_mirror();
    tuner.step(context_.mirror_bytes);
    tune();
}

// Copying rows is the one part of tuning that the ingest thread does itself.
void RunningQuery::throttle_mirror() {
    constexpr uint64_t most_rows = 100'000;
    constexpr std::chrono::milliseconds in_time{200};
    const Mirror* mirror = tuner.mirror();
    const bool is_due = mirror != nullptr && mirror->rows_copied() - rows_copied_ >= most_rows;
    if (!is_due && !tuner.is_high_rate()) return;
    const auto now = std::chrono::steady_clock::now();
    const bool is_fast = now - copied_by_ < in_time;
    if (!is_fast) tuner.set_high_rate(false);
    if (!is_due) return;
    rows_copied_ = mirror->rows_copied();
    copied_by_ = now;
    if (!is_fast) return;
    tuner.halve_mirror();
    tuner.set_high_rate(true);
}

void RunningQuery::drop_round() {
    if (job_) std::exchange(job_, nullptr)->cancelled = true;
    offer_.reset();
    has_new_goal_ = true;
}

void RunningQuery::forget_alterations() {
    set_parameters({0, pipeline->parameters().values}, {});
    tuner.set_goal(spec->goal);
    tuner.pause(false);
}

void RunningQuery::alter(const command::Alter& alter) {
    drop_round();
    if (!alter.pinned.empty())
        tuner.pin(alter.pinned, alter.picked ? "pick" : "set");
    else if (!alter.freed.empty())
        tuner.free(alter.freed);
    else if (alter.paused)
        tuner.pause(*alter.paused);
    else
        tuner.set_goal(alter.goal.applied_to(tuner.goal()));
    if (alter.goal.limits || alter.goal.objectives) shown_front.clear();
    tune();
}

void RunningQuery::set_parameters(const Parameters& changed, const std::vector<uint8_t>& pinned) {
    drop_round();
    tuner.resume_with(changed, pinned);
    if (unnoted)
        for (const auto& [key, values] : changed.own) (*unnoted)[key] = values;
    publisher.retune(pipeline->parameters());
}

RemoteSearch* RunningQuery::remote_search() const {
    const auto found = std::ranges::find_if(context_.remote_searches, [&](auto* one) { return one->serves(*spec); });
    return found != context_.remote_searches.end() ? *found : nullptr;
}

void RunningQuery::start_round(RoundInput input) {
    if (context_.thread == nullptr) return tuner.finish_round(run_round(input, [] { return true; }));
    job_ = std::make_shared<TuningJob>(std::move(input));
    RemoteSearch* const remote = job_->input.offered ? nullptr : remote_search();
    return remote != nullptr ? remote->take(spec, job_) : context_.thread->submit(job_);
}

// What another process proposes is replayed here first, and must pass the same test as the daemon's own winner.
void RunningQuery::finish_round() {
    const std::shared_ptr<TuningJob> job = std::exchange(job_, nullptr);
    RoundResult result = std::move(job->result);
    if (job->is_remote) result.remote_replays = std::exchange(result.replays, 0);
    if (job->is_remote && result.proposal) {
        RoundInput check = job->input;
        check.offered = result.proposal;
        offer_ = std::move(result);
        return start_round(std::move(check));
    }
    if (std::optional<RoundResult> offer = std::exchange(offer_, std::nullopt)) {
        result.remote_replays = offer->remote_replays;
        result.mode = offer->mode;
        result.front = std::move(offer->front);
        result.needs_longer_partition = offer->needs_longer_partition;
        if (result.proposal && result.expects.size() == offer->expects.size()) result.infeasible = offer->infeasible;
    }
    tuner.finish_round(std::move(result));
}

void RunningQuery::tune() {
    // In a replay the log says when to swap, and which caps hold.
    const bool is_replay = context_.quota_pool.is_recovering;
    const bool has_new_caps =
        !is_replay && std::exchange(has_new_goal_, false) && !tuner.caps().is_like(publisher.allowance.caps());
    if (has_new_caps) publisher.allowance.follow(tuner.caps());
    tuner.steer(is_replay);
    if (!is_replay && job_ && job_->done) finish_round();
    if (std::optional<RoundInput> input = is_replay ? std::nullopt : tuner.start_round())
        start_round(std::move(*input));
    announce_changes(has_new_caps);
}

void RunningQuery::announce_changes(bool has_new_caps) {
    const std::vector<Change> changes = tuner.take_changes();
    OwnValues own = tuner.take_own_changes();
    if (changes.empty() && own.empty() && !has_new_caps) return;
    publisher.retune(pipeline->parameters());
    if (unnoted)
        for (const auto& [key, values] : own) (*unnoted)[key] = values;
    // A swap of a replay has been announced already, before the restart.
    if (context_.quota_pool.is_recovering) return;
    for (const Change& change : changes) context_.events.changes.emplace_back(spec, change);
    Swap swap{{0, pipeline->parameters().values, std::move(own)}};
    if (has_new_caps) swap.caps.push_back(publisher.allowance.caps());
    context_.events.swaps.emplace_back(spec->name, std::move(swap));
}

}  // namespace decant
