#include "engine/expr/expr.h"

#include <fmt/format.h>

#include "engine/base/collect.h"
#include "engine/base/limits.h"
#include "engine/base/text.h"
#include "engine/data/time_reader.h"
#include "engine/expr/math_functions.h"
#include "engine/expr/quality_functions.h"
#include "engine/expr/signal.h"
#include "engine/expr/text_functions.h"

namespace decant {
namespace {

Error mismatch(std::string message, std::string hint = {}) {
    return {"type_mismatch", std::move(message), std::move(hint)};
}

std::vector<Expr> list_of(auto... parts) {
    std::vector<Expr> list;
    (list.push_back(std::move(parts)), ...);
    return list;
}

// Brings expressions to one type, which it returns.
Result<Type> unify(const std::vector<Expr*>& parts) {
    std::set<Type> types;
    for (const Expr* part : parts)
        if (!part->untyped) types.insert(part->type);
    const auto is_plain_text = [](const Expr* part) { return part->type == Type::text && !part->spells_numbers; };
    if (std::ranges::any_of(types, is_numeric) && std::ranges::none_of(parts, is_plain_text) &&
        types.erase(Type::text) > 0)
        types.insert(Type::real);
    if (types.contains(Type::real)) types.erase(Type::integer);
    if (types.size() > 1)
        return mismatch(
            fmt::format("{} and {} do not go together", type_name(*types.begin()), type_name(*types.rbegin())));
    const Type type = types.empty() ? Type::real : *types.begin();
    for (Expr* part : parts) {
        if (part->untyped) *part = make_constant(type, {});
        if (part->type != type) {
            DECANT_TRY(convert_each({part, 1}, make_real));
        }
    }
    return type;
}

// Lets a key equal 7.
void adapt_constant(Expr& constant, Type other, Op op) {
    if (constant.op == Op::constant && other == Type::text && constant.type == Type::integer &&
        (op == Op::equal || op == Op::not_equal))
        constant = make_constant(Type::text, Value::of_text(std::to_string(constant.constant.integer)));
}

Error wrong_count(const std::string& name, const std::string& expected) {
    return {"wrong_arguments", name + " takes " + expected};
}

Result<Expr> make_math(const MathFunction& function, std::vector<Expr> arguments) {
    if (arguments.size() < function.fewest || arguments.size() > function.most)
        return wrong_count(function.name, fmt::format("{}{} argument{}", function.fewest,
                                                      function.most > function.fewest ? " or more" : "",
                                                      function.most > 1 ? "s" : ""));
    DECANT_TRY(convert_each(arguments, make_real));
    DECANT_LET(node, make_node(Op::math, Type::real, std::move(arguments)));
    node.function = &function;
    return std::move(node);
}

Result<Expr> make_calendar(const std::string& name, std::vector<Expr> arguments) {
    const bool has_zone = arguments.size() == 2 && arguments[1].op == Op::constant && arguments[1].type == Type::text;
    if ((arguments.size() != 1 && !has_zone) || arguments[0].type != Type::time)
        return wrong_count(name, "a time, and perhaps a zone: " + name + "(ts, 'Europe/Rome')");
    DECANT_LET(zone, Zone::load(has_zone ? arguments[1].constant.text : "UTC"));
    arguments.resize(1);
    DECANT_LET(node, make_node(Op::calendar, Type::integer, std::move(arguments)));
    node.index = static_cast<size_t>(std::ranges::find(calendar_parts, name) - calendar_parts.begin());
    node.zone = zone;
    return std::move(node);
}

bool any_term(const Expr& expr, bool (*test)(Op)) {
    return test(expr.op) || std::ranges::any_of(expr.arguments, [&](const Expr& part) { return any_term(part, test); });
}

// A sum, a difference or a choice has the unit that all its values share. A plain number in a sum may convert them.
std::string unit_of(const Expr& expr, const Schema& schema) {
    if (expr.op == Op::field) return schema.fields[expr.index].unit;
    const bool chooses = expr.op == Op::choose || expr.op == Op::coalesce;
    if (!chooses && expr.op != Op::add && expr.op != Op::subtract) return {};
    std::set<std::string> units;
    for (const Expr& part : expr.arguments)
        if (!chooses || (part.op != Op::constant && part.type == Type::real)) units.insert(unit_of(part, schema));
    return units.size() == 1 ? *units.begin() : std::string();
}

}  // namespace

std::set<size_t> Expr::fields() const {
    std::set<size_t> used;
    if (op >= Op::accuracy && op <= Op::amount) return used;
    if (op == Op::field) used.insert(index);
    for (const Expr& argument : arguments) used.merge(argument.fields());
    return used;
}

bool Expr::reads_quality() const {
    return any_term(*this, [](Op term) { return term >= Op::accuracy; });
}

bool Expr::reads_cause() const {
    return any_term(*this, [](Op term) { return term == Op::cause; });
}

bool Expr::reads_time() const {
    return any_term(*this, [](Op term) { return term == Op::time; });
}

Result<Expr> make_node(Op op, Type type, std::vector<Expr> arguments) {
    Expr node{.op = op, .type = type, .arguments = std::move(arguments)};
    for (const Expr& argument : node.arguments) node.terms += argument.terms;
    if (node.terms <= limits::expression_terms) return node;
    return Error{"limit", fmt::format("an expression has more than {} terms", limits::expression_terms),
                 "split it up with VIRTUALIZE, or put a long list in a table"};
}

Expr make_null() {
    return {.untyped = true};
}

Expr make_constant(Type type, Value value) {
    return {.type = type, .constant = std::move(value)};
}

Expr make_column(const Schema& schema, ColumnRef column) {
    if (column.kind == ColumnRef::Kind::time) return {.op = Op::time, .type = Type::time};
    if (column.kind == ColumnRef::Kind::key) return {.op = Op::key, .type = Type::text, .index = column.index};
    const Field& field = schema.fields[column.index];
    return {.op = Op::field, .type = field.type, .index = column.index, .spells_numbers = field.spells_numbers};
}

Result<Expr> make_real(Expr expr) {
    if (expr.type == Type::real) return expr;
    if ((expr.type == Type::text && !expr.spells_numbers) || expr.type == Type::time)
        return mismatch("a number is needed here, and this is " + type_name(expr.type),
                        expr.op == Op::constant ? "write it without quotes" : "");
    if (expr.op == Op::constant && !is_null(expr.constant.integer))
        return make_constant(Type::real, {.real = static_cast<double>(expr.constant.integer)});
    return make_node(Op::to_real, Type::real, list_of(std::move(expr)));
}

Result<Expr> make_time(Expr text, const TimeSpelling& spelling) {
    auto reader = std::make_shared<const TimeReader>(spelling);
    if (text.op == Op::constant) {
        DECANT_LET(time, reader->read_written(text.constant.text));
        return make_constant(Type::time, {.integer = time});
    }
    DECANT_LET(node, make_node(Op::to_time, Type::time, list_of(std::move(text))));
    node.time_reader = std::move(reader);
    return std::move(node);
}

Result<Expr> make_condition(Expr expr) {
    if (expr.untyped) return make_constant(Type::boolean, {});
    if (expr.type == Type::boolean) return expr;
    return mismatch("a condition is needed here, and this is " + type_name(expr.type), "compare it with something");
}

Result<Expr> make_arithmetic(Op op, Expr left, Expr right) {
    if (op == Op::subtract && (left.type == Type::time || right.type == Type::time)) {
        DECANT_TRY(unify({&left, &right}));
        return make_node(Op::time_between, Type::real, list_of(std::move(left), std::move(right)));
    }
    if (op != Op::divide && left.type == Type::integer && right.type == Type::integer)
        return make_node(op, Type::integer, list_of(std::move(left), std::move(right)));
    std::vector<Expr> sides = list_of(std::move(left), std::move(right));
    DECANT_TRY(convert_each(sides, make_real));
    return make_node(op, Type::real, std::move(sides));
}

Result<Expr> make_comparison(Op op, Expr left, Expr right) {
    const bool orders_numbers = left.spells_numbers && right.spells_numbers && op != Op::equal && op != Op::not_equal;
    if (left.spells_numbers && (is_numeric(right.type) || orders_numbers))
        DECANT_TRY(convert_each({&left, 1}, make_real));
    if (right.spells_numbers && is_numeric(left.type)) DECANT_TRY(convert_each({&right, 1}, make_real));
    adapt_constant(left, right.type, op);
    adapt_constant(right, left.type, op);
    if (const auto type = unify({&left, &right}); !type) {
        const bool has_time = left.type == Type::time || right.type == Type::time;
        return mismatch(
            fmt::format("cannot compare {} with {}", type_name(left.type), type_name(right.type)),
            has_time ? "write a time like '2024-03-01 12:00:00'" : "text and keys are 'quoted', numbers are not");
    }
    return make_node(op, Type::boolean, list_of(std::move(left), std::move(right)));
}

Result<Expr> make_is_null(Expr expr) {
    return make_node(Op::is_null, Type::boolean, list_of(std::move(expr)));
}

Result<Expr> make_logic(Op op, std::vector<Expr> conditions) {
    DECANT_TRY(convert_each(conditions, make_condition));
    return make_node(op, Type::boolean, std::move(conditions));
}

Result<Expr> make_choice(std::vector<Expr> arguments) {
    std::vector<Expr*> values{&arguments.back()};
    for (size_t i = 0; i + 1 < arguments.size(); i += 2) {
        DECANT_TRY(convert_each({&arguments[i], 1}, make_condition));
        values.push_back(&arguments[i + 1]);
    }
    DECANT_LET(type, unify(values));
    return make_node(Op::choose, type, std::move(arguments));
}

Result<Expr> make_call(const Schema& schema, const std::string& name, std::vector<Expr> arguments) {
    std::vector<std::string> known = text_function_names();
    if (std::ranges::count(known, name) > 0) return make_text_call(name, std::move(arguments));
    if (std::ranges::count(calendar_parts, name) > 0) return make_calendar(name, std::move(arguments));
    known.insert(known.begin(), calendar_parts.begin(), calendar_parts.end());
    known.insert(known.begin(), {"coalesce", "lag", "changed", "held"});
    if (name == "coalesce") {
        if (arguments.empty()) return wrong_count(name, "1 or more arguments");
        DECANT_LET(type, unify(collect(std::span(arguments), [](Expr& argument) { return &argument; })));
        return make_node(Op::coalesce, type, std::move(arguments));
    }
    if (std::ranges::count(quality_function_names(), name) > 0)
        return make_quality_call(schema, name, std::move(arguments));
    std::ranges::copy(quality_function_names(), std::back_inserter(known));
    for (const MathFunction& function : math_functions()) {
        if (name == function.name) return make_math(function, std::move(arguments));
        known.push_back(function.name);
    }
    return Error{"unknown_function", "no function " + quote(name), suggest(name, known)};
}

Field field_for(const Expr& expr, const Schema& schema, std::string name) {
    if (expr.op == Op::field) {
        Field copy = schema.fields[expr.index];
        copy.name = std::move(name);
        return copy;
    }
    Field field{.name = std::move(name), .type = expr.type, .measured = expr.type == Type::real};
    field.unit = unit_of(expr, schema);
    const Signal signal = signal_of(expr, schema);
    field.kind = signal.kind;
    field.wraps_at = signal.wraps_at;
    field.fixed_per_sensor = !expr.reads_time() && !expr.reads_quality() && !field.measured;
    field.is_verdict = !field.measured && expr.reads_cause();
    if (expr.op == Op::cause) field.sound = null_int;
    for (const size_t index : expr.fields()) {
        const Field& source = schema.fields[index];
        field.ancestors.insert(source.ancestors.begin(), source.ancestors.end());
        field.fixed_per_sensor = field.fixed_per_sensor && source.fixed_per_sensor;
        field.is_verdict = !field.measured && (field.is_verdict || source.is_verdict);
        if (!field.measured) continue;
        field.correlated = field.correlated || source.correlated;
        field.biased = field.biased || source.biased;
        field.shared = field.shared || source.shared;
        field.banded = source.banded && (field.banded || !field.thinned_by_band);
        field.thinned_by_band = field.thinned_by_band || source.thinned_by_band;
        field.accuracy_wanders = field.accuracy_wanders || source.accuracy_wanders;
        field.quality_window.widen(source.quality_window);
    }
    return field;
}

}  // namespace decant
