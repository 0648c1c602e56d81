// Computes a column from an expression, with its quality.
//
// The errors come from evaluating the expression again with each measurement moved to the ends of its own bar. That
// needs no derivatives, gives `x - x` no error, and also holds at kinks and jumps, where a slope would say nothing.
#pragma once

#include <vector>

#include "engine/expr/evaluator.h"

namespace decant {

class Derivation {
public:
    // `expr` must outlive this.
    Derivation(const Expr& expr, const Schema& schema, const Level& level);

    void derive(const Batch& batch, Column& out);

private:
    struct Operand {
        size_t field;
        size_t family;  // Operands that share an ancestor are in one family, and their errors add up in full.
        std::vector<double> reach{};
        std::vector<double> effect{};  // The largest change of the result within `reach`.
        std::vector<double> bend{};    // How far the mean of the results at both ends of `reach` is from the result.
        std::vector<double> uphill{};  // The move, of size `reach`, that raises the result.
    };

    void count_readings(const Batch& batch, Column& out) const;
    void derive_cause(const Batch& batch, Column& out) const;
    void derive_accuracy(const Batch& batch, Column& out);
    void derive_variance(const Batch& batch, Column& out);
    void combine_variances(const Batch& batch, size_t row, Column& out) const;
    void probe(const Batch& batch, const Column& out, Operand& operand);
    void move(const Batch& batch, size_t field, const std::vector<double>& distance, double direction);
    // Good until the next call.
    const std::vector<double>& evaluate_moved(const Batch& batch, const Column& out);

    const Expr* expr_;
    bool goes_round_;  // The result is an angle, or the difference of two.
    bool is_angle_;
    Level level_;
    Evaluator evaluator_;
    std::vector<Operand> operands_;
    std::vector<size_t> written_order_;  // The fields of the operands, from left to right.
    std::vector<std::vector<double>> substitutes_;
    std::vector<double> turned_;
};

}  // namespace decant
