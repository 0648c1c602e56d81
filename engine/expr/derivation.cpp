#include "engine/expr/derivation.h"

#include <algorithm>

#include "engine/data/nulls.h"
#include "engine/expr/signal.h"

namespace decant {
namespace {

bool share_ancestor(const Field& a, const Field& b) {
    return std::ranges::any_of(a.ancestors, [&](const std::string& name) { return b.ancestors.contains(name); });
}

double change(double moved, double result) {
    return is_null(moved) ? unknown : std::abs(moved - result);
}

void list_measurements(const Expr& expr, const Schema& schema, std::vector<size_t>& fields) {
    if (expr.op >= Op::accuracy && expr.op <= Op::amount) return;
    if (expr.op == Op::field && schema.fields[expr.index].measured && std::ranges::count(fields, expr.index) == 0)
        fields.push_back(expr.index);
    for (const Expr& argument : expr.arguments) list_measurements(argument, schema, fields);
}

}  // namespace

Derivation::Derivation(const Expr& expr, const Schema& schema, const Level& level)
    : expr_(&expr),
      goes_round_(goes_round(expr, schema)),
      is_angle_(signal_of(expr, schema).kind == SignalKind::angle),
      level_(level),
      evaluator_(expr, level),
      substitutes_(schema.fields.size()) {
    for (const size_t field : expr.fields()) {
        if (!schema.fields[field].measured) continue;
        const size_t family = operands_.size();
        for (const Operand& relative : std::vector(operands_)) {
            if (!share_ancestor(schema.fields[relative.field], schema.fields[field])) continue;
            for (Operand& operand : operands_)
                if (operand.family == relative.family) operand.family = family;
        }
        operands_.push_back({field, family});
    }
    list_measurements(expr, schema, written_order_);
}

void Derivation::derive(const Batch& batch, Column& out) {
    if (expr_->op == Op::field) {
        out = batch.columns[expr_->index];
        return;
    }
    const Values& values = evaluator_.evaluate(batch);
    out.clear();
    out.type = expr_->type;
    out.reals = values.reals;
    out.ints = values.ints;
    for (const std::string_view text : values.texts) out.texts.push_back(text);
    if (out.type != Type::real) return;
    if (operands_.empty()) {
        out.quality.amount = batch.readings;
        out.quality.weight = batch.weight;
        return;
    }
    out.quality.weight = batch.columns[operands_.front().field].quality.weight;
    count_readings(batch, out);
    derive_cause(batch, out);
    for (const Operand& operand : operands_)
        for (size_t row = 0; const double input : batch.columns[operand.field].reals) {
            if (is_reported_missing(input) && is_null(out.reals[row])) out.reals[row] = input;
            ++row;
        }
    derive_accuracy(batch, out);
    derive_variance(batch, out);
    for (size_t row = 0; is_angle_ && row < out.reals.size(); ++row)
        if (!is_null(out.reals[row])) out.reals[row] = normal_angle(out.reals[row]);
}

const std::vector<double>& Derivation::evaluate_moved(const Batch& batch, const Column& out) {
    const std::vector<double>& moved = evaluator_.evaluate(batch, substitutes_).reals;
    if (!goes_round_) return moved;
    turned_.resize(moved.size());
    for (size_t row = 0; row < moved.size(); ++row) {
        const double turns = std::round((out.reals[row] - moved[row]) / full_turn);
        turned_[row] = moved[row] + (turns * full_turn);
    }
    return turned_;
}

void Derivation::derive_cause(const Batch& batch, Column& out) const {
    for (const size_t field : written_order_) {
        const SeriesOf<Cause>& causes = batch.columns[field].quality.cause;
        if (causes.is_all(Cause::none)) continue;
        for (size_t row = 0; row < batch.size(); ++row)
            if (out.quality.cause[row] == Cause::none) out.quality.cause.set(row, batch.size(), causes[row]);
    }
}

void Derivation::count_readings(const Batch& batch, Column& out) const {
    for (size_t row = 0; row < batch.size(); ++row) {
        double completeness = 0;
        double amount = 0;
        size_t absent = 0;
        for (size_t family = 0; family < operands_.size(); ++family) {
            double family_amount = 0;
            for (const Operand& operand : operands_) {
                if (operand.family != family) continue;
                const Measurement input = batch.columns[operand.field].measurement(row);
                absent += is_absent(input.value) ? 1U : 0U;
                if (is_null(input.value)) continue;
                completeness += input.completeness;
                family_amount = std::max(family_amount, input.amount);
            }
            amount += family_amount;
        }
        if (absent > 0 && is_null(out.reals[row])) out.reals[row] = absent_real;
        const size_t expected = std::max<size_t>(operands_.size() - absent, 1);
        out.quality.completeness.push(row, completeness / static_cast<double>(expected));
        out.quality.amount.push(row, amount);
    }
}

void Derivation::move(const Batch& batch, size_t field, const std::vector<double>& distance, double direction) {
    std::vector<double>& moved = substitutes_[field];
    moved = batch.columns[field].reals;
    for (size_t row = 0; row < moved.size(); ++row) moved[row] += direction * distance[row];
}

void Derivation::probe(const Batch& batch, const Column& out, Operand& operand) {
    const std::vector<double>& inputs = batch.columns[operand.field].reals;
    // An error of unknown size still does no harm to a result that does not depend on it, which any large move shows.
    operand.uphill = operand.reach;
    for (size_t row = 0; row < batch.size(); ++row)
        if (operand.reach[row] == unknown) operand.uphill[row] = 1 + (2 * std::abs(inputs[row]));

    move(batch, operand.field, operand.uphill, 1);
    operand.effect = evaluate_moved(batch, out);
    move(batch, operand.field, operand.uphill, -1);
    const std::vector<double>& lowered = evaluate_moved(batch, out);
    substitutes_[operand.field].clear();
    constexpr double rounding = 1e-12;
    operand.bend.resize(batch.size());

    for (size_t row = 0; row < batch.size(); ++row) {
        const double raised = operand.effect[row];
        const double effect = std::max(change(raised, out.reals[row]), change(lowered[row], out.reals[row]));
        operand.effect[row] = effect > 0 && operand.reach[row] == unknown ? unknown : effect;
        const double bend = ((raised + lowered[row]) / 2) - out.reals[row];
        const bool curved = std::abs(bend) > rounding * (effect + std::abs(out.reals[row]));
        operand.bend[row] = curved ? bend : 0;
        if (raised < lowered[row]) operand.uphill[row] *= -1;
    }
}

void Derivation::derive_accuracy(const Batch& batch, Column& out) {
    std::vector<const Operand*> inexact;
    for (Operand& operand : operands_) {
        const Series& accuracy = batch.columns[operand.field].quality.accuracy;
        if (accuracy.is_all(0)) continue;
        operand.reach.resize(batch.size());
        for (size_t row = 0; row < batch.size(); ++row) operand.reach[row] = accuracy[row];
        probe(batch, out, operand);
        inexact.push_back(&operand);
        const std::span<double> total = out.quality.accuracy.spread(batch.size());
        for (size_t row = 0; row < batch.size(); ++row) total[row] += operand.effect[row];
    }
    if (inexact.size() < 2) return;

    // Errors can also feed each other, as in a product: so try all of them at their worst together.
    const std::span<double> total = out.quality.accuracy.spread(batch.size());
    for (const double direction : {1.0, -1.0}) {
        for (const Operand* operand : inexact) move(batch, operand->field, operand->uphill, direction);
        const std::vector<double>& moved = evaluate_moved(batch, out);
        for (size_t row = 0; row < batch.size(); ++row)
            total[row] = std::max(total[row], change(moved[row], out.reals[row]));
    }
    for (const Operand* operand : inexact) substitutes_[operand->field].clear();
}

void Derivation::derive_variance(const Batch& batch, Column& out) {
    for (Operand& operand : operands_) {
        const Quality& quality = batch.columns[operand.field].quality;
        operand.reach.resize(batch.size());
        for (size_t row = 0; row < batch.size(); ++row)
            operand.reach[row] = level_.confidence(quality.variance[row] + quality.lasting[row]);
        probe(batch, out, operand);
    }
    for (size_t row = 0; row < batch.size(); ++row) combine_variances(batch, row, out);
}

void Derivation::combine_variances(const Batch& batch, size_t row, Column& out) const {
    double variance = 0;
    double lasting_bar = 0;
    double bias = 0;
    double colour_weights = 0;
    ColourSum colour;
    Basis basis = Basis::settled;
    for (size_t family = 0; family < operands_.size() && !is_null(out.reals[row]); ++family) {
        double bar = 0;
        for (const Operand& operand : operands_) {
            const double effect = operand.effect[row];
            if (operand.family != family || effect == 0) continue;
            const Quality& input = batch.columns[operand.field].quality;
            const double lasting_share =
                effect == unknown ? 0 : input.lasting[row] / (input.variance[row] + input.lasting[row]);
            bar += effect * std::sqrt(1 - lasting_share);
            if (basis != Basis::young && input.basis[row] != Basis::settled) basis = input.basis[row];
            if (effect == unknown) continue;
            lasting_bar += effect * std::sqrt(lasting_share);
            bias += operand.bend[row] / (level_.z() * level_.z());
            colour.add(input.colour[row], effect * effect);
            colour_weights += effect * effect;
        }
        variance += level_.variance(bar);
    }
    // Noise that goes through a curve no longer averages to nothing.
    const double from_curves = variance == unknown ? 0 : std::min(variance, level_.lasting(variance, bias));
    out.quality.variance.push(row, or_unknown(variance - from_curves));
    out.quality.lasting.push(row, or_unknown(level_.variance(lasting_bar) + from_curves));
    out.quality.basis.push(row, basis);
    out.quality.colour.push(row, colour.mean(colour_weights));
}

}  // namespace decant
