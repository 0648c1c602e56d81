// A stream's PERIOD or SHIFT: an expression over each reading, and the rows of tables that go with it.
#include "engine/expr/evaluator.h"
#include "engine/ops/ops.h"
#include "engine/ops/table_lookup.h"

namespace decant {
namespace {

class ExpressionRule final : public ReadingRule {
public:
    ExpressionRule(std::vector<std::shared_ptr<const TableLookup>> lookups, Expr seconds)
        : lookups_(std::move(lookups)), seconds_(std::move(seconds)) {}

    [[nodiscard]] std::vector<double> seconds_for(const Batch& readings) const override {
        Batch rows = readings;
        for (const auto& lookup : lookups_) {
            std::vector<Column> added;
            lookup->look_up(rows, nullptr, added);
            std::ranges::move(added, std::back_inserter(rows.columns));
        }
        return Evaluator(seconds_, level_).evaluate(rows).reals;
    }

private:
    std::vector<std::shared_ptr<const TableLookup>> lookups_;
    Expr seconds_;
    Level level_;
};

}  // namespace

std::shared_ptr<const ReadingRule> make_reading_rule(std::vector<std::shared_ptr<const TableLookup>> lookups,
                                                     Expr seconds) {
    return std::make_shared<ExpressionRule>(std::move(lookups), std::move(seconds));
}

}  // namespace decant
