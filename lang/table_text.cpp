#include "lang/table_text.h"

#include <fmt/format.h>

#include "engine/base/collect.h"
#include "engine/base/text.h"
#include "lang/lexis.h"

namespace decant {
namespace {

std::string condition_for(const Table::Column& column, const Value& cell) {
    std::string value;
    if (column.type == Type::text && cell.has_text) value = string_literal(cell.text);
    if (column.type == Type::real && !is_null(cell.real)) value = number_text(cell.real);
    if (column.type != Type::text && column.type != Type::real && !is_null(cell.integer)) {
        value = std::to_string(cell.integer);
        if (column.type == Type::time) value = string_literal(time_text(cell.integer));
        if (column.type == Type::boolean) value = cell.integer != 0 ? "TRUE" : "FALSE";
    }
    return quoted_name(column.name) + (value.empty() ? " IS NULL" : " = " + value);
}

}  // namespace

std::string cell_time_text(const Value& cell) {
    std::string text = time_text(cell.integer);
    if (!is_null(cell.real)) text.pop_back();
    return text;
}

std::string statements_for_edits(const Table& table) {
    std::string script;
    for (const TableRow& row : table.edits.removed) {
        std::vector<std::string> conditions;
        conditions.reserve(row.size());
        for (size_t i = 0; i < row.size(); ++i) conditions.push_back(condition_for(table.columns[i], row[i]));
        script += fmt::format("DELETE FROM {} WHERE {};\n", quoted_name(table.name), join(conditions, " AND "));
    }
    const auto literal = [](const Value& cell) { return cell.has_text ? string_literal(cell.text) : "NULL"; };
    const auto values = [&](const TableRow& row) { return '(' + join(collect(row, literal)) + ')'; };
    if (!table.edits.added.empty())
        script += fmt::format("INSERT INTO {} VALUES {};\n", quoted_name(table.name),
                              join(collect(table.edits.added, values)));
    return script;
}

}  // namespace decant
