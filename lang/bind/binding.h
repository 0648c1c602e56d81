// The parts of the binder. Private to lang/bind/.
#pragma once

#include "engine/base/collect.h"
#include "lang/bind/table_drafts.h"
#include "lang/binder.h"
#include "lang/statement.h"

namespace decant {

class TableLookup;

// What a statement is bound against.
struct BindContext {
    ScriptText source;
    const Catalog& catalog;
    const Environment& environment;
    TableDrafts& drafts;
};

// Stores the value of `result`, or passes its error on and leaves `target` alone.
template <class T>
Status assign(auto& target, Result<T> result) {
    if (!result) return result.error();
    target = std::move(*result);
    return Ok{};
}

// Calls `bind(node, arguments...)` for each node in turn, up to the first error.
template <class T>
Result<std::vector<T>> bind_each(std::span<const Syntax> nodes, const auto& bind, const auto&... arguments) {
    std::vector<T> all;
    for (const Syntax& node : nodes) {
        DECANT_LET(bound, bind(node, arguments...));
        all.push_back(std::move(bound));
    }
    return all;
}

// A number, perhaps negative.
Result<double> bind_number(const Syntax& node);
// A duration that is longer than zero.
Result<Duration> bind_duration(const Syntax& node);
// A duration that may be zero.
Result<Duration> bind_duration_or_zero(const Syntax& node);
Result<int64_t> bind_count(const Syntax& node);
// Fails if there is a repeated clause or name.
Status reject_repeat(const ast::Clause& repeated);

// How the stream behind this stream or query spells its times. The source must exist.
const TimeSpelling& time_spelling_of(const std::string& source, const Catalog& catalog);

// The span of a HISTORY clause.
Result<Duration> bind_history(const ast::Clause& history);
// The statements that ask for rows. Their objects must exist.
Result<command::Tail> bind_tail(const ast::Tail& statement, const Catalog& catalog);
Result<command::Export> bind_export(const ast::Export& statement, const Catalog& catalog);
Result<command::Reprocess> bind_reprocess(const ast::Reprocess& statement, const Catalog& catalog);

// The columns that an expression can name.
struct Scope {
    const Schema& schema;
    std::string description;  // For errors: "no column x in ...".
    std::span<const std::string> aggregate_names{};
    TimeSpelling time_spelling{};                        // That of the stream which the rows come from.
    std::vector<std::shared_ptr<const Table>> tables{};  // Those that have been joined.
    std::map<const Syntax*, std::string> recalled{};     // The columns that hold calls of lag, changed and held.
};

// Adds a column to the plan, and to the scope, for each call of lag, changed or held in `node`. `scope` has the plan's
// schema.
Status bind_recalls(const Syntax& node, const ScriptText& source, Scope& scope, Plan& plan);
bool is_recall(const Syntax& node);
bool has_recall(const Syntax& node);
// If one of the values is a time, reads those that are text as times too.
Status read_as_times(const std::vector<Expr*>& values, const Scope& scope);
Result<NamedColumn> bind_column(const Syntax& name, const Scope& scope);
Result<std::vector<NamedColumn>> bind_columns(const Syntax& names, const Scope& scope);
Result<Expr> bind_expression(const Syntax& node, const Scope& scope);

Result<double> bind_setting(const Syntax& node, Tunable::Unit unit);
// `name` is that of the parameter, if the size is an AUTO.
Result<WindowSpec> bind_window(const Syntax& over, const std::string& name, std::vector<Tunable>& tunables);

Result<Quantity> bind_size(const Syntax& node, Tunable tunable, std::vector<Tunable>& tunables);
Result<Rate> bind_rate(const Syntax& node, const Tunable& tunable, std::vector<Tunable>& tunables);
// The request has no columns yet.
Result<MethodRequest> bind_method(const Syntax& method, const ScriptText& source);
// The request of the stage's USING, with the stage's columns.
Result<MethodRequest> bind_stage_method(const Syntax& stage, const ScriptText& source, const Scope& scope);
// `field_for_limit` gives the REAL field that holds an expression, which it may add to the plan.
using LimitBinder = std::function<Result<size_t>(const Syntax& expression)>;
Status bind_flag(const Syntax& stage, const ScriptText& source, const Scope& scope, const Registry& registry,
                 const LimitBinder& field_for_limit, Plan& plan);
// SMOOTH and MERGE with USING. `window` is that of a MERGE.
Status bind_method_stage(const Syntax& stage, const ScriptText& source, const Scope& scope, const Registry& registry,
                         const std::optional<WindowSpec>& window, Plan& plan);
// `prefix` is what the names of the stage's parameters start with.
Status bind_sample(const Syntax& stage, const std::string& prefix, Plan& plan);
Status bind_resample(const Syntax& stage, Plan& plan);
Status bind_deduplicate(const Syntax& stage, const Scope& scope, Plan& plan);
Status bind_deadband(const Syntax& stage, const Scope& scope, const std::string& prefix, Plan& plan);
Status bind_compress(const Syntax& stage, const Scope& scope, const std::string& prefix, Plan& plan);
Status bind_spectrum(const Syntax& stage, const Scope& scope, const std::string& prefix, Plan& plan);

Result<GoalClauses> bind_goal(const ast::Goal& goal, const Plan& plan, const BindContext& context);
// The query must exist.
Result<command::Alter> bind_alter(const ast::AlterQuery& statement, const BindContext& context);

// The rows that a model is trained on, as a query whose plan is not finished.
Result<std::pair<QuerySpec, std::shared_ptr<Plan>>> bind_training_rows(const Syntax& rows, const BindContext& context);
Result<ModelSpec> bind_model(const ast::CreateModel& create, const BindContext& context);

// The column that holds `predict(model)` for as long as one stage needs it.
std::string prediction_column(const std::string& model);
// The name in each predict() of a stage.
std::vector<const Syntax*> find_predictions(const Syntax& stage);
// For a query whose first stream is `stream`. The model's predictors are bound anew, to the columns of the scope.
Result<PredictionRequest> bind_model_use(const std::string& name, const Scope& scope, const std::string& stream,
                                         const BindContext& context);

// What a column of a stream or a table declares about its place in the input, and about its times.
Result<InputColumn> bind_input(const Syntax& column, ColumnRef place);
Result<TimeSpelling> bind_time_spelling(const Syntax& column);
// Finds the braces in the sources of a stream's column, once the schema has all its columns.
Status bind_paths(const Syntax& column, const Schema& schema, InputColumn& input);

// `environment` may be null if the statement names no file.
Result<Table> bind_table(const ast::CreateTable& create, const Environment* environment);
// The tables of these four must exist.
Result<command::EditTable> bind_insert(const ast::Insert& insert, const BindContext& context);
Result<command::EditTable> bind_delete(const ast::Delete& statement, const BindContext& context);
Result<command::ShowTable> bind_show_table(const ast::ShowTable& show, const BindContext& context);
struct BoundTableJoin {
    std::shared_ptr<const TableLookup> lookup;
    std::vector<NamedColumn> on;
};
// Adds the table's columns to `schema`, which is that of the scope.
Result<BoundTableJoin> bind_table_join(const Syntax& stage, const Scope& scope, Schema& schema,
                                       const BindContext& context);

Status bind_reading_rules(const ast::CreateStream& create, const BindContext& context, StreamSpec& stream);
Result<StreamSpec> bind_stream(const ast::CreateStream& create, bool replay);
Result<QuerySpec> bind_query(const ast::CreateQuery& create, const BindContext& context);

}  // namespace decant
