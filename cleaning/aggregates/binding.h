// From the aggregates that a query asks for to those that a stage runs.
#pragma once

#include "cleaning/aggregates/aggregate.h"
#include "engine/base/collect.h"
#include "engine/plan/registry.h"

namespace decant {

struct BoundAggregates {
    std::vector<AggregateSpec> specs;
    std::vector<Field> fields;  // What they give.
    std::string text;
    std::string quality_rule;

    // The effect of a stage whose columns from `first_field` on are these aggregates.
    [[nodiscard]] Effect effect(Effect::Kind kind, const WindowSpec& window, size_t first_field) const;
};

std::vector<std::string> aggregate_names();

// For count, which takes any type: 1 where there is a value, and otherwise null.
Result<Expr> presence_of(const Expr& expr);

// Also checks the call's arguments.
Result<const AggregateKind*> kind_of(const AggregateCall& call);

// Adds a step to the plan if an argument is more than a measured column. The present fields keep their places.
Result<BoundAggregates> bind_aggregates(Plan& plan, const std::vector<AggregateCall>& calls);

}  // namespace decant
