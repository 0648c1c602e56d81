// The functions that look at error bars: accuracy(x) and its like, thresholds, and votes.
#pragma once

#include "engine/data/quality.h"
#include "engine/expr/expr.h"
#include "engine/quality/level.h"

namespace decant {

const std::vector<std::string>& quality_function_names();
// `name` is one of those.
Result<Expr> make_quality_call(const Schema& schema, const std::string& name, std::vector<Expr> arguments);

// For an `op` that reads quality. The ends of a bar that has no bound are infinite.
double read_quality(Op op, const Measurement& measurement, const Level& level);

}  // namespace decant
