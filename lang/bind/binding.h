// The parts of the binder. Private to lang/bind/.
#pragma once

#include "lang/binder.h"
#include "lang/statement.h"

namespace decant {

// A number, perhaps negative.
Result<double> bind_number(const Syntax& node);
// Longer than zero.
Result<Duration> bind_duration(const Syntax& node);
// May be zero.
Result<Duration> bind_wait(const Syntax& node);
Result<int64_t> bind_count(const Syntax& node);
// Fails if there is a repeated clause or name.
Status reject_repeat(const ast::Clause& repeated);

// The columns that an expression can name.
struct Scope {
    const Schema& schema;
    std::string description;  // For errors: "no column x in ...".
    const std::vector<std::string>& aggregate_names;
    std::map<const Syntax*, std::string> recalled{};  // The columns that hold calls of lag, changed and held.
};

// Adds a column to the plan, and to the scope, for each such call in `node`. `scope` has the plan's schema.
Status bind_recalls(const Syntax& node, const ScriptText& source, Scope& scope, Plan& plan);
bool is_recall(const Syntax& node);
bool has_recall(const Syntax& node);
Result<NamedColumn> bind_column(const Syntax& name, const Scope& scope);
Result<std::vector<NamedColumn>> bind_columns(const Syntax& names, const Scope& scope);
Result<Expr> bind_expression(const Syntax& node, const Scope& scope);

Result<double> bind_setting(const Syntax& node, Tunable::Unit unit);
// `name` is what a parameter would be called.
Result<WindowSpec> bind_window(const Syntax& over, const std::string& name, std::vector<Tunable>& tunables);

Result<Quantity> bind_size(const Syntax& node, Tunable tunable, std::vector<Tunable>& tunables);
Result<Rate> bind_rate(const Syntax& node, const Tunable& tunable, std::vector<Tunable>& tunables);
// Without its columns.
Result<MethodRequest> bind_method(const Syntax& method, const ScriptText& source);
// With the columns of the stage.
Result<MethodRequest> bind_stage_method(const Syntax& stage, const ScriptText& source, const Scope& scope);
// SMOOTH, MERGE and FLAG with USING. `window` is that of a MERGE.
Status bind_method_stage(const Syntax& stage, const ScriptText& source, const Scope& scope, const Registry& registry,
                         const std::optional<WindowSpec>& window, Plan& plan);
// `prefix` is what the names of the stage's parameters start with.
Status bind_sample(const Syntax& stage, const std::string& prefix, Plan& plan);
Status bind_resample(const Syntax& stage, Plan& plan);
Status bind_deduplicate(const Syntax& stage, const Scope& scope, Plan& plan);
Status bind_deadband(const Syntax& stage, const Scope& scope, const std::string& prefix, Plan& plan);
Status bind_spectrum(const Syntax& stage, const Scope& scope, const std::string& prefix, Plan& plan);

Result<GoalClauses> bind_goal(const ast::Goal& goal, const ScriptText& source, const Plan& plan,
                              const Environment& environment);
Result<command::Alter> bind_alter(const ast::AlterQuery& statement, const ScriptText& source, const QuerySpec& query,
                                  const Environment& environment);

// The rows that a model is trained on, as a query whose plan is not finished.
Result<std::pair<QuerySpec, std::shared_ptr<Plan>>> bind_training_rows(const Syntax& rows, const ScriptText& source,
                                                                       const Catalog& catalog,
                                                                       const Environment& environment);
Result<ModelSpec> bind_model(const ast::CreateModel& create, const ScriptText& source, const Catalog& catalog,
                             const Environment& environment);

// The column that holds `predict(model)` for as long as one stage needs it.
std::string prediction_column(const std::string& model);
// The name in each predict() of a stage.
std::vector<const Syntax*> find_predictions(const Syntax& stage);
// For a query whose first stream is `stream`. The model's predictors are bound anew, to the columns of the scope.
Result<PredictionRequest> bind_model_use(const std::string& name, const Scope& scope, const std::string& stream,
                                         const Catalog& catalog, const Environment& environment);

Result<StreamSpec> bind_stream(const ast::CreateStream& create, bool replay);
Result<QuerySpec> bind_query(const ast::CreateQuery& create, const ScriptText& source, const Catalog& catalog,
                             const Environment& environment);

}  // namespace decant
