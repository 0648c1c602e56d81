// CREATE MODEL, and the use of a model in a query.
#include <fmt/format.h>

#include "engine/base/text.h"
#include "lang/bind/binding.h"

namespace decant {
namespace {

Result<Expr> as_number_or_text(Expr expr) {
    if (expr.type == Type::time)
        return Error{"type_mismatch", "a time is no number", "write hour(ts), or ts - '2024-01-01' for seconds"};
    return expr.type == Type::text && !expr.spells_numbers ? Result<Expr>(std::move(expr)) : make_real(std::move(expr));
}

Result<std::pair<Variable, NamedExpr>> bind_variable(const Syntax& item, const ScriptText& source, const Scope& scope) {
    DECANT_LET(bound, bind_expression(item[0], scope));
    DECANT_LET(expr, as_number_or_text(bound).at(item.span));
    const std::string text = source.text_of(item[0]);
    const std::string name = item.children.back().kind == Syntax::Kind::name ? item.children.back().text : text;
    return std::pair(Variable{name, text, expr.type == Type::text}, NamedExpr{expr, name, text, item.span});
}

Result<Extent> bind_extent(const Syntax& clause) {
    const Syntax& size = clause[0];
    if ((clause.find("ROWS") != nullptr) != (size.kind == Syntax::Kind::number))
        return Error{"bad_window", "a segment is so many ROWS, or a duration", "write 1000 ROWS or 7d", size.span};
    DECANT_LET(length, size.kind == Syntax::Kind::number ? bind_count(size) : bind_duration(size));
    return size.kind == Syntax::Kind::number ? Extent{length, 0} : Extent{0, length};
}

Result<NamedExpr> bind_condition(const Syntax& clause, const Scope& scope) {
    DECANT_LET(expr, bind_expression(clause[0], scope));
    DECANT_LET(condition, make_condition(expr).at(clause[0].span));
    return NamedExpr{condition, ""};
}

Status bind_variables(const ast::CreateModel& create, const ScriptText& source, const Scope& scope, Model& model,
                      TrainingRequest& request) {
    if (create.targets.children.size() > 1)
        return Error{"syntax", "a model predicts one column", "", create.targets[1].span};
    if (create.predictors.children.size() > limits::predictors)
        return Error{"limit", fmt::format("a model has at most {} predictors", limits::predictors), "",
                     create.predictors.span};
    DECANT_LET(target, bind_variable(create.targets[0], source, scope));
    std::tie(model.target, request.target) = target;
    if (model.target.is_text) return Error{"type_mismatch", "a model predicts a number", "", create.targets.span};
    for (const Syntax& item : create.predictors.children) {
        DECANT_LET(predictor, bind_variable(item, source, scope));
        const auto has_same_name = [&](const Variable& other) { return same_name(other.name, predictor.first.name); };
        if (has_same_name(model.target) || std::ranges::any_of(model.predictors, has_same_name))
            return Error{"duplicate_column", quote(predictor.first.name) + " is given twice", "remove one", item.span};
        model.predictors.push_back(predictor.first);
        request.predictors.push_back(predictor.second);
    }
    return Ok{};
}

Status bind_segment(const ast::CreateModel& create, const Scope& scope, TrainingRequest& request) {
    const ast::Clause& train = create.train_over;
    if (!train)
        return Error{"syntax", "a model needs to know how many rows to train on",
                     "add TRAIN OVER 1000 ROWS EVERY 100 ROWS"};
    DECANT_TRY(assign(request.size, bind_extent(*train)));
    if (const Syntax* refit = train->find("EVERY")) DECANT_TRY(assign(request.every, bind_extent(*refit)));
    if (const Syntax* where = train->find("WHERE")) DECANT_TRY(assign(request.trains, bind_condition(*where, scope)));
    if (create.validate_where) DECANT_TRY(assign(request.validates, bind_condition(*create.validate_where, scope)));
    return Ok{};
}

Result<NamedExpr> bind_predictor(const Variable& predictor, const Scope& scope) {
    DECANT_LET(syntax, parse_expression(predictor.expression));
    DECANT_LET(bound, bind_expression(syntax, scope));
    DECANT_LET(expr, as_number_or_text(bound));
    if ((expr.type == Type::text) != predictor.is_text)
        return Error{"type_mismatch", predictor.is_text ? "it was text" : "it was a number"};
    return NamedExpr{expr, predictor.name};
}

}  // namespace

Result<ModelSpec> bind_model(const ast::CreateModel& create, const BindContext& context) {
    const auto& [source, catalog, environment, drafts] = context;
    auto model = std::make_shared<Model>(Model{create.name.text, {}, {}, {}, environment.make_fit_store()});
    DECANT_TRY(reject_repeat(create.repeated));
    DECANT_LET(rows, bind_training_rows(create.source, context));
    auto& [query, plan] = rows;
    const Scope scope{plan->output.schema, query.source, environment.registry.aggregate_names,
                      time_spelling_of(query.source, catalog)};
    const MethodRequest best{"best", "best", {}, {}};
    DECANT_LET(family, create.method ? bind_method(*create.method, source) : best);
    TrainingRequest request{model, {}, {}, family, {}, {}, {}, {}};
    DECANT_TRY(bind_variables(create, source, scope, *model, request));
    DECANT_TRY(bind_segment(create, scope, request));
    if (create.per_sensor) model->keys = plan->output.schema.keys;
    DECANT_TRY(environment.registry.train(*plan, request));
    query.name = model->name;
    query.statement = create.text;
    return ModelSpec{model, create.text, std::make_shared<QuerySpec>(query)};
}

std::string prediction_column(const std::string& model) {
    return "predict(" + model + ")";
}

std::vector<const Syntax*> find_predictions(const Syntax& stage) {
    std::vector<const Syntax*> names;
    if (stage.is("JOIN")) return names;
    if (stage.is("call") && same_name(stage[0].text, "predict") && stage.children.size() == 2 &&
        stage[1].kind == Syntax::Kind::name)
        names.push_back(&stage[1]);
    for (const Syntax& child : stage.children) std::ranges::copy(find_predictions(child), std::back_inserter(names));
    return names;
}

Result<PredictionRequest> bind_model_use(const std::string& name, const Scope& scope, const std::string& stream,
                                         const BindContext& context) {
    const Catalog& catalog = context.catalog;
    const auto known = catalog.models.find(name);
    if (known == catalog.models.end()) return catalog.not_found(name, {"model"});
    const auto& [model, statement, training, file] = *known->second;
    // Rows wait for a fit only if it is sure to come: another live stream may stall, but a recording always ends.
    const bool waits = training && (context.environment.replay || same_name(catalog.stream_of(*training), stream));
    PredictionRequest request{model, {}, {}, waits, prediction_column(name)};
    for (const Variable& predictor : model->predictors) {
        const auto bound = bind_predictor(predictor, scope);
        if (!bound)
            return Error{bound.error().code,
                         fmt::format("{} needs {}: {}", model->name, predictor.expression, bound.error().message),
                         bound.error().hint};
        request.predictors.push_back(*bound);
    }
    for (const std::string& key : model->keys) {
        const auto column = scope.schema.find(key);
        if (!column || column->kind != ColumnRef::Kind::key)
            return Error{"unknown_column", fmt::format("{} has a fit for each {}, which is no key of {}", model->name,
                                                       key, scope.description)};
        request.keys.push_back(*column);
    }
    return request;
}

}  // namespace decant
