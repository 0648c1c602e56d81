#include "engine/expr/signal.h"

#include <algorithm>

#include "engine/expr/math_functions.h"

namespace decant {
namespace {

bool is_constant(const Field& field) {
    return field.fixed_per_sensor || field.is_context;
}

// It stays the same from one of a sensor's rows to the next, unless a table says otherwise.
bool is_fixed(const Expr& expr, const Schema& schema) {
    return !expr.reads_time() && !expr.reads_quality() &&
           std::ranges::all_of(expr.fields(), [&](size_t field) { return is_constant(schema.fields[field]); });
}

bool is_made_of_steps(const Expr& expr, const Schema& schema) {
    const std::set<size_t> fields = expr.fields();
    const auto steps = [&](size_t field) { return schema.fields[field].kind == SignalKind::steps; };
    const auto holds = [&](size_t field) { return steps(field) || is_constant(schema.fields[field]); };
    return !expr.reads_time() && !expr.reads_quality() && std::ranges::any_of(fields, steps) &&
           std::ranges::all_of(fields, holds);
}

Signal signal_of_choice(const Expr& expr, const Schema& schema) {
    std::optional<Signal> shared;
    for (const Expr& part : expr.arguments) {
        if (part.op == Op::constant || part.type != Type::real) continue;
        const Signal own = signal_of(part, schema);
        if (shared.value_or(own) != own) return {};
        shared = own;
    }
    return shared.value_or(Signal{});
}

Signal signal_of_sum(const Expr& expr, const Schema& schema) {
    using enum SignalKind;
    const Signal left = signal_of(expr.arguments[0], schema);
    const Signal right = signal_of(expr.arguments[1], schema);
    const bool adds = expr.op == Op::add;
    if (left.kind == angle || right.kind == angle) return {angle};
    if (adds && left.kind == pulses && right.kind == pulses) return left;
    // With an offset, a wrap no longer goes to 0.
    const Signal plain_counter{counter};
    if (left == plain_counter && is_fixed(expr.arguments[1], schema)) return left;
    return adds && right == plain_counter && is_fixed(expr.arguments[0], schema) ? right : Signal{};
}

Signal signal_of_product(const Expr& expr, const Schema& schema) {
    const bool factor_is_first = expr.op == Op::multiply && is_fixed(expr.arguments[0], schema);
    const Expr& factor = expr.arguments[factor_is_first ? 0 : 1];
    if (!is_fixed(factor, schema)) return {};
    const Signal scaled = signal_of(expr.arguments[factor_is_first ? 1 : 0], schema);
    if (scaled.kind == SignalKind::pulses) return scaled;
    if (scaled.kind != SignalKind::counter) return {};
    if (factor.op != Op::constant) return scaled.wraps_at == 0 ? scaled : Signal{};
    const double size = factor.constant.real;
    if (!(size > 0)) return {};
    return {SignalKind::counter, expr.op == Op::divide ? scaled.wraps_at / size : scaled.wraps_at * size};
}

}  // namespace

Signal signal_of(const Expr& expr, const Schema& schema) {
    if (expr.type != Type::real) return {};
    if (expr.op == Op::field) return {schema.fields[expr.index].kind, schema.fields[expr.index].wraps_at};
    if (is_made_of_steps(expr, schema)) return {SignalKind::steps};
    switch (expr.op) {
        case Op::choose:
        case Op::coalesce: return signal_of_choice(expr, schema);
        case Op::add:
        case Op::subtract: return signal_of_sum(expr, schema);
        case Op::multiply:
        case Op::divide: return signal_of_product(expr, schema);
        case Op::modulo: {
            const bool is_full_turn =
                expr.arguments[1].op == Op::constant && expr.arguments[1].constant.real == full_turn;
            const Signal turned = is_full_turn ? signal_of(expr.arguments[0], schema) : Signal{};
            return turned.kind == SignalKind::angle ? turned : Signal{};
        }
        case Op::math: return expr.function->name == "round" ? signal_of(expr.arguments[0], schema) : Signal{};
        default: return {};
    }
}

bool goes_round(const Expr& expr, const Schema& schema) {
    return (expr.op == Op::math && expr.function->name == "turn") || signal_of(expr, schema).kind == SignalKind::angle;
}

Result<Expr> make_signal_arithmetic(Op op, Expr left, Expr right, const Schema& schema) {
    static const MathFunction turn{"turn", 2, 2, [](MathFunction::Arguments in, std::span<double> out) {
                                       for (size_t row = 0; row < out.size(); ++row)
                                           out[row] = turn_between(in[1][row], in[0][row]);
                                   }};
    const auto is_angle = [&](const Expr& side) { return signal_of(side, schema).kind == SignalKind::angle; };
    if (op != Op::subtract || !is_angle(right) || !is_angle(left))
        return make_arithmetic(op, std::move(left), std::move(right));
    DECANT_LET(node, make_node(Op::math, Type::real, {std::move(left), std::move(right)}));
    node.function = &turn;
    return std::move(node);
}

}  // namespace decant
