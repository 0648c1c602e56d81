#include "engine/expr/derivation.h"

#include <algorithm>

namespace decant {
namespace {

bool share_ancestor(const Field& a, const Field& b) {
    return std::ranges::any_of(a.ancestors, [&](const std::string& name) { return b.ancestors.contains(name); });
}

double change(double moved, double result) {
    return is_null(moved) ? unknown : std::abs(moved - result);
}

bool is_zero(const Series& series) {
    return series.uniform() && series[0] == 0;
}

}  // namespace

Derivation::Derivation(const Expr& expr, const Schema& schema, const Level& level)
    : expr_(&expr), level_(level), evaluator_(expr, level), substitutes_(schema.fields.size()) {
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
        return;
    }
    count_readings(batch, out);
    derive_accuracy(batch, out);
    derive_variance(batch, out);
}

void Derivation::count_readings(const Batch& batch, Column& out) const {
    for (size_t row = 0; row < batch.size(); ++row) {
        double completeness = 0;
        double amount = 0;
        bool absent = false;
        for (size_t family = 0; family < operands_.size(); ++family) {
            double family_amount = 0;
            for (const Operand& operand : operands_) {
                if (operand.family != family) continue;
                const Measurement input = batch.columns[operand.field].measurement(row);
                absent = absent || is_absent(input.value);
                if (is_null(input.value)) continue;
                completeness += input.completeness;
                family_amount = std::max(family_amount, input.amount);
            }
            amount += family_amount;
        }
        if (absent && is_null(out.reals[row])) out.reals[row] = absent_real;
        out.quality.completeness.push(row, completeness / static_cast<double>(operands_.size()));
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
    operand.effect = evaluator_.evaluate_moved(batch, substitutes_).reals;
    move(batch, operand.field, operand.uphill, -1);
    const std::vector<double>& lowered = evaluator_.evaluate_moved(batch, substitutes_).reals;
    substitutes_[operand.field].clear();

    for (size_t row = 0; row < batch.size(); ++row) {
        const double raised = operand.effect[row];
        const double effect = std::max(change(raised, out.reals[row]), change(lowered[row], out.reals[row]));
        operand.effect[row] = effect > 0 && operand.reach[row] == unknown ? unknown : effect;
        if (raised < lowered[row]) operand.uphill[row] *= -1;
    }
}

void Derivation::derive_accuracy(const Batch& batch, Column& out) {
    std::vector<const Operand*> inexact;
    for (Operand& operand : operands_) {
        const Series& accuracy = batch.columns[operand.field].quality.accuracy;
        if (is_zero(accuracy)) continue;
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
        const std::vector<double>& moved = evaluator_.evaluate_moved(batch, substitutes_).reals;
        for (size_t row = 0; row < batch.size(); ++row)
            total[row] = std::max(total[row], change(moved[row], out.reals[row]));
    }
    for (const Operand* operand : inexact) substitutes_[operand->field].clear();
}

void Derivation::derive_variance(const Batch& batch, Column& out) {
    for (Operand& operand : operands_) {
        const Series& variance = batch.columns[operand.field].quality.variance;
        operand.reach.resize(batch.size());
        for (size_t row = 0; row < batch.size(); ++row) operand.reach[row] = level_.confidence(variance[row]);
        probe(batch, out, operand);
    }
    for (size_t row = 0; row < batch.size(); ++row) {
        double variance = 0;
        double long_run = 0;
        for (size_t family = 0; family < operands_.size(); ++family) {
            double bar = 0;
            double long_run_bar = 0;
            for (const Operand& operand : operands_) {
                if (operand.family != family || operand.effect[row] == 0) continue;
                const Measurement input = batch.columns[operand.field].measurement(row);
                const bool scales = input.variance > 0 && input.variance != unknown;
                bar += operand.effect[row];
                long_run_bar += operand.effect[row] * (scales ? std::sqrt(input.long_run / input.variance) : 1);
            }
            variance += level_.variance(bar);
            long_run += level_.variance(long_run_bar);
        }
        const bool missing = is_null(out.reals[row]);
        out.quality.variance.push(row, missing ? 0 : variance);
        out.quality.long_run.push(row, missing ? 0 : long_run);
    }
}

}  // namespace decant
