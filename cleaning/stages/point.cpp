// POINT: rejects single readings that cannot be right.
#include "cleaning/stages/stages.h"
#include "engine/exec/operator.h"
#include "engine/expr/evaluator.h"

namespace decant {
namespace {

class Point final : public Operator {
public:
    struct Spec {
        Schema schema;
        Expr condition;
        std::string detail;
        std::vector<size_t> blanked;  // Empty: the whole row is rejected.
    };
    static constexpr std::string_view quality_rule = "unchanged for the rows that pass; the others count as missing";

    Point(const Spec& spec, const OperatorContext& context)
        : spec_(spec), rejects_(context.rejects), condition_(spec.condition, context.level) {}

    void push(Batch& batch) override {
        const std::vector<int64_t>& holds = condition_.evaluate(batch).ints;
        for (size_t row = 0; row < batch.size(); ++row) {
            if (holds[row] != 0 || !batch.kept(row)) continue;
            rejects_.reject_by_rule(spec_.detail, spec_.schema, batch, row);
            if (spec_.blanked.empty()) batch.states[row] = RowState::rejected;
            for (const size_t field : spec_.blanked) blank(batch, field, row);
        }
        next().push(batch);
    }

private:
    void blank(Batch& batch, size_t field, size_t row) {
        Column& column = batch.columns[field];
        if (is_null(column.reals[row])) return;
        rejects_.count({batch.keys->key(batch.sensors[row]), spec_.schema.fields[field].name, column.quality.cause[row],
                        Cause::point});
        column.reals[row] = null_real;
        column.quality.cause.set(row, batch.size(), Cause::point);
    }

    const Spec& spec_;
    RowRejects& rejects_;
    Evaluator condition_;
};

void find_measurements(const Expr& expr, const Schema& schema, std::set<size_t>& fields) {
    if (expr.op == Op::field && schema.fields[expr.index].measured) fields.insert(expr.index);
    for (const Expr& argument : expr.arguments) find_measurements(argument, schema, fields);
}

}  // namespace

Status add_point(Plan& plan, const PointRequest& request) {
    DECANT_LET(condition, make_condition(request.condition.expr).at(request.condition.span));
    const Schema& schema = plan.output.schema;
    std::set<size_t> blanked;
    if (request.else_null) {
        find_measurements(condition, schema, blanked);
        if (blanked.empty())
            return Error{"type_mismatch",
                         "ELSE NULL blanks the REAL columns that the condition names, and it names none",
                         "leave out ELSE NULL to reject the row", request.condition.span};
    }
    const std::string text = request.condition.text + (request.else_null ? " ELSE NULL" : "");
    plan.add<Point>("point", text, {schema, condition, "fails POINT " + text, {blanked.begin(), blanked.end()}},
                    {Effect::Kind::select});
    return Ok{};
}

}  // namespace decant
