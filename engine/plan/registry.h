// How the language reaches the five cleaning stages without knowing them: it fills in a request, and `cleaning/`
// registers the function that checks it and adds its operators to the plan.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/expr/expr.h"
#include "engine/plan/model.h"
#include "engine/plan/plan.h"

namespace decant {

struct NamedExpr {
    Expr expr;
    std::string name;
    std::string text{};
    Span span{};
};

struct AggregateCall {
    std::string function;
    std::vector<NamedExpr> arguments{};
    bool of_all_rows = false;  // count(*)
    std::string name{};
    std::string text{};
    Span span{};
};

struct PointRequest {
    NamedExpr condition;
    bool else_null = false;
};

struct SmoothRequest {
    std::vector<AggregateCall> aggregates;
    WindowSpec window;
};

struct MergeRequest {
    std::vector<AggregateCall> aggregates;
    std::vector<NamedColumn> by{};
    std::optional<WindowSpec> window{};
    bool rejects = false;
    double reject_sigmas = 0;  // 0 for REJECT OUTLIERS.
};

struct MergeMethodRequest {
    MethodRequest method;
    std::vector<NamedColumn> by;
    std::optional<WindowSpec> window;
};

struct ArbitrateRequest {
    NamedColumn place;
    NamedColumn thing;
    NamedExpr score;
};

struct TrainingRequest {
    std::shared_ptr<const Model> model;
    NamedExpr target;
    std::vector<NamedExpr> predictors;
    MethodRequest family;
    Extent size;
    Extent every;
    std::optional<NamedExpr> trains;
    std::optional<NamedExpr> validates;
};

// The predictions become the new column `result`; or with a `repair`, they mend its column.
struct PredictionRequest {
    std::shared_ptr<const Model> model;
    std::vector<NamedExpr> predictors;
    std::vector<ColumnRef> keys;
    bool waits_for_training = false;
    std::string result{};
    std::optional<MethodRequest> repair{};
};

struct Registry {
    std::vector<std::string> aggregate_names;
    Status (*point)(Plan&, const PointRequest&);
    Status (*smooth)(Plan&, const SmoothRequest&);
    Status (*merge)(Plan&, const MergeRequest&);
    Status (*arbitrate)(Plan&, const ArbitrateRequest&);
    Status (*virtualize)(Plan&, const NamedExpr&);
    std::map<std::string, Status (*)(Plan&, const MethodRequest&)> smooth_methods;
    std::map<std::string, Status (*)(Plan&, const MergeMethodRequest&)> merge_methods;
    // All the checks are of the same column.
    Status (*flag)(Plan&, const std::vector<MethodRequest>&);
    Status (*train)(Plan&, const TrainingRequest&);
    Status (*predict)(Plan&, const PredictionRequest&);
    // Fills in the model, which has its name and an empty store.
    Status (*load_model)(Model&, std::string_view json);
};

}  // namespace decant
