#include "engine/base/text.h"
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
    void persist(Archive& /*archive*/) override {}

private:
    std::vector<Derivation> derivations_;
    std::vector<Column> columns_;
};

}  // namespace

void add_projection(Plan& plan, std::string name, std::string text, const std::vector<NamedExpr>& outputs) {
    Projection::Spec spec{plan.output.schema, {}};
    plan.output.schema.fields.clear();
    for (const NamedExpr& output : outputs) {
        spec.outputs.push_back(output.expr);
        plan.output.schema.fields.push_back(field_for(output.expr, spec.input, output.name));
    }
    plan.add<Projection>(std::move(name), std::move(text), std::move(spec));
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
    std::vector<std::string> texts;
    for (const NamedExpr& item : items) {
        texts.push_back(item.text);
        const auto namesake = plan.output.schema.find(item.name);
        const bool stays_anyway = namesake && namesake->kind != ColumnRef::Kind::field &&
                                  make_column(plan.output.schema, *namesake).op == item.expr.op &&
                                  namesake->index == item.expr.index;
        if (!stays_anyway) outputs.push_back(item);
    }
    add_projection(plan, "select", join(texts), outputs);
    return plan.output.schema.validate();
}

}  // namespace decant
