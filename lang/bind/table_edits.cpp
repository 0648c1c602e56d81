// INSERT, DELETE and SHOW TABLE.
#include <fmt/format.h>

#include "engine/expr/evaluator.h"
#include "engine/expr/text_functions.h"
#include "engine/formats/table_cells.h"
#include "lang/bind/binding.h"

namespace decant {
namespace {

// A batch of so many rows with no columns, on which an expression can be evaluated.
Batch blank_rows(const Schema& schema, size_t rows) {
    Batch batch(schema, nullptr);
    batch.times.resize(rows);
    return batch;
}

// A number stays as it is written, since it may be a key such as 007.
Result<Value> bind_cell_text(const Syntax& node, const Table::Column& column, const Level& level) {
    if (node.kind == Syntax::Kind::string || node.kind == Syntax::Kind::number) return Value::of_text(node.text);
    if (node.kind == Syntax::Kind::duration && column.declared.is_duration) return Value::of_text(node.text);
    if (node.kind == Syntax::Kind::name)
        return Error{"syntax", "a value is needed here", "text goes in 'single quotes'", node.span};
    const Schema none{.time = "", .keys{}, .fields{}};
    DECANT_LET(expr, bind_expression(node, {none, "VALUES"}));
    DECANT_LET(text, make_cast(std::move(expr), Type::text));
    Evaluator evaluator(text, level);
    const std::string_view result = evaluator.evaluate(blank_rows(none, 1)).texts.front();
    return is_null(result) ? Value() : Value::of_text(result);
}

Result<std::vector<size_t>> bind_inserted_columns(const ast::Insert& insert, const Table& table) {
    std::vector<size_t> places;
    for (const Syntax& name : insert.columns) {
        const size_t place = table.find(name.text);
        if (place == Table::no_column)
            return Error{"unknown_column", fmt::format("no column {} in {}", quote(name.text), table.name),
                         suggest(name.text, collect(table.columns, &Table::Column::name)), name.span};
        if (std::ranges::count(places, place) > 0)
            return Error{"duplicate_column", quote(name.text) + " is given twice", "remove one", name.span};
        places.push_back(place);
    }
    while (insert.columns.empty() && places.size() < table.columns.size()) places.push_back(places.size());
    return places;
}

Result<TableRow> bind_row(const Syntax& values, const std::vector<size_t>& places, const Table& table,
                          const Level& level) {
    if (values.children.size() != places.size())
        return Error{
            "wrong_arguments", fmt::format("there are {} values for {} columns", values.children.size(), places.size()),
            "they are " + join(collect(places, [&](size_t place) { return table.columns[place].name; })), values.span};
    TableRow row(table.columns.size());
    std::vector<Span> spans(row.size(), values.span);
    for (size_t i = 0; i < places.size(); ++i) {
        DECANT_TRY(assign(row[places[i]], bind_cell_text(values[i], table.columns[places[i]], level)));
        spans[places[i]] = values[i].span;
    }
    for (size_t i = 0; i < row.size(); ++i) DECANT_TRY(read_cell(table, i, row[i]).at(spans[i]));
    return row;
}

// A mark with a slip in it would do nothing, and say nothing.
Status check_mark(const TableRow& row, const Table& table, const Catalog& catalog) {
    const std::string& name = row[ReviewMarks::stream_column].text;
    if (!catalog.streams.contains(name) || is_built_in(name)) return catalog.not_found(name, {"stream"});
    const StreamSpec& stream = *catalog.streams.at(name);
    std::vector<std::string> measurements;
    for (const Field& field : stream.schema.fields)
        if (field.measured) measurements.push_back(field.name);
    if (measurements.empty())
        return Error{"type_mismatch", "marks are for REAL columns, and " + stream.name + " has none"};
    const std::string& column = row[ReviewMarks::column_column].text;
    if (!column.empty() && std::ranges::none_of(measurements, [&](const auto& one) { return same_name(one, column); }))
        return Error{"unknown_column", fmt::format("{} has no measurement {}", stream.name, quote(column)),
                     suggest(column, measurements)};
    if (const std::string& verdict = row[ReviewMarks::verdict_column].text;
        verdict != ReviewMarks::bad && verdict != ReviewMarks::good)
        return Error{"bad_value", fmt::format("the verdict is {}", quote(verdict)), "write 'bad' or 'good'"};
    if (table.period_of(row, stream.time_spelling.zone).empty())
        return Error{"bad_time", "until is not after since", "a period leaves out its end"};
    return Ok{};
}

Schema schema_of_table(const Table& table) {
    Schema schema{.time = "", .keys{}, .fields{}};
    for (const Table::Column& column : table.columns)
        schema.fields.push_back({.name = column.name, .type = column.type, .spells_numbers = column.spells_numbers});
    return schema;
}

// The numbers of the rows for which the condition is true.
Result<std::vector<size_t>> rows_where(const ast::Clause& where, const Table& table) {
    const Schema schema = schema_of_table(table);
    Scope scope{schema, table.name};
    const auto zoned = std::ranges::find_if(table.columns, [](const auto& one) { return one.declared.has_zone; });
    if (zoned != table.columns.end()) scope.time_spelling.zone = zoned->declared.spelling.zone;
    for (const Table::Column& column : table.columns)
        if (scope.time_spelling.format.empty()) scope.time_spelling.format = column.declared.spelling.format;
    DECANT_LET(expr, where ? bind_expression((*where)[0], scope) : make_constant(Type::boolean, {.integer = 1}));
    DECANT_LET(condition, make_condition(std::move(expr)).at(where ? (*where)[0].span : Span()));
    if (condition.reads_quality()) return Error{"type_mismatch", "a table's values have no quality figures"};
    Evaluator evaluator(condition, Level());
    std::vector<size_t> found;
    for (size_t first = 0; first < table.rows(); first += limits::batch_rows) {
        Batch rows = blank_rows(schema, std::min(limits::batch_rows, table.rows() - first));
        for (const size_t field : condition.fields())
            for (const Value& cell : std::span(table.columns[field].cells).subspan(first, rows.size()))
                rows.columns[field].push(schema.fields[field].type == Type::time
                                             ? Value{.integer = time_in(cell, scope.time_spelling.zone)}
                                             : cell);
        const std::vector<int64_t>& holds = evaluator.evaluate(rows).ints;
        for (size_t row = 0; row < holds.size(); ++row)
            if (holds[row] == 1) found.push_back(first + row);
    }
    return found;
}

}  // namespace

Result<command::EditTable> bind_insert(const ast::Insert& insert, const BindContext& context) {
    const std::shared_ptr<const Table> table = context.catalog.tables.at(insert.table.text);
    DECANT_LET(places, bind_inserted_columns(insert, *table));
    const Level level;
    command::EditTable edit{table->name};
    for (const Syntax& values : insert.rows) {
        DECANT_LET(row, bind_row(values, places, *table, level));
        if (table->name == marks_table) DECANT_TRY(check_mark(row, *table, context.catalog).at(values.span));
        edit.change.added.push_back(std::move(row));
    }
    context.drafts.note(table, edit.change);
    if (context.drafts.is_within_limits(table)) return edit;
    return Error{"limit",
                 fmt::format("a table may have {} cells, and {} bytes", limits::table_cells, limits::table_bytes)};
}

Result<command::EditTable> bind_delete(const ast::Delete& statement, const BindContext& context) {
    const std::shared_ptr<const Table> table = context.catalog.tables.at(statement.table.text);
    const Table& draft = context.drafts.of(table);
    DECANT_LET(rows, rows_where(statement.where, draft));
    const command::EditTable edit{table->name, {.removed = collect(rows, [&](size_t row) { return draft.row(row); })}};
    context.drafts.note(table, edit.change);
    return edit;
}

Result<command::ShowTable> bind_show_table(const ast::ShowTable& show, const BindContext& context) {
    const std::shared_ptr<const Table> table = context.catalog.tables.at(show.table.text);
    const Table& draft = context.drafts.of(table);
    DECANT_LET(rows, rows_where(show.where, draft));
    const auto shown = std::span(rows).first(std::min(rows.size(), limits::shown_table_rows));
    return command::ShowTable{table, collect(shown, [&](size_t row) { return draft.row(row); }), rows.size()};
}

}  // namespace decant
