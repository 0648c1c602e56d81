#include "daemon/runtime/running_query.h"

namespace decant {

RunningQuery::RunningQuery(std::shared_ptr<const QuerySpec> definition, const Sources& sources, Publisher output,
                           Ledger account, TuningContext& tuning)
    : spec(std::move(definition)),
      ledger(std::move(account)),
      publisher(std::move(output)),
      pipeline(std::move(*Pipeline::instantiate(spec->plan, spec->plan->starting_parameters(), {}, readers, ledger))),
      tuner(*pipeline, spec->goal, [this] { return publisher.now(); }),
      tuning_(tuning) {
    publisher.follow(spec->plan);
    readers.set_observer(&publisher);
    for (const Pipeline::Input& input : pipeline->branch_inputs())
        inputs_.emplace_back(&sources(input.source), input.receiver);
    inputs_.emplace_back(&sources(spec->source), static_cast<Receiver*>(this));
    for (const auto& [source, input] : inputs_) source->add(*input);
}

void RunningQuery::stop() {
    Progress last = inputs_.back().first->progress();
    last.flush = true;
    pipeline->advance(last);
    for (const auto& [source, input] : inputs_) source->remove(*input);
}

void RunningQuery::advance(const Progress& progress) {
    pipeline->advance(progress);
    if (progress.last) return;
    if (tuning_.thread != nullptr) spare_ingest();
    tuner.step(tuning_.mirror_bytes);
    tune();
}

// Copying rows is the one part of tuning that the ingest thread does itself.
void RunningQuery::spare_ingest() {
    constexpr uint64_t most_rows = 100'000;
    constexpr std::chrono::milliseconds in_time{200};
    const Mirror* mirror = tuner.mirror();
    if (mirror == nullptr || mirror->rows_copied() - rows_copied_ < most_rows) return;
    rows_copied_ = mirror->rows_copied();
    const auto now = std::chrono::steady_clock::now();
    if (now - std::exchange(copied_by_, now) < in_time) tuner.halve_mirror();
}

void RunningQuery::drop_round() {
    if (job_) std::exchange(job_, nullptr)->cancelled = true;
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

void RunningQuery::tune() {
    if (job_ && job_->done) tuner.finish_round(std::move(std::exchange(job_, nullptr)->verdict));
    if (std::optional<Brief> brief = tuner.start_round()) {
        if (tuning_.thread != nullptr)
            tuning_.thread->submit(job_ = std::make_shared<TuningJob>(std::move(*brief)));
        else
            tuner.finish_round(run_round(*brief, [] { return true; }));
    }
    const std::vector<Change> changes = tuner.take_changes();
    if (!changes.empty()) publisher.retune(pipeline->parameters());
    for (const Change& change : changes) tuning_.changes.emplace_back(spec, change);
}

}  // namespace decant
