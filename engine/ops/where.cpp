#include <algorithm>
#include <deque>

#include "engine/base/collect.h"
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
        // If it reads verdicts: its other parts, and the verdicts with what each is for a sound reading.
        std::vector<Expr> wishes{};
        std::map<size_t, std::optional<int64_t>> verdicts{};
        std::vector<Expr> causes{};  // The calls of `cause`, which are verdicts too.
    };
    static constexpr std::string_view quality_rule =
        "unchanged: a row that is not wanted is not missing, but one that is dropped for its flag or its cause is";

    Where(const Spec& spec, const OperatorContext& context) : spec_(spec), condition_(spec.condition, context.level) {
        for (const Expr& wish : spec.wishes) wishes_.emplace_back(wish, context.level);
        for (const Expr& cause : spec.causes) causes_.emplace_back(cause, context.level);
    }

    void push(Batch& batch) override {
        const std::vector<int64_t>& holds = condition_.evaluate(batch).ints;
        const auto wished = collect(wishes_, [&](Evaluator& wish) { return &wish.evaluate(batch).ints; });
        const auto causes = collect(causes_, [&](Evaluator& cause) { return &cause.evaluate(batch).texts; });
        for (size_t row = 0; row < batch.size(); ++row) {
            if (holds[row] == 1 || !(batch.kept(row) || spec_.judges_rejected_rows)) continue;
            const auto is_sound = [&](const auto& verdict) {
                const Column& column = batch.columns[verdict.first];
                if (verdict.second == null_int) return column.null_at(row);
                return verdict.second && column.ints[row] == *verdict.second;
            };
            const auto has_none = [&](const auto* cause) { return is_null((*cause)[row]); };
            const bool is_lost =
                !(std::ranges::all_of(spec_.verdicts, is_sound) && std::ranges::all_of(causes, has_none)) &&
                std::ranges::all_of(wished, [&](const auto* wish) { return (*wish)[row] == 1; });
            batch.states[row] = is_lost ? RowState::rejected : RowState::unwanted;
        }
        next().push(batch);
    }

private:
    const Spec& spec_;
    Evaluator condition_;
    std::deque<Evaluator> wishes_;
    std::deque<Evaluator> causes_;
};

void find_causes(const Expr& expr, std::vector<Expr>& calls) {
    if (expr.op == Op::cause) calls.push_back(expr);
    for (const Expr& argument : expr.arguments) find_causes(argument, calls);
}

void sort_parts(const Expr& condition, const Schema& schema, Where::Spec& spec) {
    if (condition.op == Op::all) {
        for (const Expr& part : condition.arguments) sort_parts(part, schema, spec);
        return;
    }
    std::set<size_t> verdicts = condition.fields();
    std::erase_if(verdicts, [&](size_t field) { return !schema.fields[field].is_verdict; });
    find_causes(condition, spec.causes);
    if (verdicts.empty() && !condition.reads_cause()) spec.wishes.push_back(condition);
    for (const size_t field : verdicts) spec.verdicts[field] = schema.fields[field].sound;
}

}  // namespace

Status add_where(Plan& plan, const NamedExpr& condition) {
    DECANT_LET(checked, make_condition(condition.expr).at(condition.span));
    const auto is_fixed = [&](size_t field) { return plan.output.schema.fields[field].fixed_per_sensor; };
    Where::Spec spec{checked, std::ranges::all_of(checked.fields(), is_fixed) && !checked.reads_quality()};
    sort_parts(checked, plan.output.schema, spec);
    if (spec.verdicts.empty() && spec.causes.empty()) spec.wishes.clear();
    plan.add<Where>("where", condition.text, std::move(spec), {Effect::Kind::select});
    return Ok{};
}

}  // namespace decant
