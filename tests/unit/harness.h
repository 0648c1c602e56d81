// A stream and a query with no runtime around them, so that a test can cut, stop and restore them at will.
#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "daemon/runtime/fanout.h"
#include "engine/clock/watermark_gate.h"
#include "engine/exec/pipeline.h"
#include "engine/formats/encoder.h"
#include "lang/binder.h"

namespace decant::testing {

struct Compiled {
    std::shared_ptr<const StreamSpec> stream;
    std::shared_ptr<const Plan> plan;
};

// A script of one stream and one query. It may read any table, and gets `sensor,room` for s0 to s3; and
// any model, which predicts v from w.
Result<Compiled> try_compile(const std::string& script);
// Throws if the script is wrong.
Compiled compile(const std::string& script);

// Everything that leaves a query, as text.
class Transcript final : public Receiver, public RowRejects {
public:
    explicit Transcript(const Plan& plan) : encoder_(Encoder::make(plan.output.schema, plan.level, {})) {}

    void push(const Batch& batch) override { encoder_->encode(batch, min_time, rows); }
    void advance(const Progress& /*progress*/) override {}
    void reject(Reason reason, const std::function<std::string()>& detail, const Schema& schema, const Batch& batch,
                size_t row) override;

    std::string rows;
    // In no order: stages take turns a batch at a time.
    std::multiset<std::string> rejects;

private:
    std::unique_ptr<Encoder> encoder_;
};

struct Snapshots {
    std::string gate;
    std::string pipeline;
};

// A gate and the pipeline behind it.
class Rig {
public:
    Rig(const Compiled& compiled, Receiver& output, RowRejects& rejects, const Snapshots& from = {},
        const std::optional<Parameters>& parameters = {});

    Snapshots snapshot() { return {gate.snapshot(), pipeline->snapshot()}; }

    Fanout readers{false};
    WatermarkGate gate;
    std::unique_ptr<Pipeline> pipeline;
};

}  // namespace decant::testing
