#include "daemon/state/kept_edits.h"

#include <spdlog/spdlog.h>

#include "engine/base/collect.h"
#include "engine/formats/table_cells.h"

namespace decant {
namespace {

// The row in the table's present columns. One that it lacks is null.
TableRow in_columns_of(const Table& table, const TableRow& row, const std::vector<std::string>& names) {
    TableRow cells(table.columns.size());
    for (size_t i = 0; i < std::min(names.size(), row.size()); ++i)
        if (const size_t place = table.find(names[i]); place != Table::no_column) cells[place] = row[i];
    return cells;
}

// A file that is saved again may spell its numbers and times otherwise.
std::string plain_text_of(const Value& cell, Type type) {
    if (is_numeric(type) && !is_null(cell.real)) return number_text(cell.real);
    if (type == Type::text) return std::string(without_zero_decimals(cell.text));
    return is_null(cell.integer) ? "" : std::to_string(cell.integer);
}

// The table's rows that are like those which were deleted, in the columns that it had then and has still.
std::vector<TableRow> rows_to_delete(const Table& table, const ClientEdits& edits) {
    const auto shared_part = [&](const TableRow& row) {
        std::string part;
        for (const std::string& name : edits.columns)
            if (const size_t place = table.find(name); place != Table::no_column)
                part.append(plain_text_of(row[place], table.columns[place].type)).push_back('\0');
        return part;
    };
    std::set<std::string> deleted;
    for (const TableRow& row : edits.change.removed)
        deleted.insert(shared_part(in_columns_of(table, row, edits.columns)));
    deleted.erase("");
    std::vector<TableRow> rows;
    for (size_t number = 0; !deleted.empty() && number < table.rows(); ++number)
        if (TableRow row = table.row(number); deleted.contains(shared_part(row))) rows.push_back(std::move(row));
    return rows;
}

TableChange change_for(const Table& table, const ClientEdits& edits) {
    TableChange change{.removed = rows_to_delete(table, edits)};
    for (const TableRow& stored : edits.change.added) {
        TableRow row = in_columns_of(table, stored, edits.columns);
        Status read = Ok{};
        for (size_t i = 0; read && i < row.size(); ++i) read = read_cell(table, i, row[i]);
        if (read)
            change.added.push_back(std::move(row));
        else
            spdlog::warn("the row ({}) that was inserted into {} is left out while it does not fit: {}",
                         join(collect(stored, &Value::text)), table.name, read.error().message);
    }
    return change;
}

}  // namespace

void KeptEdits::load(const KeptObjects& objects) {
    for (const auto& [name, object] : objects)
        if (!object.edits.change.empty()) by_table_[name] = object.edits;
}

void KeptEdits::store(KeptObjects& objects) const {
    for (auto& [name, object] : objects) object.edits = {};
    for (const auto& [name, edits] : by_table_) objects[name].edits = edits;
}

void KeptEdits::redo(Runtime& draft, const std::set<std::string>& waiting) {
    const auto& tables = draft.dataflow.catalog().tables;
    std::erase_if(by_table_, [&](const auto& entry) {
        const auto& [name, edits] = entry;
        if (tables.contains(name) || waiting.contains(name)) return false;
        spdlog::warn("the table {} is no longer defined, and goes with the {} rows that were inserted", name,
                     edits.change.added.size());
        return true;
    });
    for (const auto& [name, edits] : by_table_)
        if (tables.contains(name)) draft.executor.apply(command::EditTable{name, change_for(*tables.at(name), edits)});
}

void KeptEdits::follow(Runtime& live) {
    if (std::exchange(live_, &live.dataflow) == nullptr) live.executor.observers.push_back(this);
}

void KeptEdits::after(const Command& command) {
    if (is_reshaping_) return;
    if (const auto* drop = std::get_if<command::Drop>(&command)) by_table_.erase(lower(drop->name));
    if (const auto* create = std::get_if<command::CreateTable>(&command)) by_table_.erase(lower(create->table->name));
    const auto* edit = std::get_if<command::EditTable>(&command);
    if (edit == nullptr || edit->change.empty()) return;
    const Table& table = *live_->catalog().tables.at(edit->table);
    const std::vector<std::string> columns = collect(table.columns, &Table::Column::name);
    ClientEdits& edits = by_table_[lower(table.name)];
    if (edits.columns != columns) {
        for (TableRow& row : edits.change.added) row = in_columns_of(table, row, edits.columns);
        // The columns that these lack would be taken for null, so the table's own record of them stands in.
        if (!edits.change.removed.empty()) edits.change.removed = table.edits.removed;
        edits.columns = columns;
    }
    edits.change.extend(edit->change);
}

}  // namespace decant
