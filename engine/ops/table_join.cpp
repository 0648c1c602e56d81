#include <fmt/format.h>
#include <map>

#include "engine/base/collect.h"
#include "engine/base/text.h"
#include "engine/exec/operator.h"
#include "engine/ops/ops.h"
#include "engine/ops/partners.h"

namespace decant {
namespace {

// The key with each whole number spelled in one way.
std::string with_plain_integers(std::string_view key) {
    std::string plain;
    for (const std::string_view part : split(key.substr(0, key.size() - 1), '\0'))
        append_key_part(plain, without_zero_decimals(part));
    return plain;
}

class TableJoin final : public Operator {
public:
    struct Spec {
        std::shared_ptr<const Table> table;
        JoinKey on{};
        std::vector<size_t> added{};  // Columns of the table.
        std::map<std::string, size_t> rows{};
        std::map<std::string, size_t> respelled_rows{};  // Those whose key has a 1.0, under the key with a 1.
    };
    static constexpr std::string_view quality_rule = "unchanged; a table's values are exact";

    TableJoin(const Spec& spec, const OperatorContext& /*context*/) : spec_(spec), added_(spec.added.size()) {}

    void push(Batch& batch) override {
        find_partners(batch);
        const size_t own_columns = batch.columns.size();
        for (size_t i = 0; i < added_.size(); ++i) {
            const Table::Column& source = spec_.table->columns[spec_.added[i]];
            added_[i].clear();
            added_[i].type = source.type;
            for (const size_t partner : partners_)
                added_[i].push(partner == no_partner ? null_ : source.cells[partner]);
            batch.columns.push_back(std::move(added_[i]));
        }
        next().push(batch);
        for (size_t i = 0; i < added_.size(); ++i) added_[i] = std::move(batch.columns[own_columns + i]);
        batch.columns.resize(own_columns);
    }

private:
    static constexpr size_t no_partner = SIZE_MAX;
    static constexpr size_t not_looked_up = SIZE_MAX - 1;

    void find_partners(const Batch& batch) {
        if (std::exchange(generation_, batch.keys->generation()) != batch.keys->generation()) by_sensor_.clear();
        by_sensor_.resize(batch.keys->id_bound(), not_looked_up);
        partners_.clear();
        for (size_t row = 0; row < batch.size(); ++row) {
            size_t& partner = by_sensor_[batch.sensors[row]];
            if (partner == not_looked_up || !spec_.on.fixed_per_sensor) partner = look_up(batch, row);
            partners_.push_back(partner);
        }
    }

    size_t look_up(const Batch& batch, size_t row) {
        key_.clear();
        if (!write_join_key(spec_.on, batch, row, key_)) return no_partner;
        if (const auto found = spec_.rows.find(key_); found != spec_.rows.end()) return found->second;
        if (key_.find_first_of(".,") != std::string::npos) key_ = with_plain_integers(key_);
        for (const auto* rows : {&spec_.rows, &spec_.respelled_rows})
            if (const auto found = rows->find(key_); found != rows->end()) return found->second;
        return no_partner;
    }

    const Spec& spec_;
    const Value null_;
    std::vector<Column> added_;
    std::vector<size_t> partners_;
    std::vector<size_t> by_sensor_;
    uint64_t generation_ = 0;
    std::string key_;
};

Result<size_t> find_in_table(const Table& table, const NamedColumn& column) {
    for (size_t i = 0; i < table.columns.size(); ++i)
        if (same_name(table.columns[i].name, column.name)) return i;
    return Error{"unknown_column", fmt::format("no column {} in {}", quote(column.name), table.name),
                 suggest(column.name, collect(table.columns, &Table::Column::name)), column.span};
}

Status index_rows(TableJoin::Spec& spec, const std::vector<size_t>& matched, const Schema& schema) {
    const Table& table = *spec.table;
    for (size_t row = 0; row < table.rows(); ++row) {
        std::string key;
        for (size_t i = 0; i < matched.size(); ++i) {
            const Value& cell = table.columns[matched[i]].cells[row];
            // A number matches by its value, however the table spells it.
            const bool by_value = make_column(schema, spec.on.columns[i]).type == Type::real && !is_null(cell.real);
            append_key_part(key, by_value ? number_text(cell.real) : cell.text);
        }
        if (std::string plain = with_plain_integers(key); plain != key)
            spec.respelled_rows.emplace(std::move(plain), row);
        if (spec.rows.emplace(key, row).second) continue;
        return Error{"duplicate_key",
                     fmt::format("{} has more than one row for {}", table.name, quote(key_part(key, 0))),
                     "remove one, or name more columns in USING"};
    }
    return Ok{};
}

}  // namespace

Status add_table_join(Plan& plan, const std::shared_ptr<const Table>& table, const std::vector<NamedColumn>& on) {
    Schema& schema = plan.output.schema;
    TableJoin::Spec spec{table};
    std::vector<size_t> matched;
    for (const NamedColumn& column : on) {
        if (column.column.kind == ColumnRef::Kind::time)
            return Error{"type_mismatch", "a table cannot be joined on the time", "name a key", column.span};
        DECANT_LET(index, find_in_table(*table, column));
        matched.push_back(index);
        spec.on.add(schema, column.column);
    }
    DECANT_TRY(index_rows(spec, matched, schema));
    for (size_t i = 0; i < table->columns.size(); ++i) {
        if (std::ranges::count(matched, i) > 0) continue;
        spec.added.push_back(i);
        const Table::Column& column = table->columns[i];
        schema.fields.push_back({.name = column.name,
                                 .type = column.type,
                                 .fixed_per_sensor = spec.on.fixed_per_sensor,
                                 .spells_numbers = column.spells_numbers});
    }
    plan.add<TableJoin>("join", fmt::format("{} USING ({})", table->name, join(collect(on, &NamedColumn::name))),
                        std::move(spec), {Effect::Kind::compute});
    return schema.validate();
}

}  // namespace decant
