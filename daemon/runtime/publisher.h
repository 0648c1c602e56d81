// Hands the output of a plan to its subscribers, encoding it once for all that want the same form.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "daemon/runtime/byte_meter.h"
#include "daemon/runtime/subscriber.h"
#include "engine/exec/flow.h"
#include "engine/exec/gauge.h"
#include "engine/exec/worker_pool.h"
#include "engine/formats/encoder.h"
#include "engine/plan/plan.h"
#include "optimizer/control/allowance.h"

namespace decant {

// Gives `min_time` where there is no wall clock.
using WallClock = std::function<Time()>;

class Publisher final : public Receiver {
public:
    Publisher(std::shared_ptr<const Plan> plan, WallClock wall);

    // A subscriber leaves by being destroyed. Only what sinks write counts against a limit on bytes.
    void add(const std::shared_ptr<Subscriber>& subscriber, const EncodeOptions& options, bool is_sink = false);
    void remove(const std::shared_ptr<Subscriber>& subscriber);
    // The subscribers stay, and get the new plan's columns.
    void follow(std::shared_ptr<const Plan> plan);
    // The workers share the encoding of large batches.
    void use_workers(WorkerPool& pool) { pool_ = &pool; }
    // Has the encoders' quality windows follow new parameters.
    void retune(const Parameters& parameters);
    void end();
    // Restore it once the sinks are attached, so that their encoders get their state.
    void persist(Archive& archive);

    void push(const Batch& offered) override;
    void advance(const Progress& progress) override;
    // For rows that all have a revision. `blanked` of them lack a value that the row which they replace had.
    void amend(const Batch& offered, size_t blanked);

    [[nodiscard]] const Gauge& gauge() const { return gauge_; }
    [[nodiscard]] Time now() const { return plan_->output.timing.replay ? min_time : wall_(); }
    [[nodiscard]] size_t subscribers() const;
    [[nodiscard]] uint64_t rows() const { return rows_; }
    // Rows that did not reach a subscriber, once for each that missed them.
    [[nodiscard]] uint64_t missed() const { return missed_; }

    // It stays with the subscribers when a query is replaced, and so does what has been spent.
    Allowance allowance;
    RowRejects* rejects = nullptr;  // Hears of the rows that the allowance drops.

private:
    // The subscribers that want the same form.
    struct SubscriberGroup {
        EncodeOptions options;
        std::unique_ptr<Encoder> encoder{};
        std::vector<std::unique_ptr<Encoder>> lane_encoders{};
        std::string header{};
        std::vector<std::weak_ptr<Subscriber>> members{};
    };

    void start(SubscriberGroup& group) const;
    void encode(SubscriberGroup& group, const Batch& batch);
    void deliver(SubscriberGroup& group, const Batch& batch, size_t rows);
    // The batch, with the rows rejected that the allowance has no room for.
    const Batch& admit(const Batch& batch);

    std::shared_ptr<const Plan> plan_;
    Schema schema_;  // With the quality windows that are in force.
    WallClock wall_;
    Gauge gauge_;
    std::vector<SubscriberGroup> groups_;
    ByteMeter meter_;
    Batch admitted_;
    uint64_t rows_ = 0;
    uint64_t missed_ = 0;
    std::string lines_;
    WorkerPool* pool_ = nullptr;
};

}  // namespace decant
