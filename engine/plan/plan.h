// A query ready to run. A plan never changes, holds no state, and may be shared between threads.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/data/stream_spec.h"
#include "engine/exec/operator.h"
#include "engine/plan/window_spec.h"

namespace decant {

// What is known about the rows at one point of a plan.
struct Shape {
    Schema schema;
    Timing timing;
    bool marks_end = false;
    bool ordered = false;                // Rows come in time order, and those of one timestamp in one batch.
    bool summarised = false;             // A row stands for a window of readings.
    std::optional<WindowSpec> window{};  // If set, a sensor has one row at most for each of these time windows.
    Duration longest_window = 0;
    bool awaited = false;  // A later stage waits for these rows by their time, and cannot use one that comes after it.
};

struct Stage {
    std::string name;
    std::string text;
    std::string quality_rule;
    std::function<std::unique_ptr<Operator>(const OperatorContext&)> instantiate;
};

struct Plan {
    Shape input;
    Shape output;
    std::vector<Stage> stages;
    std::vector<Tunable> tunables;
    Level level;
    // The input's keys that no stage crosses. Rows that differ in one of them never meet.
    std::vector<std::string> partition_keys;

    explicit Plan(const Shape& source, Level confidence_level = Level());

    // An operator needs `Spec`, a constructor from it and the context, and its `quality_rule`: there is no default.
    template <class Op>
    void add(std::string name, std::string text, typename Op::Spec spec) {
        auto instantiate = [spec = std::move(spec)](const OperatorContext& context) {
            return std::make_unique<Op>(spec, context);
        };
        stages.push_back({std::move(name), std::move(text), std::string(Op::quality_rule), std::move(instantiate)});
    }
    // For a stage that brings together rows which agree in `keys` only.
    void cross_all_keys_but(const std::vector<std::string>& keys);

    [[nodiscard]] Parameters starting_parameters() const;
    [[nodiscard]] Status validate(const Parameters& parameters) const;
    // Differs between plans whose state differs in meaning.
    [[nodiscard]] std::string fingerprint() const;
};

}  // namespace decant
