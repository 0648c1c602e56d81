#include "engine/exec/pipeline.h"

namespace decant {
namespace {

class Exit final : public Operator {
public:
    explicit Exit(Receiver& output) : output_(output) {}
    void push(Batch& batch) override { output_.push(batch); }
    void advance(const Progress& progress) override { output_.advance(progress); }
    void persist(Archive& /*archive*/) override {}

private:
    Receiver& output_;
};

}  // namespace

Result<std::unique_ptr<Pipeline>> Pipeline::instantiate(std::shared_ptr<const Plan> plan, const Parameters& parameters,
                                                        std::string_view snapshot, Receiver& output,
                                                        RowRejects& rejects) {
    DECANT_TRY(plan->validate(parameters));
    std::unique_ptr<Pipeline> pipeline(new Pipeline(std::move(plan), parameters, output, rejects));
    if (snapshot.empty()) return pipeline;

    DECANT_LET(archive, Archive::open(snapshot, pipeline->plan_->fingerprint()));
    pipeline->persist(archive);
    DECANT_TRY(archive.finish());
    for (const auto& step : pipeline->operators_) step->apply(parameters);
    return pipeline;
}

Pipeline::Pipeline(std::shared_ptr<const Plan> plan, Parameters parameters, Receiver& output, RowRejects& rejects)
    : plan_(std::move(plan)),
      parameters_(std::move(parameters)),
      rejects_(rejects),
      input_(plan_->input.schema, keys_.table()) {
    OperatorContext context{parameters_, plan_->level,
                            plan_->input.timing.forget_after_for(plan_->output.longest_window), rejects, keys_.table()};
    for (const Stage& stage : plan_->stages) {
        operators_.push_back(stage.instantiate(context));
        if (auto keys = operators_.back()->new_keys()) context.keys = std::move(keys);
    }
    operators_.push_back(std::make_unique<Exit>(output));
    for (size_t i = 1; i < operators_.size(); ++i) operators_[i - 1]->connect(*operators_[i]);
}

void Pipeline::push(const Batch& batch) {
    // A late row is turned away before any stage sees it, just as if the stream's door had done it. So what one query
    // gives never depends on what other queries could still use.
    const Time usable_from = open_from();
    keys_.follow(batch.keys);
    taken_.clear();
    for (uint32_t row = 0; row < batch.size(); ++row) {
        if (batch.times[row] < usable_from) [[unlikely]]
            reject_late(rejects_, plan_->input.schema, batch, row, usable_from);
        else if (keys_.map(batch.sensors[row]) == no_sensor) [[unlikely]]
            reject_over_limit(rejects_, plan_->input.schema, batch, row, "sensors");
        else
            taken_.push_back(row);
    }
    if (taken_.empty()) return;
    input_.clear();
    if (taken_.size() == batch.size())
        input_.append(batch, 0, batch.size());
    else
        input_.append(batch, taken_);
    for (SensorId& sensor : input_.sensors) sensor = keys_.map(sensor);
    operators_.front()->push(input_);
}

void Pipeline::advance(const Progress& progress) {
    operators_.front()->advance(progress);
    if (progress.sweep) keys_.sweep();
}

Status Pipeline::apply(const Parameters& proposal) {
    if (proposal.epoch != parameters_.epoch)
        return Error{"stale_proposal", "the parameters have changed since this proposal was made"};
    DECANT_TRY(plan_->validate(proposal));
    parameters_ = {proposal.epoch + 1, proposal.values};
    for (const auto& step : operators_) step->apply(parameters_);
    return Ok{};
}

// With a clock per sensor nothing is late for the stream, so the query itself counts what it missed.
Time Pipeline::oldest_usable() const {
    return plan_->input.timing.clock_per_sensor ? dawn : open_from();
}

Time Pipeline::open_from() const {
    for (const auto& step : operators_)
        if (const auto time = step->oldest_usable()) return *time;
    return dawn;
}

void Pipeline::persist(Archive& archive) {
    archive(keys_);
    for (const auto& step : operators_) step->persist(archive);
}

std::string Pipeline::snapshot() {
    Archive archive;
    persist(archive);
    return archive.seal(plan_->fingerprint());
}

}  // namespace decant
