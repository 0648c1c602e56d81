#include "engine/ops/table_lookup.h"

#include <fmt/format.h>
#include <map>

#include "engine/base/collect.h"
#include "engine/base/text.h"

namespace decant {

Result<std::shared_ptr<const TableLookup>> TableLookup::make(std::shared_ptr<const Table> table, const Table& draft,
                                                             const std::vector<NamedColumn>& on, const Zone& zone,
                                                             Schema& schema) {
    const auto lookup = std::make_shared<TableLookup>();
    lookup->use_ = {table->name, {}, zone};
    for (const NamedColumn& column : on) {
        if (column.column.kind == ColumnRef::Kind::time)
            return Error{"type_mismatch", "a table cannot be joined on the time", "name a key", column.span};
        const size_t place = table->find(column.name);
        if (place == Table::no_column)
            return Error{"unknown_column", fmt::format("no column {} in {}", quote(column.name), table->name),
                         suggest(column.name, collect(table->columns, &Table::Column::name)), column.span};
        const bool is_key = column.column.kind == ColumnRef::Kind::key;
        lookup->matches_.push_back({place, is_key ? Type::text : schema.fields[column.column.index].type, is_key});
        lookup->on_.add(schema, column.column);
        if (is_key) lookup->use_.keys.push_back(column.name);
    }
    lookup->table_ = std::move(table);
    DECANT_TRY(lookup->check_keys_differ(draft));
    lookup->add_fields(schema);
    DECANT_TRY(schema.validate());
    return std::shared_ptr<const TableLookup>(lookup);
}

void TableLookup::add_fields(Schema& schema) {
    for (size_t i = 0; i < table_->columns.size(); ++i) {
        if (std::ranges::count(matches_, i, &Match::column) > 0) continue;
        added_.push_back(i);
        const Table::Column& column = table_->columns[i];
        // Dated tables tend to give their periods the same names.
        const bool is_taken = (i == table_->since || i == table_->until) && schema.find(column.name);
        schema.fields.push_back({.name = is_taken ? table_->name + '.' + column.name : column.name,
                                 .type = column.type,
                                 .fixed_per_sensor = on_.fixed_per_sensor && !table_->is_dated(),
                                 .is_context = true,
                                 .spells_numbers = column.spells_numbers});
    }
}

std::optional<std::string> TableLookup::key_of(const Table& table, size_t row) const {
    std::string key;
    for (const Match& match : matches_) {
        const Table::Column& column = table.columns[match.column];
        const Value& cell = column.cells[row];
        if (cell.text.empty() && !match.is_key) return std::nullopt;
        // A number matches by its value, however the table spells it.
        if (match.type == Type::real && !is_null(cell.real))
            append_key_part(key, number_text(cell.real));
        else if (match.type == Type::boolean && column.type == Type::boolean && !is_null(cell.integer))
            append_key_part(key, cell.integer != 0 ? "true" : "false");
        else
            append_key_part(key, cell.text);
    }
    return key;
}

// Only the file's rows must differ. One that is inserted takes the place of any before it.
Status TableLookup::check_keys_differ(const Table& table) const {
    std::set<std::string> seen;
    for (size_t row = 0; !table.is_dated() && row + table.edits.added.size() < table.rows(); ++row) {
        const std::optional<std::string> key = key_of(table, row);
        if (key && !seen.insert(*key).second)
            return Error{"duplicate_key",
                         fmt::format("{} has more than one row for {}", table.name,
                                     key->empty() ? "all sensors" : quote(key_part(*key, 0))),
                         "remove one, or name more columns in USING"};
    }
    return Ok{};
}

void TableLookup::index_rows() const {
    std::map<std::string, std::vector<Timeline::Claim>> claims;
    for (size_t row = 0; row < table_->rows(); ++row)
        if (const std::optional<std::string> key = key_of(*table_, row))
            claims[*key].push_back({table_->period_of(row, use_.zone), row});
    timelines_.clear();
    respelled_.clear();
    for (auto& [key, its] : claims) {
        std::ranges::stable_sort(its, {}, [](const Timeline::Claim& claim) { return claim.period.since; });
        timelines_.emplace(key, Timeline(its));
    }
    for (const auto& [key, its] : claims)
        if (std::string plain = with_plain_integers(key); plain != key)
            respelled_.emplace(std::move(plain), &timelines_.at(key));
    version_ = table_->version;
}

const Timeline& TableLookup::timeline_for(const Batch& batch, size_t row, std::string& key) const {
    static const Timeline none;
    key.clear();
    if (!write_join_key(on_, batch, row, key)) return none;
    if (const auto found = timelines_.find(key); found != timelines_.end()) return found->second;
    if (key.find_first_of(".,") != std::string::npos) key = with_plain_integers(key);
    if (const auto found = timelines_.find(key); found != timelines_.end()) return found->second;
    const auto found = respelled_.find(key);
    return found != respelled_.end() ? *found->second : none;
}

void TableLookup::find_rows(const Batch& batch, Cache* cache, std::vector<size_t>& rows) const {
    if (version_ != table_->version) index_rows();
    std::string key;
    if (cache == nullptr || !on_.is_of_keys) {
        for (size_t row = 0; row < batch.size(); ++row)
            rows[row] = timeline_for(batch, row, key).row_at(batch.times[row]);
        return;
    }
    if (cache->generation != batch.keys->generation() || cache->version != table_->version)
        *cache = {{}, batch.keys->generation(), table_->version};
    cache->by_sensor.resize(batch.keys->id_bound());
    for (size_t row = 0; row < batch.size(); ++row) {
        const Timeline*& timeline = cache->by_sensor[batch.sensors[row]];
        if (timeline == nullptr) timeline = &timeline_for(batch, row, key);
        rows[row] = timeline->row_at(batch.times[row]);
    }
}

void TableLookup::look_up(const Batch& batch, Cache* cache, std::vector<Column>& added) const {
    const Value null;
    std::vector<size_t> rows(batch.size());
    added.resize(added_.size());
    table_->guard->run([&] {
        find_rows(batch, cache, rows);
        for (size_t i = 0; i < added_.size(); ++i) {
            const Table::Column& source = table_->columns[added_[i]];
            added[i].clear();
            added[i].type = source.type;
            for (const size_t row : rows) {
                const Value& cell = row == Timeline::no_row ? null : source.cells[row];
                if (source.type == Type::time)
                    added[i].ints.push_back(time_in(cell, use_.zone));
                else
                    added[i].push(cell);
            }
        }
    });
}

}  // namespace decant
