#include "cleaning/repair/marks.h"

#include "cleaning/stages/stages.h"
#include "engine/base/text.h"

namespace decant {

Result<size_t> add_mark(Plan& plan, const std::string& name, Type type, int64_t value, Span span) {
    std::vector<Field>& fields = plan.output.schema.fields;
    if (const auto known = plan.output.schema.find(name)) {
        if (known->kind != ColumnRef::Kind::field || fields[known->index].type != type)
            return Error{"duplicate_column", quote(name) + " is needed for the result, and is no " + type_name(type),
                         "rename it first, with SELECT", span};
        fields[known->index].fixed_per_sensor = false;
        plan.output.schema.find_verdicts();
        return known->index;
    }
    const std::string text = type == Type::boolean ? "false" : std::to_string(value);
    DECANT_TRY(add_virtualize(plan, {make_constant(type, {.integer = value}), name, text + " AS " + name, span}));
    fields.back().fixed_per_sensor = false;
    plan.output.schema.find_verdicts();
    return fields.size() - 1;
}

Result<std::vector<RepairedColumn>> add_marks(Plan& plan, const MethodRequest& request) {
    if (request.columns.empty())
        return Error{"syntax", request.name + " needs a column", "name it before USING", request.span};
    std::vector<RepairedColumn> columns;
    for (const NamedColumn& column : request.columns) {
        const std::string name = plan.output.schema.fields[column.column.index].name;
        DECANT_LET(mark, add_mark(plan, name + "_repaired", Type::boolean, 0, column.span));
        plan.output.schema.fields[column.column.index].whole = false;
        columns.push_back({name, column.column.index, mark, plan.output.schema.fields[column.column.index].kind,
                           GoodValues(plan.output.marks, plan.output.schema, column.column.index)});
    }
    return columns;
}

std::string text_of(const MethodRequest& request) {
    return join(collect(request.columns, &NamedColumn::name)) + " USING " + request.text;
}

}  // namespace decant
