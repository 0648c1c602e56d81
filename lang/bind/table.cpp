// CREATE TABLE, and the JOIN that reads one.
#include <fmt/format.h>

#include "engine/formats/table_reader.h"
#include "engine/ops/table_lookup.h"
#include "lang/bind/binding.h"

namespace decant {
namespace {

Status check_table_options(const Syntax& column) {
    for (const Syntax& option : std::span(column.children).subspan(2)) {
        const bool is_of_time = option.is("FORMAT") || option.is("ZONE") || option.is("UNIT");
        if (is_of_time && !column[1].is("TIME"))
            return Error{"bad_option", fmt::format("{} does not go with {}", option.text, column[1].text),
                         "it is for TIME", option.span};
        if (!is_of_time && !option.is("MISSING") && (!option.is("FROM") || option.find("FILE") != nullptr))
            return Error{"bad_option", "this is for the columns of a stream",
                         "a table's take FROM, MISSING, FORMAT, ZONE and UNIT", option.span};
    }
    return reject_repeat(column.first_repeat(2));
}

Status declare_column(const Syntax& node, Table& table) {
    static const std::map<std::string, Type> types{
        {"TIME", Type::time},   {"KEY", Type::text},     {"REAL", Type::real}, {"DURATION", Type::real},
        {"INT", Type::integer}, {"BOOL", Type::boolean}, {"TEXT", Type::text}};
    DECANT_TRY(check_table_options(node));
    if (table.find(node[0].text) != Table::no_column)
        return Error{"duplicate_column", "two columns are named " + quote(node[0].text), "rename one", node[0].span};
    if (table.columns.size() >= limits::columns)
        return Error{"limit", fmt::format("more than {} columns", limits::columns), "", node.span};
    DECANT_LET(input, bind_input(node, {}));
    DECANT_LET(spelling, bind_time_spelling(node));
    table.columns.push_back(
        {.name = node[0].text,
         .type = types.at(node[1].text),
         .declared = {node[1].is("KEY"), node[1].is("DURATION"), node.find("ZONE") != nullptr, spelling, input}});
    return Ok{};
}

Status bind_validity(const ast::CreateTable& create, Table& table) {
    if (!create.valid) return Ok{};
    for (const Syntax& name : create.valid->children) {
        const size_t place = table.find(name.text);
        if (place == Table::no_column)
            return Error{"unknown_column", fmt::format("no column {} in {}", quote(name.text), table.name),
                         suggest(name.text, collect(table.columns, &Table::Column::name)), name.span};
        if (place == table.since)
            return Error{"bad_option", "a period ends in another column than it starts in", "", name.span};
        if (!create.columns.empty() && table.columns[place].type != Type::time)
            return Error{"type_mismatch", quote(name.text) + " is no TIME", "", name.span};
        table.columns[place].type = Type::time;
        (table.is_dated() ? table.until : table.since) = place;
    }
    return Ok{};
}

// With no USING, a table is joined on its KEYs.
Result<std::vector<NamedColumn>> bind_join_columns(const Syntax& stage, const Table& table, const Scope& scope) {
    if (const Syntax* keys = stage.find("USING")) return bind_columns(*keys, scope);
    std::vector<Syntax> names;
    for (const Table::Column& column : table.columns)
        if (column.declared.is_key) names.push_back({Syntax::Kind::name, column.name, stage[0].span});
    if (names.empty())
        return Error{"syntax", "a JOIN with a table takes USING (column), and no WITHIN",
                     table.is_dated() ? "if its rows are for all sensors, write USING ()" : ""};
    return bind_each<NamedColumn>(names, bind_column, scope);
}

}  // namespace

Result<Table> bind_table(const ast::CreateTable& create, const Environment* environment) {
    Table table{create.name.text, {}, create.text};
    for (const Syntax& column : create.columns) DECANT_TRY(declare_column(column, table));
    const auto settle = [&] { return bind_validity(create, table); };
    if (!create.file) {
        if (table.columns.empty())
            return Error{"syntax", "a table needs a file, or its columns", "add FROM 'file.csv', or (name TYPE, ...)",
                         create.name.span};
        DECANT_TRY(settle());
        return table;
    }
    DECANT_TRY(assign(table.file, environment->read_file(create.file->text).at(create.file->span)));
    DECANT_TRY(read_table(table, table.file, create.file->text, settle).at(create.file->span));
    return table;
}

Result<BoundTableJoin> bind_table_join(const Syntax& stage, const Scope& scope, Schema& schema,
                                       const BindContext& context) {
    if (stage.find("WITHIN") != nullptr)
        return Error{"syntax", "a JOIN with a table takes USING (column), and no WITHIN"};
    const std::shared_ptr<const Table> table = context.catalog.tables.at(stage[0].text);
    DECANT_LET(on, bind_join_columns(stage, *table, scope));
    DECANT_LET(lookup, TableLookup::make(table, context.drafts.of(table), on, scope.time_spelling.zone, schema));
    return BoundTableJoin{lookup, on};
}

}  // namespace decant
