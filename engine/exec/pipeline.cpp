#include "engine/exec/pipeline.h"

#include "engine/exec/line_rebuilder.h"
#include "engine/exec/mark_blanker.h"

namespace decant {
namespace {

class Meter final : public Operator {
public:
    Meter(Gauge& gauge, const std::vector<Receiver*>& watchers, bool gauged)
        : gauge_(gauge), watchers_(watchers), gauged_(gauged) {}

    void push(Batch& batch) override {
        if (gauged_) gauge_.observe(batch, min_time);
        for (Receiver* watcher : watchers_) watcher->push(batch);
        next().push(batch);
    }
    void advance(const Progress& progress) override {
        gauge_.advance(progress.watermark);
        for (Receiver* watcher : watchers_) watcher->advance(progress);
        next().advance(progress);
    }

private:
    Gauge& gauge_;
    const std::vector<Receiver*>& watchers_;
    bool gauged_;
};

class Exit final : public Operator {
public:
    explicit Exit(Receiver& output) : output_(output) {}
    void push(Batch& batch) override { output_.push(batch); }
    void advance(const Progress& progress) override { output_.advance(progress); }
    void lose(const Loss& loss) override { output_.lose(loss); }

private:
    Receiver& output_;
};

// Stages do not carry these along, and the rows that they give are first rows.
void forget_origin(Batch& rows) {
    rows.deliveries.fill(delivery::unchecked);
    rows.revisions.fill(0);
}

}  // namespace

Result<std::unique_ptr<Pipeline>> Pipeline::instantiate(std::shared_ptr<const Plan> plan, const Parameters& parameters,
                                                        std::string_view snapshot, Receiver& output,
                                                        RowRejects& rejects) {
    DECANT_TRY(plan->validate(parameters));
    std::unique_ptr<Pipeline> pipeline(new Pipeline(std::move(plan), parameters, output, rejects));
    if (snapshot.empty()) return pipeline;

    DECANT_TRY(restore_from(snapshot, pipeline->state_id(), *pipeline));
    pipeline->take_parameters({0, parameters.values}, Step::small);
    return pipeline;
}

Pipeline::Pipeline(std::shared_ptr<const Plan> plan, Parameters parameters, Receiver& output, RowRejects& rejects)
    : plan_(std::move(plan)),
      parameters_(std::move(parameters)),
      output_(output),
      rejects_(rejects),
      input_(plan_->input.schema, keys_.table()),
      watchers_(plan_->stages.size() + 1) {
    OperatorContext context{
        parameters_, plan_->level,  plan_->input.timing.forget_after_for(plan_->output.longest_window),
        rejects,     keys_.table(), plan_->is_replayed ? nullptr : &audit_};
    const auto add_meter = [&](const Schema& schema) {
        constexpr size_t rows_looked_at = 32;
        Gauge& gauge = gauges_.emplace_back(schema, plan_->level, rows_looked_at);
        operators_.push_back(std::make_unique<Meter>(gauge, watchers_[gauges_.size() - 1], !plan_->is_replayed));
    };
    // No declaration says whether lines will come, so this is no stage of the plan.
    if (const Shape& input = plan_->input; plan_->needs_readings && !input.ordered && !plan_->is_replayed) {
        const LineRebuilder::Spec spec{input.schema, input.is_stream, input.timing.replay};
        rebuilder_ = operators_.emplace_back(std::make_unique<LineRebuilder>(spec, context)).get();
    }
    // Nor is this, since marks may come at any time.
    if (const Shape& input = plan_->input; input.is_stream && input.marks && !plan_->is_replayed)
        operators_.push_back(std::make_unique<MarkBlanker>(*input.marks, input.schema, rejects));
    add_meter(plan_->input.schema);
    for (size_t i = 0; i < plan_->stages.size(); ++i) {
        const Stage& stage = plan_->stages[i];
        if (plan_->is_replayed && plan_->is_idle(i, parameters_)) {
            add_meter(stage.output);
            continue;
        }
        Operator& step = *operators_.emplace_back(stage.instantiate(context));
        if (!stage.state_id.name.empty()) stateful_.emplace_back(stage.state_id, &step);
        if (auto keys = step.new_keys()) context.keys = std::move(keys);
        if (stage.branch)
            branches_[i] =
                std::unique_ptr<Pipeline>(new Pipeline(stage.branch->plan, parameters_, *step.second_input(), rejects));
        add_meter(stage.output);
    }
    operators_.push_back(std::make_unique<Exit>(output));
    for (size_t i = 1; i < operators_.size(); ++i) operators_[i - 1]->connect(*operators_[i]);
}

void Pipeline::push(const Batch& batch) {
    // A late row is turned away before any stage sees it, just as if the stream's gate had done it. So what one query
    // gives never depends on what other queries could still use.
    // The rows of a replay have passed such a gate already.
    const Time usable_from = plan_->is_replayed ? min_time : open_from();
    keys_.follow(batch.keys);
    input_.clear();
    if (std::ranges::all_of(batch.times, [&](Time time) { return time >= usable_from; })) [[likely]] {
        input_.append(batch, 0, batch.size());
        forget_origin(input_);
        if (!batch.empty() && keys_.map_all(input_.sensors)) return operators_.front()->push(input_);
    }
    taken_.clear();
    for (uint32_t row = 0; row < batch.size(); ++row) {
        if (batch.times[row] < usable_from) [[unlikely]] {
            reject_late(rejects_, plan_->input.schema, batch, row, usable_from);
        } else if (keys_.map(batch.sensors[row]) == no_sensor) [[unlikely]] {
            reject_over_limit(rejects_, plan_->input.schema, batch, row, "sensors");
            if (batch.kept(row)) lose(Loss::of_row(batch, row));
        } else {
            taken_.push_back(row);
        }
    }
    if (taken_.empty()) return;
    input_.clear();
    input_.append(batch, taken_);
    forget_origin(input_);
    keys_.map_all(input_.sensors);
    operators_.front()->push(input_);
}

void Pipeline::advance(const Progress& progress) {
    progress_ = progress;
    progress_.flush = progress_.last = progress_.sweep = false;
    // Rows that leave now must find their partners, so the windows of the branches close with them.
    for (const auto& [stage, branch] : branches_) {
        Progress closing = branch->progress_;
        closing.flush = true;
        if (progress.flush && !progress.last) branch->advance(closing);
    }
    operators_.front()->advance(progress);
    if (progress.sweep) keys_.sweep();
}

void Pipeline::read_audit(const Audit::Reader& reader) const {
    audit_.read(reader);
    for (const auto& [stage, branch] : branches_) branch->read_audit(reader);
}

void Pipeline::poll() {
    for (const auto& [stage, branch] : branches_) branch->poll();
    for (const auto& step : operators_) step->poll();
}

void Pipeline::use_workers(WorkerPool& pool) {
    for (const auto& [stage, branch] : branches_) branch->use_workers(pool);
    for (const auto& step : operators_) step->use_workers(pool);
}

void Pipeline::use_brake(Brake& brake) {
    for (const auto& [stage, branch] : branches_) branch->use_brake(brake);
    for (const auto& step : operators_) step->use_brake(brake);
}

Status Pipeline::apply(const Parameters& proposal, Step step) {
    if (proposal.epoch != parameters_.epoch)
        return Error{"stale_proposal", "the parameters have changed since this proposal was made"};
    DECANT_TRY(plan_->validate(proposal));
    take_parameters(proposal, step);
    return Ok{};
}

void Pipeline::take_parameters(const Parameters& changed, Step step) {
    parameters_.values = changed.values;
    update_own(parameters_.own, changed.own);
    if (step == Step::swap) {
        ++parameters_.epoch;
        for (Gauge& gauge : gauges_) gauge.forget_rate();
    }
    for (const auto& one : operators_) one->apply(parameters_);
    for (const auto& [stage, branch] : branches_) branch->take_parameters({0, changed.values}, step);
}

std::vector<Pipeline::Input> Pipeline::branch_inputs() const {
    std::vector<Input> inputs;
    for (const auto& [stage, branch] : branches_) {
        std::ranges::copy(branch->branch_inputs(), std::back_inserter(inputs));
        if (const std::optional<Branch>& planned = plan_->stages[stage].branch)
            inputs.push_back({planned->source, branch.get()});
    }
    return inputs;
}

// With a clock per sensor nothing is late for the stream, so the query itself counts what it missed.
Time Pipeline::oldest_usable() const {
    return plan_->input.timing.clock_per_sensor ? min_time : open_from();
}

Time Pipeline::next_call() const {
    Time call = output_.next_call();
    for (const std::vector<Receiver*>& watchers : watchers_)
        for (const Receiver* watcher : watchers) call = std::min(call, watcher->next_call());
    return call;
}

Time Pipeline::open_from() const {
    for (const auto& step : operators_)
        if (const auto time = step->oldest_usable()) return *time;
    return min_time;
}

void Pipeline::persist(Archive& archive) {
    archive(1, keys_, 2, progress_);
    if (rebuilder_ != nullptr) archive(3, *rebuilder_);
    for (const auto& step : stateful_) archive.framed(step.first, [&] { step.second->persist(archive); });
    for (const auto& branch : branches_)
        archive.framed(branch.second->state_id(), [&] { branch.second->persist(archive); });
}

}  // namespace decant
