#include <algorithm>

#include "engine/exec/operator.h"
#include "engine/expr/evaluator.h"
#include "engine/ops/ops.h"

namespace decant {
namespace {

class Where final : public Operator {
public:
    struct Spec {
        Expr condition;
        // A condition on keys and time alone can also tell that a rejected row was not wanted anyway.
        bool judges_rejected_rows;
    };
    static constexpr std::string_view quality_rule = "unchanged: a row that is not wanted is not missing";

    Where(const Spec& spec, const OperatorContext& context) : spec_(spec), condition_(spec.condition, context.level) {}

    void push(Batch& batch) override {
        const std::vector<int64_t>& holds = condition_.evaluate(batch).ints;
        for (size_t row = 0; row < batch.size(); ++row)
            if (holds[row] != 1 && (batch.kept(row) || spec_.judges_rejected_rows))
                batch.states[row] = RowState::unwanted;
        next().push(batch);
    }

private:
    const Spec& spec_;
    Evaluator condition_;
};

}  // namespace

Status add_where(Plan& plan, const NamedExpr& condition) {
    DECANT_LET(checked, make_condition(condition.expr).at(condition.span));
    const auto is_fixed = [&](size_t field) { return plan.output.schema.fields[field].fixed_per_sensor; };
    const bool ignores_values = std::ranges::all_of(checked.fields(), is_fixed) && !checked.reads_quality();
    plan.add<Where>("where", condition.text, {checked, ignores_values}, {Effect::Kind::select});
    return Ok{};
}

}  // namespace decant
