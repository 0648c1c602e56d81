// Times that are written in a query or a table. They are in the zone of the stream that they are compared with.
#include <fmt/format.h>

#include "engine/data/time_reader.h"
#include "engine/ingest/scalars.h"
#include "lang/bind/binding.h"

namespace decant {
namespace {

Status check_cells_are_times(const Table& table, const Table::Column& column, const TimeReader& reader) {
    for (size_t row = 0; row < column.cells.size(); ++row) {
        const std::string& text = column.cells[row].text;
        if (means_missing(text) || reader.read_written(text)) continue;
        return Error{"bad_time",
                     fmt::format("{} is compared with a time, and row {} of {} has {} there", column.name, row + 1,
                                 table.name, quote(text)),
                     "write it like 2024-03-01 12:00, or in the FORMAT of the stream's time"};
    }
    return Ok{};
}

// A table's cell that is no time would give null, and so fail to match in silence.
Status check_table_times(const Expr& text, const Scope& scope) {
    const TimeReader reader(scope.time_spelling);
    for (const Expr& part : text.arguments)
        if (part.type == Type::text) DECANT_TRY(check_table_times(part, scope));
    if (text.op != Op::field) return Ok{};
    for (const auto& table : scope.tables)
        for (const Table::Column& column : table->columns)
            if (column.name == scope.schema.fields[text.index].name)
                DECANT_TRY(check_cells_are_times(*table, column, reader));
    return Ok{};
}

}  // namespace

const TimeSpelling& time_spelling_of(const std::string& source, const Catalog& catalog) {
    const auto query = catalog.queries.find(source);
    return catalog.streams.at(query != catalog.queries.end() ? catalog.stream_of(*query->second) : source)
        ->time_spelling;
}

Status read_as_times(const std::vector<Expr*>& values, const Scope& scope) {
    if (std::ranges::count(values, Type::time, &Expr::type) == 0) return Ok{};
    for (Expr* value : values) {
        if (value->type != Type::text) continue;
        DECANT_TRY(check_table_times(*value, scope));
        DECANT_TRY(assign(*value, make_time(*value, scope.time_spelling)));
    }
    return Ok{};
}

}  // namespace decant
