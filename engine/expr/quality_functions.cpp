#include "engine/expr/quality_functions.h"

namespace decant {
namespace {

Result<Expr> make_reader(const Schema& schema, Op op, Expr argument) {
    if (argument.reads_quality())
        return Error{"wrong_arguments", "one function of quality cannot stand inside another",
                     "give the inner one a name in a VIRTUALIZE"};
    DECANT_LET(real, make_real(std::move(argument)));
    DECANT_LET(node, make_node(op, op == Op::cause ? Type::text : Type::real, {std::move(real)}));
    node.schema = std::make_shared<Schema>(schema);
    return std::move(node);
}

// Anything else could never have a cause, and so would always seem good.
Result<Expr> make_cause(const Schema& schema, Expr argument) {
    const auto is_measured = [&](size_t field) { return schema.fields[field].measured; };
    if (!argument.reads_quality() &&
        (argument.type != Type::real || std::ranges::none_of(argument.fields(), is_measured)))
        return Error{"type_mismatch", "only a measurement has a cause", "name a REAL column, or an expression of one"};
    return make_reader(schema, Op::cause, std::move(argument));
}

bool compares_numbers(const Expr& condition) {
    return condition.op >= Op::equal && condition.op <= Op::greater_equal && condition.arguments[0].type == Type::real;
}

// By how much an inequality holds. Taking the difference first lets shared errors cancel.
Result<Expr> margin_of(const Expr& comparison) {
    const bool less = comparison.op == Op::less || comparison.op == Op::less_equal;
    return make_arithmetic(Op::subtract, comparison.arguments[less ? 1 : 0], comparison.arguments[less ? 0 : 1]);
}

// The condition as it is for all the values within the error bars, or else for some of them.
Result<Expr> judge(const Schema& schema, const Expr& condition, bool for_all) {
    const Op op = condition.op;
    if (op == Op::all || op == Op::any || op == Op::negation || op == Op::vote) {
        Expr judged = condition;
        const auto judge_part = [&](const Expr& part) { return judge(schema, part, for_all != (op == Op::negation)); };
        DECANT_TRY(convert_each(judged.arguments, judge_part));
        return make_node(op, Type::boolean, std::move(judged.arguments));
    }
    if (!compares_numbers(condition)) return condition;
    if (op == Op::equal || op == Op::not_equal) {
        std::vector<Expr> sides(2, condition);
        sides[0].op = op == Op::equal ? Op::less_equal : Op::less;
        sides[1].op = op == Op::equal ? Op::greater_equal : Op::greater;
        DECANT_LET(both, make_logic(op == Op::equal ? Op::all : Op::any, std::move(sides)));
        return judge(schema, both, for_all);
    }
    DECANT_LET(margin, margin_of(condition));
    DECANT_LET(end, make_reader(schema, for_all ? Op::lowest : Op::highest, std::move(margin)));
    return make_comparison(op == Op::less || op == Op::greater ? Op::greater : Op::greater_equal, std::move(end),
                           make_constant(Type::real, {.real = 0}));
}

Result<Expr> make_probability(const Schema& schema, const Expr& condition) {
    if (!compares_numbers(condition) || condition.op == Op::equal || condition.op == Op::not_equal)
        return Error{"wrong_arguments", "probability takes one comparison of numbers", "write probability(x > 30)"};
    DECANT_LET(margin, margin_of(condition));
    return make_reader(schema, Op::odds, std::move(margin));
}

Result<Expr> make_vote(std::vector<Expr> arguments) {
    const bool counted = !arguments.empty() && arguments[0].op == Op::constant && arguments[0].type == Type::integer;
    if (!counted || arguments[0].constant.integer < 1 || arguments[0].constant.integer >= std::ssize(arguments))
        return Error{"wrong_arguments", "vote takes the votes needed, and then at least so many conditions",
                     "write vote(2, a > 1, b > 1, c > 1)"};
    DECANT_TRY(convert_each(std::span(arguments).subspan(1), make_condition));
    return make_node(Op::vote, Type::boolean, std::move(arguments));
}

}  // namespace

const std::vector<std::string>& quality_function_names() {
    static const std::vector<std::string> names{"accuracy", "confidence",  "completeness", "amount", "certainly",
                                                "possibly", "probability", "vote",         "cause"};
    return names;
}

Result<Expr> make_quality_call(const Schema& schema, const std::string& name, std::vector<Expr> arguments) {
    if (name == "vote") return make_vote(std::move(arguments));
    if (arguments.size() != 1) return Error{"wrong_arguments", name + " takes 1 argument"};
    if (name == "accuracy") return make_reader(schema, Op::accuracy, std::move(arguments[0]));
    if (name == "confidence") return make_reader(schema, Op::confidence, std::move(arguments[0]));
    if (name == "completeness") return make_reader(schema, Op::completeness, std::move(arguments[0]));
    if (name == "cause") return make_cause(schema, std::move(arguments[0]));
    if (name == "amount") return make_reader(schema, Op::amount, std::move(arguments[0]));
    DECANT_LET(condition, make_condition(std::move(arguments[0])));
    return name == "probability" ? make_probability(schema, condition) : judge(schema, condition, name == "certainly");
}

double read_quality(Op op, const Measurement& measurement, const Level& level) {
    if (is_null(measurement.value)) return op == Op::completeness || op == Op::amount ? 0 : null_real;
    const double confidence = level.confidence(measurement.total_variance());
    const auto or_null = [](double error) { return std::isfinite(error) ? error : null_real; };
    switch (op) {
        case Op::accuracy: return or_null(measurement.accuracy);
        case Op::confidence: return or_null(confidence);
        case Op::completeness: return measurement.completeness;
        case Op::amount: return measurement.amount;
        case Op::lowest: return measurement.value - (measurement.accuracy + confidence);
        case Op::highest: return measurement.value + (measurement.accuracy + confidence);
        default: break;
    }
    if (confidence == unknown) return null_real;
    if (confidence == 0) return measurement.value > 0 ? 1 : 0;
    return normal_probability(measurement.value / std::sqrt(measurement.total_variance()));
}

}  // namespace decant
