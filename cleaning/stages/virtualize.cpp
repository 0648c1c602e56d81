// VIRTUALIZE: a column computed from the others.
#include "cleaning/stages/stages.h"
#include "engine/base/text.h"
#include "engine/ops/ops.h"

namespace decant {

namespace {

Expr spelled_out(Expr expr, const std::map<size_t, Expr>& definitions) {
    if (const auto known = definitions.find(expr.index); expr.op == Op::field && known != definitions.end())
        return known->second;
    if (expr.op >= Op::accuracy && expr.op <= Op::amount) return expr;
    expr.terms = 1;
    for (Expr& argument : expr.arguments) {
        argument = spelled_out(std::move(argument), definitions);
        expr.terms += argument.terms;
    }
    return expr;
}

// Columns that were just computed from the same ones have errors that may cancel, which shows only in terms of those.
Expr in_common_terms(const Expr& expr, const Plan& plan) {
    std::set<std::string> ancestors;
    bool related = false;
    for (const size_t field : expr.fields())
        for (const std::string& name : plan.output.schema.fields[field].ancestors)
            related = !ancestors.insert(name).second || related;
    if (!related) return expr;
    const Expr whole = spelled_out(expr, plan.definitions);
    return whole.terms <= limits::expression_terms ? whole : expr;
}

std::map<size_t, Expr> definitions_after(const Plan& plan, size_t field, const Expr& expr) {
    constexpr size_t most_terms = 100;
    std::map<size_t, Expr> definitions = plan.definitions;
    definitions[field] = spelled_out(expr, plan.definitions);
    std::erase_if(definitions, [&](const auto& definition) {
        const Expr& from = definition.second;
        return from.fields().contains(field) || from.reads_quality() || from.terms > most_terms;
    });
    return definitions;
}

}  // namespace

Status add_virtualize(Plan& plan, const NamedExpr& item) {
    NamedExpr output = item;
    output.expr = in_common_terms(item.expr, plan);
    std::vector<NamedExpr> fields = present_fields(plan);
    const auto existing = plan.output.schema.find(output.name);
    if (!existing)
        fields.push_back(output);
    else if (existing->kind == ColumnRef::Kind::field)
        fields[existing->index] = output;
    else
        return Error{"duplicate_column", quote(output.name) + " is the time or a key, and cannot be replaced",
                     "choose another name", output.span};
    auto definitions = definitions_after(plan, existing ? existing->index : fields.size() - 1, item.expr);
    add_projection(plan, "virtualize", output.text, fields);
    plan.definitions = std::move(definitions);
    return plan.output.schema.validate().at(output.span);
}

}  // namespace decant
