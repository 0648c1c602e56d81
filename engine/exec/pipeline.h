// A running plan. The same events in the same order always give the same rows. One thread at a time may use it.
#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "engine/exec/gauge.h"
#include "engine/exec/operator.h"
#include "engine/plan/plan.h"

namespace decant {

class Pipeline final : public Receiver {
public:
    // The only way to get one: for a start (`snapshot` is empty), a restore, a mirror or a test. With a snapshot,
    // parameters that differ from those it was taken under take effect as a swap does.
    // `output` and `rejects` must outlive the pipeline.
    static Result<std::unique_ptr<Pipeline>> instantiate(std::shared_ptr<const Plan> plan, const Parameters& parameters,
                                                         std::string_view snapshot, Receiver& output,
                                                         RowRejects& rejects);

    void push(const Batch& batch) override;
    void advance(const Progress& progress) override;
    void lose(const Loss& loss) override { operators_.front()->lose(loss); }
    void poll();
    // The pool must outlive the pipeline.
    void use_workers(WorkerPool& pool);
    // So must the brake. Once it is on, stages put off the rest of their work, or reject the rest of their rows.
    void use_brake(Brake& brake);
    // After a small step the recent rates still hold, and so does a proposal that is under way.
    enum class Step : uint8_t { swap, small };
    // Refused if the proposal was made for another epoch than the present one.
    Status apply(const Parameters& proposal, Step step = Step::swap);
    [[nodiscard]] std::string snapshot() { return snapshot_of(state_id(), *this); }
    void persist(Archive& archive);
    // The memory that its state takes, roughly.
    [[nodiscard]] size_t state_bytes() const { return Archive::measure(*this); }

    [[nodiscard]] Time oldest_usable() const override;
    [[nodiscard]] Time next_call() const override;
    struct Input {
        std::string source;
        Pipeline* receiver;
    };
    // The inputs of its JOINs. If they share a stream with the pipeline, they must get each event before it does.
    [[nodiscard]] std::vector<Input> branch_inputs() const;

    // The gauge of the rows that come in, and then one for the rows that leave each stage.
    [[nodiscard]] const std::deque<Gauge>& gauges() const { return gauges_; }
    // The watcher sees what the gauge of that number does, until it is removed. Not while an event is under way.
    void watch(size_t gauge, Receiver& watcher) { watchers_.at(gauge).push_back(&watcher); }
    void unwatch(size_t gauge, Receiver& watcher) { std::erase(watchers_.at(gauge), &watcher); }
    // The pipeline of a stage's branch, which must exist.
    [[nodiscard]] Pipeline& branch(size_t stage) { return *branches_.at(stage); }
    [[nodiscard]] const Pipeline& branch(size_t stage) const { return *branches_.at(stage); }

    // Its tests of its own error bars, and those of its branches.
    void read_audit(const Audit::Reader& reader) const;

    [[nodiscard]] const Parameters& parameters() const { return parameters_; }
    [[nodiscard]] const std::shared_ptr<const Plan>& plan() const { return plan_; }

private:
    Pipeline(std::shared_ptr<const Plan> plan, Parameters parameters, Receiver& output, RowRejects& rejects);
    [[nodiscard]] Time open_from() const;
    void take_parameters(const Parameters& changed, Step step);
    [[nodiscard]] FrameId state_id() const { return {"pipeline", 1, plan_->input.schema.fingerprint()}; }

    std::shared_ptr<const Plan> plan_;
    Parameters parameters_;
    Receiver& output_;
    RowRejects& rejects_;
    Audit audit_;
    KeyMapper keys_;
    Batch input_;
    std::vector<std::vector<Receiver*>> watchers_;
    std::vector<uint32_t> taken_;
    std::vector<std::unique_ptr<Operator>> operators_;
    Operator* rebuilder_ = nullptr;
    std::vector<std::pair<FrameId, Operator*>> stateful_;
    std::map<size_t, std::unique_ptr<Pipeline>> branches_;  // Branches by stage.
    std::deque<Gauge> gauges_;
    Progress progress_;
};

}  // namespace decant
