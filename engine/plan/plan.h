// A query ready to run. A plan never changes, holds no state, and may be shared between threads.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/data/reject.h"
#include "engine/data/review_marks.h"
#include "engine/data/stream_spec.h"
#include "engine/expr/expr.h"
#include "engine/plan/effect.h"
#include "engine/quality/level.h"

namespace decant {

// What is known about the rows at one point of a plan.
struct Shape {
    Schema schema;
    Timing timing;
    bool is_stream = false;  // These are a stream's own rows.
    bool marks_end = false;
    bool ordered = false;  // Rows come in time order, and those of one timestamp in one batch.
    bool ordered_per_sensor = false;
    bool may_be_stale = false;           // A row may come after the time that the stage above has told.
    bool respaced = false;               // The stream's period no longer holds.
    bool has_period = false;             // The time to a sensor's next row is planned.
    bool wanders = false;                // Rows have their period on average, but lie on no grid.
    bool summarised = false;             // A row stands for a window of readings.
    std::optional<WindowSpec> window{};  // If set, a sensor has one row at most for each of these time windows.
    Duration longest_window = 0;
    bool awaited = false;  // A later stage waits for these rows by their time, and cannot use one that comes after it.
    std::shared_ptr<const ReviewMarks> marks{};  // Those of the stream that the rows come from. May be null.

    // The time from each of a sensor's rows to the next, if it is known before the query runs; else 0.
    [[nodiscard]] Duration fixed_period() const;
};

class Operator;
struct OperatorContext;
struct Plan;

// The second input of a stage.
struct Branch {
    std::string source;                // A stream or a query.
    std::shared_ptr<const Plan> plan;  // Its parameters are among those of the plan that it is part of.
};

struct Stage {
    std::string name;
    std::string text;
    std::string quality_rule;
    std::function<std::unique_ptr<Operator>(const OperatorContext&)> instantiate;
    Schema output;
    std::optional<Branch> branch{};
    Effect effect{};
    FrameId state_id{};  // It has no name if the stage remembers nothing.
};

struct Plan {
    Shape input;
    Shape output;
    std::vector<Stage> stages;
    std::vector<Tunable> tunables;
    Level level;
    bool is_replayed = false;  // Only the optimizer runs it: nobody reads its gauges, and its parameters never change.
    bool needs_readings = false;  // A stage needs the readings that lines in the input stand for.
    // The input's keys that no stage crosses. Rows that differ in one of them never meet.
    std::vector<std::string> partition_keys;
    std::vector<TableUse> tables;  // Those that it joins, in its branches too.

    // The expressions from which the steps just before have computed fields, by field.
    std::map<size_t, Expr> definitions;

    explicit Plan(const Shape& source, Level confidence_level = Level());

    // An operator needs `Spec`, a constructor from it and the context, and its `quality_rule`: there is no default.
    // One that overrides `persist` also needs `state_id(spec)`, which names its frame in a snapshot.
    // `output.schema` must already be that of the rows it gives.
    template <class Op>
    void add(std::string name, std::string text, typename Op::Spec spec, Effect effect = {}) {
        FrameId state_id;  // NOLINT(misc-const-correctness): only some operators set it.
        if constexpr (!std::is_same_v<decltype(&Op::persist), void (Operator::*)(Archive&)>)
            state_id = Op::state_id(spec);
        auto instantiate = [spec = std::move(spec)](const OperatorContext& context) {
            return std::make_unique<Op>(spec, context);
        };
        stages.push_back({std::move(name), std::move(text), std::string(Op::quality_rule), std::move(instantiate),
                          output.schema, std::nullopt, std::move(effect), state_id});
        definitions.clear();
    }
    // Records that a stage brings together rows which agree only in `keys`.
    void cross_all_keys_but(const std::vector<std::string>& keys);

    // True if, with these parameters, the stage passes its rows on unchanged.
    [[nodiscard]] bool is_idle(size_t stage, const Parameters& parameters) const;
    [[nodiscard]] Parameters starting_parameters() const;
    [[nodiscard]] Status validate(const Parameters& parameters) const;
};

}  // namespace decant
