// SHOW TABLES, SHOW TABLE, and the reply to an edit.
#include "daemon/reports/report.h"
#include "lang/table_text.h"

namespace decant {
namespace {

Json cell_as_json(Type type, const Value& cell) {
    if (type == Type::text) return cell.has_text ? Json(cell.text) : Json();
    if (type == Type::real) return number_or_null(cell.real);
    if (is_null(cell.integer)) return {};
    if (type == Type::time) return cell_time_text(cell);
    return type == Type::boolean ? Json(cell.integer != 0) : Json(cell.integer);
}

// The sensors of these marks that their streams have not heard lately. That may be a slip.
std::set<std::string> unknown_sensors_in(const std::vector<TableRow>& marks, const Dataflow& dataflow) {
    ByName<std::set<std::string>> by_stream;
    for (const TableRow& mark : marks)
        by_stream[mark[ReviewMarks::stream_column].text].insert(mark[ReviewMarks::sensor_column].text);
    std::set<std::string> unknown_names;
    for (auto& [stream, names] : by_stream) {
        const Health& health = dataflow.streams().at(stream)->health;
        for (const SensorId sensor : health.known()) names.erase(sensor_name(health.keys().key(sensor)));
        unknown_names.merge(names);
    }
    return unknown_names;
}

}  // namespace

Json show_tables(const Catalog& catalog) {
    Json rows = Json::array();
    for (const auto& [name, table] : catalog.tables) {
        if (is_built_in(name)) continue;
        Json columns = Json::object();
        for (const Table::Column& column : table->columns) columns[column.name] = type_name(column.type);
        rows.push_back({{"name", name}, {"rows", table->rows()}, {"columns", columns}});
        if (table->is_dated()) rows.back()["reversed"] = table->reversed_rows();
    }
    return {{"rows", rows}};
}

Json show_table(const command::ShowTable& show) {
    Json rows = Json::array();
    for (const TableRow& cells : show.rows) {
        Json& row = rows.emplace_back(Json::object());
        for (size_t i = 0; i < cells.size(); ++i)
            row[show.table->columns[i].name] = cell_as_json(show.table->columns[i].type, cells[i]);
    }
    return {{"rows", rows}, {"total", show.total}};
}

Json tables_of(const StreamSpec& stream, const Catalog& catalog) {
    Json tables = Json::object();
    for (const TableUse& use : stream.tables) {
        const Table& table = *catalog.tables.at(use.table);
        std::string file;
        append_as_utf8(file, table.file);
        tables[table.name] = {{"script", table.statement + (stream.shift ? statements_for_edits(table) : "")},
                              {"file", file}};
    }
    return tables;
}

Json show_edit(const Dataflow& dataflow, const command::EditTable& edit) {
    const Table& table = *dataflow.catalog().tables.at(edit.table);
    const std::vector<TableRow>& added = edit.change.added;
    Json reply = added.empty() ? Json{{"deleted", edit.change.removed.size()}} : Json{{"inserted", added.size()}};
    const auto is_reversed = [&, utc = Zone()](const TableRow& row) { return table.period_of(row, utc).empty(); };
    if (const auto reversed = std::ranges::count_if(added, is_reversed); reversed > 0) reply["reversed"] = reversed;
    if (table.name == marks_table)
        if (const std::set<std::string> names = unknown_sensors_in(added, dataflow); !names.empty())
            reply["unknown_sensors"] = names;
    if (dataflow.past == nullptr) return reply;
    if (const std::vector<std::string> queries = dataflow.past->beyond_reach(edit); !queries.empty())
        reply["not_revised"] = queries;
    return reply;
}

}  // namespace decant
