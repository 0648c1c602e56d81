#include "engine/base/collect.h"
#include "engine/base/text.h"
#include "engine/exec/operator.h"
#include "engine/expr/derivation.h"
#include "engine/ops/ops.h"

namespace decant {
namespace {

class Projection final : public Operator {
public:
    struct Spec {
        Schema input;
        std::vector<Expr> outputs;
    };
    static constexpr std::string_view quality_rule =
        "a copied column keeps its quality; a computed one changes as much as its inputs' error bars can change it, "
        "with their mean completeness and their total amount";

    Projection(const Spec& spec, const OperatorContext& context) : columns_(spec.outputs.size()) {
        for (const Expr& output : spec.outputs) derivations_.emplace_back(output, spec.input, context.level);
    }

    void push(Batch& batch) override {
        for (size_t i = 0; i < columns_.size(); ++i) derivations_[i].derive(batch, columns_[i]);
        batch.columns.swap(columns_);
        next().push(batch);
        batch.columns.swap(columns_);
    }

private:
    std::vector<Derivation> derivations_;
    std::vector<Column> columns_;
};

std::optional<double> constant_in(const Expr& expr) {
    if (expr.op == Op::to_real) return constant_in(expr.arguments[0]);
    if (expr.op != Op::constant || !is_numeric(expr.type)) return std::nullopt;
    return expr.type == Type::real ? expr.constant.real : static_cast<double>(expr.constant.integer);
}

// False if the expression is not linear.
bool add_terms(const Expr& expr, double factor, std::map<size_t, double>& terms) {
    const std::vector<Expr>& parts = expr.arguments;
    if (expr.op == Op::field) terms[expr.index] += factor;
    if (expr.op == Op::add || expr.op == Op::subtract)
        return add_terms(parts[0], factor, terms) && add_terms(parts[1], expr.op == Op::add ? factor : -factor, terms);
    if (expr.op != Op::multiply && expr.op != Op::divide) return expr.op == Op::field || constant_in(expr).has_value();
    if (const auto right = constant_in(parts[1]))
        return std::isnormal(*right) &&
               add_terms(parts[0], expr.op == Op::divide ? factor / *right : factor * *right, terms);
    const auto left = constant_in(parts[0]);
    return left && expr.op == Op::multiply && add_terms(parts[1], factor * *left, terms);
}

Lineage lineage_of(const Expr& expr) {
    Lineage lineage{Lineage::Kind::linear};
    if (add_terms(expr, 1, lineage.terms)) return lineage;
    lineage = {};
    for (const size_t field : expr.fields()) lineage.terms[field] = 1;
    return lineage;
}

}  // namespace

void add_projection(Plan& plan, std::string name, std::string text, const std::vector<NamedExpr>& outputs) {
    Projection::Spec spec{plan.output.schema, {}};
    plan.output.schema.fields.clear();
    Effect effect{Effect::Kind::compute};
    for (const NamedExpr& output : outputs) {
        effect.lineages[spec.outputs.size()] = lineage_of(output.expr);
        spec.outputs.push_back(output.expr);
        plan.output.schema.fields.push_back(field_for(output.expr, spec.input, output.name));
    }
    plan.add<Projection>(std::move(name), std::move(text), std::move(spec), std::move(effect));
}

std::vector<NamedExpr> present_fields(const Plan& plan) {
    const Schema& schema = plan.output.schema;
    std::vector<NamedExpr> fields;
    fields.reserve(schema.fields.size());
    for (size_t i = 0; i < schema.fields.size(); ++i)
        fields.push_back({make_column(schema, {ColumnRef::Kind::field, i}), schema.fields[i].name});
    return fields;
}

Status add_select(Plan& plan, const std::vector<NamedExpr>& items) {
    std::vector<NamedExpr> outputs;
    for (const NamedExpr& item : items) {
        const auto namesake = plan.output.schema.find(item.name);
        const bool stays_anyway = namesake && namesake->kind != ColumnRef::Kind::field &&
                                  make_column(plan.output.schema, *namesake).op == item.expr.op &&
                                  namesake->index == item.expr.index;
        if (!stays_anyway) outputs.push_back(item);
    }
    add_projection(plan, "select", join(collect(items, &NamedExpr::text)), outputs);
    return plan.output.schema.validate();
}

}  // namespace decant
