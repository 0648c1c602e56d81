// Hands the output of a plan to its subscribers, encoding it once for all that want the same form.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "daemon/runtime/subscriber.h"
#include "engine/exec/flow.h"
#include "engine/exec/gauge.h"
#include "engine/exec/worker_pool.h"
#include "engine/formats/encoder.h"
#include "engine/plan/plan.h"

namespace decant {

// Gives `min_time` where there is no wall clock.
using WallClock = std::function<Time()>;

class Publisher final : public Receiver {
public:
    Publisher(std::shared_ptr<const Plan> plan, WallClock wall);

    // A subscriber leaves by being destroyed.
    void add(const std::shared_ptr<Subscriber>& subscriber, const EncodeOptions& options);
    void remove(const std::shared_ptr<Subscriber>& subscriber);
    // The subscribers stay, and get the new plan's columns.
    void follow(std::shared_ptr<const Plan> plan);
    // They share the encoding of large batches.
    void use_workers(WorkerPool& pool) { pool_ = &pool; }
    // Their quality windows follow.
    void retune(const Parameters& parameters);
    void end();
    // To be read once the sinks have been added.
    void persist(Archive& archive);

    void push(const Batch& batch) override;
    void advance(const Progress& progress) override;

    [[nodiscard]] const Gauge& gauge() const { return gauge_; }
    [[nodiscard]] Time now() const { return plan_->output.timing.replay ? min_time : wall_(); }
    [[nodiscard]] size_t subscribers() const;
    [[nodiscard]] uint64_t rows() const { return rows_; }
    // Rows that did not reach a subscriber, once for each that missed them.
    [[nodiscard]] uint64_t missed() const { return missed_; }

private:
    struct Audience {
        EncodeOptions options;
        std::unique_ptr<Encoder> encoder{};
        std::vector<std::unique_ptr<Encoder>> lane_encoders{};
        std::string header{};
        std::vector<std::weak_ptr<Subscriber>> members{};
    };

    void start(Audience& audience) const;
    void encode(Audience& audience, const Batch& batch);
    void deliver(Audience& audience, const Batch& batch, size_t rows);

    std::shared_ptr<const Plan> plan_;
    Schema schema_;  // With the quality windows that are in force.
    WallClock wall_;
    Gauge gauge_;
    std::vector<Audience> audiences_;
    uint64_t rows_ = 0;
    uint64_t missed_ = 0;
    std::string lines_;
    WorkerPool* pool_ = nullptr;
};

}  // namespace decant
