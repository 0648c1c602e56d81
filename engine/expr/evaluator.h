// Evaluates an expression a column at a time. It holds scratch space, and no state.
#pragma once

#include <span>
#include <vector>

#include "engine/data/batch.h"
#include "engine/expr/expr.h"
#include "engine/quality/level.h"

namespace decant {

// Only the vector that goes with the expression's type is filled.
struct Values {
    std::vector<double> reals;
    std::vector<int64_t> ints;
    std::vector<std::string_view> texts;
};

class Derivation;

class Evaluator {
public:
    // By field: values to use in place of the batch's, or none.
    using Substitutes = std::span<const std::vector<double>>;

    // `expr` must outlive this.
    Evaluator(const Expr& expr, const Level& level);

    // The result is good until the next call, and while the batch is unchanged. With `substitutes` it evaluates the
    // last batch again with some values moved, and gives null where a divisor has crossed zero on the way.
    const Values& evaluate(const Batch& batch, Substitutes substitutes = {});

private:
    void load(const Batch& batch, Substitutes substitutes);
    void load_quality(const Batch& batch, bool moved);
    void count_votes();
    void compute(bool moved);
    template <class T>
    void pick(std::vector<T> Values::* member);
    void real_arithmetic(bool moved);
    void compare();
    void combine(int64_t decisive);
    void read_times();
    void read_calendar();
    void call_text_function();
    [[nodiscard]] const Values& argument(size_t index) const { return arguments_[index].values_; }

    const Expr* expr_;
    Level level_;
    std::vector<Evaluator> arguments_;
    Values values_;
    Texts made_texts_;  // What `values_` points into, if it has made its texts itself.
    std::vector<double> unmoved_divisors_;
    std::shared_ptr<Derivation> derivation_;
    Column derived_;
};

}  // namespace decant
