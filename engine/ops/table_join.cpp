#include <fmt/format.h>

#include "engine/base/collect.h"
#include "engine/base/text.h"
#include "engine/exec/operator.h"
#include "engine/ops/ops.h"
#include "engine/ops/table_lookup.h"

namespace decant {
namespace {

class TableJoin final : public Operator {
public:
    using Spec = std::shared_ptr<const TableLookup>;
    static constexpr std::string_view quality_rule = "unchanged; a table's values are exact";

    TableJoin(const Spec& lookup, const OperatorContext& /*context*/) : lookup_(*lookup) {}

    void push(Batch& batch) override {
        lookup_.look_up(batch, &cache_, added_);
        const size_t own_columns = batch.columns.size();
        for (Column& column : added_) batch.columns.push_back(std::move(column));
        next().push(batch);
        for (size_t i = 0; i < added_.size(); ++i) added_[i] = std::move(batch.columns[own_columns + i]);
        batch.columns.resize(own_columns);
    }

private:
    const TableLookup& lookup_;
    TableLookup::Cache cache_;
    std::vector<Column> added_;
};

}  // namespace

void add_table_join(Plan& plan, const std::shared_ptr<const TableLookup>& lookup, const std::vector<NamedColumn>& on) {
    const std::string keys = on.empty() ? "" : fmt::format(" USING ({})", join(collect(on, &NamedColumn::name)));
    plan.add<TableJoin>("join", lookup->use().table + keys, lookup, {Effect::Kind::compute});
    plan.tables.push_back(lookup->use());
}

}  // namespace decant
