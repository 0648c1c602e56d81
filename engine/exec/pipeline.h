// A running plan. The same events in the same order always give the same rows. One thread at a time may use it.
#pragma once

#include <memory>
#include <string>
#include <vector>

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
    // Refused if the proposal was made for another epoch than the present one.
    Status apply(const Parameters& proposal);
    [[nodiscard]] std::string snapshot();

    [[nodiscard]] Time oldest_usable() const override;
    [[nodiscard]] const Parameters& parameters() const { return parameters_; }
    [[nodiscard]] const std::shared_ptr<const Plan>& plan() const { return plan_; }

private:
    Pipeline(std::shared_ptr<const Plan> plan, Parameters parameters, Receiver& output, RowRejects& rejects);
    [[nodiscard]] Time open_from() const;
    void persist(Archive& archive);

    std::shared_ptr<const Plan> plan_;
    Parameters parameters_;
    RowRejects& rejects_;
    KeyMapper keys_;
    Batch input_;
    std::vector<uint32_t> taken_;
    std::vector<std::unique_ptr<Operator>> operators_;
};

}  // namespace decant
