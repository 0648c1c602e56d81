#include <charconv>
#include <fmt/format.h>

#include "engine/expr/signal.h"
#include "engine/expr/text_functions.h"
#include "lang/bind/binding.h"

namespace decant {
namespace {

Op operator_of(const std::string& symbol) {
    static const std::map<std::string, Op> operators{
        {"+", Op::add},
        {"-", Op::subtract},
        {"*", Op::multiply},
        {"/", Op::divide},
        {"%", Op::modulo},
        {"=", Op::equal},
        {"==", Op::equal},
        {"<>", Op::not_equal},
        {"!=", Op::not_equal},
        {"<", Op::less},
        {"<=", Op::less_equal},
        {">", Op::greater},
        {">=", Op::greater_equal},
    };
    return operators.at(symbol);
}

Result<std::vector<Expr>> bind_all(std::span<const Syntax> nodes, const Scope& scope) {
    if (nodes.size() > limits::expression_terms)
        return Error{"limit", fmt::format("an expression has more than {} terms", limits::expression_terms)};
    return bind_each<Expr>(nodes, bind_expression, scope);
}

std::vector<Expr*> addresses_of(std::span<Expr> parts) {
    return collect(parts, [](Expr& part) { return &part; });
}

Result<Expr> bind_comparison(Op op, Expr left, Expr right, const Scope& scope) {
    DECANT_TRY(read_as_times({&left, &right}, scope));
    return make_comparison(op, std::move(left), std::move(right));
}

Result<Expr> bind_leaf(const Syntax& node, const Scope& scope) {
    if (node.kind == Syntax::Kind::string) return make_constant(Type::text, Value::of_text(node.text));
    if (node.kind == Syntax::Kind::name) {
        DECANT_LET(named, bind_column(node, scope));
        return make_column(scope.schema, named.column);
    }
    if (node.kind == Syntax::Kind::duration) {
        DECANT_LET(duration, bind_duration(node));
        return make_constant(Type::real, {.real = to_seconds(duration)});
    }
    const std::string_view digits = node.text;
    int64_t integer = 0;
    if (const auto parsed = std::from_chars(digits.begin(), digits.end(), integer);
        parsed.ptr == digits.end() && parsed.ec == std::errc{})
        return make_constant(Type::integer, {.integer = integer});
    DECANT_LET(real, bind_number(node));
    return make_constant(Type::real, {.real = real});
}

Result<Expr> bind_negative(const Syntax& node, const Scope& scope) {
    DECANT_LET(operand, bind_expression(node[0], scope));
    if (operand.op != Op::constant || !is_numeric(operand.type))
        return make_arithmetic(Op::subtract, make_constant(Type::integer, {.integer = 0}), std::move(operand));
    operand.constant.real *= -1;
    if (!is_null(operand.constant.integer)) operand.constant.integer *= -1;
    return std::move(operand);
}

Result<Expr> bind_arithmetic(const Syntax& node, const Scope& scope) {
    Result<Expr> result = bind_expression(node[0], scope);
    for (size_t i = 1; result && i < node.children.size(); i += 2) {
        DECANT_LET(right, bind_expression(node[i + 1], scope));
        if (node[i].text == "-") DECANT_TRY(read_as_times({&*result, &right}, scope).at(node[i].span));
        result = make_signal_arithmetic(operator_of(node[i].text), std::move(*result), std::move(right), scope.schema)
                     .at(node[i].span);
    }
    return result;
}

// LIKE, or BETWEEN or IN spelled out as comparisons.
Result<Expr> bind_membership(const Expr& subject, const Syntax& test, const Scope& scope) {
    const bool between = test.is("BETWEEN");
    DECANT_LET(values, bind_all(test.children, scope));
    if (test.is("LIKE")) return make_text_call("LIKE", {subject, values.front()});
    for (size_t i = 0; i < values.size(); ++i) {
        const Op bound = i == 0 ? Op::greater_equal : Op::less_equal;
        DECANT_TRY(assign(values[i],
                          bind_comparison(between ? bound : Op::equal, subject, values[i], scope).at(test[i].span)));
    }
    return make_logic(between ? Op::all : Op::any, std::move(values));
}

Result<Expr> bind_test(const Syntax& node, const Scope& scope) {
    DECANT_LET(subject, bind_expression(node[0], scope));
    const Syntax& last = node.children.back();
    const bool tests_null = node[1].is("IS NULL") || node[1].is("IS NOT NULL");
    if (!tests_null && !last.is("BETWEEN") && !last.is("IN") && !last.is("LIKE")) {
        if (last.is("NULL"))
            return Error{"type_mismatch", "nothing compares with NULL", "write IS NULL or IS NOT NULL"};
        DECANT_LET(right, bind_expression(last, scope));
        return bind_comparison(operator_of(node[1].text), std::move(subject), std::move(right), scope);
    }
    DECANT_LET(test, tests_null ? make_is_null(std::move(subject)) : bind_membership(subject, last, scope));
    if (node[1].is("NOT") || node[1].is("IS NOT NULL")) return make_logic(Op::negation, {std::move(test)});
    return std::move(test);
}

Result<Expr> bind_case(const Syntax& node, const Scope& scope) {
    const bool has_subject = !node[0].is("WHEN");
    DECANT_LET(subject, has_subject ? bind_expression(node[0], scope) : make_null());
    std::vector<Expr> arguments;
    for (const Syntax& arm : std::span(node.children).subspan(has_subject ? 1 : 0)) {
        DECANT_LET(parts, bind_all(arm.children, scope));
        if (has_subject && arm.is("WHEN"))
            DECANT_TRY(assign(parts[0], bind_comparison(Op::equal, subject, parts[0], scope).at(arm[0].span)));
        std::ranges::move(parts, std::back_inserter(arguments));
        if (arguments.size() > limits::expression_terms) break;  // `make_choice` gives the error.
    }
    if (arguments.size() % 2 == 0) arguments.push_back(make_null());
    DECANT_TRY(read_as_times(addresses_of(arguments), scope));
    return make_choice(std::move(arguments));
}

Result<Expr> bind_call(const Syntax& node, const Scope& scope) {
    const std::string name = lower(node[0].text);
    if (std::ranges::count(scope.aggregate_names, name) > 0)
        return Error{"misplaced_aggregate", name + " is an aggregate, so it stands alone in a SMOOTH or a MERGE",
                     "name it there with AS, and compute with it in a later VIRTUALIZE"};
    if (is_recall(node)) {
        const auto column = scope.recalled.contains(&node) ? scope.schema.find(scope.recalled.at(&node)) : std::nullopt;
        if (column) return make_column(scope.schema, *column);
        return Error{"wrong_arguments", name + " works only in a stage of a query",
                     "give it a name there with VIRTUALIZE"};
    }
    if (name == "predict") {
        const auto column =
            node.children.size() == 2 ? scope.schema.find(prediction_column(node[1].text)) : std::nullopt;
        if (column) return make_column(scope.schema, *column);
        return Error{"wrong_arguments", "predict takes the name of a model, in a stage of a query"};
    }
    if (node.find("*") != nullptr) return Error{"wrong_arguments", "only count takes *"};
    DECANT_LET(arguments, bind_all(std::span(node.children).subspan(1), scope));
    if (name == "coalesce") DECANT_TRY(read_as_times(addresses_of(arguments), scope));
    return make_call(scope.schema, name, std::move(arguments));
}

Result<Expr> bind_cast(const Syntax& node, const Scope& scope) {
    static const std::map<std::string, Type> types{
        {"REAL", Type::real}, {"INT", Type::integer}, {"TEXT", Type::text}, {"TIME", Type::time}};
    DECANT_LET(value, bind_expression(node[0], scope));
    if (node[1].is("TIME") && value.type == Type::text) return make_time(std::move(value), scope.time_spelling);
    return make_cast(std::move(value), types.at(node[1].text));
}

Result<Expr> bind_node(const Syntax& node, const Scope& scope) {
    if (node.kind != Syntax::Kind::branch) return bind_leaf(node, scope);
    if (node.is("NULL")) return make_null();
    if (node.is("TRUE") || node.is("FALSE")) return make_constant(Type::boolean, {.integer = node.is("TRUE") ? 1 : 0});
    if (node.is("brackets")) return bind_expression(node[0], scope);
    if (node.is("negative")) return bind_negative(node, scope);
    if (node.is("arithmetic")) return bind_arithmetic(node, scope);
    if (node.is("test")) return bind_test(node, scope);
    if (node.is("CASE")) return bind_case(node, scope);
    if (node.is("call")) return bind_call(node, scope);
    if (node.is("CAST")) return bind_cast(node, scope);
    DECANT_LET(operands, bind_all(node.children, scope));
    if (node.is("||")) return make_text_call("||", std::move(operands));
    if (node.is("not")) return make_logic(Op::negation, std::move(operands));
    return make_logic(node.is("and") ? Op::all : Op::any, std::move(operands));
}

}  // namespace

Result<NamedColumn> bind_column(const Syntax& name, const Scope& scope) {
    if (const auto column = scope.schema.find(name.text)) return NamedColumn{*column, name.text, name.span};
    return Error{"unknown_column", fmt::format("no column {} in {}", quote(name.text), scope.description),
                 suggest(name.text, scope.schema.names()), name.span};
}

Result<std::vector<NamedColumn>> bind_columns(const Syntax& names, const Scope& scope) {
    DECANT_LET(columns, bind_each<NamedColumn>(names.children, bind_column, scope));
    DECANT_TRY(reject_repeat(names.first_repeat(0)));
    return columns;
}

Result<Expr> bind_expression(const Syntax& node, const Scope& scope) {
    return bind_node(node, scope).at(node.span);
}

}  // namespace decant
