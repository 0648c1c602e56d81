// Methods, their arguments, and the stages that name one.
#include "engine/base/text.h"
#include "lang/bind/binding.h"

namespace decant {
namespace {

Result<MethodArgument> bind_argument(const Syntax& argument) {
    // A name that stands alone, as in model(no2).
    if (argument.children.size() == 1)
        return MethodArgument{.name = "name", .span = argument.span, .text = argument[0].text};
    const Syntax& value = argument[1];
    MethodArgument bound{.name = lower(argument[0].text), .span = argument.span};
    if (value.kind == Syntax::Kind::name || value.kind == Syntax::Kind::string) {
        bound.text = value.text;
    } else if (value.is("pair")) {
        DECANT_LET(first, bind_number(value[0]));
        DECANT_LET(last, bind_number(value[1]));
        bound.pair = {first, last};
    } else {
        bound.is_duration = value.kind == Syntax::Kind::duration;
        DECANT_LET(number, bound.is_duration ? bind_setting(value, Tunable::Unit::nanoseconds) : bind_number(value));
        bound.value = bound.is_duration ? number / second : number;
    }
    return bound;
}

bool is_literal(const Syntax& node) {
    if (node.is("pair"))
        return std::ranges::all_of(
            node.children, [](const Syntax& end) { return end.kind != Syntax::Kind::duration && is_literal(end); });
    if (node.is("negative")) return node[0].kind == Syntax::Kind::number;
    return node.kind != Syntax::Kind::branch && node.kind != Syntax::Kind::name;
}

// A check's limits may differ from row to row.
Result<MethodArgument> bind_check_argument(const Syntax& argument, const LimitBinder& field_for_limit) {
    const std::string name = lower(argument[0].text);
    const Syntax& value = argument.children.back();
    if (argument.children.size() == 1 || is_literal(value)) return bind_argument(argument);
    if (!is_named_among(name, {"suspect", "fail", "tolerance"})) {
        if (value.kind == Syntax::Kind::name) return bind_argument(argument);
        return Error{"wrong_arguments", "only suspect, fail and tolerance may be expressions", "", argument.span};
    }
    DECANT_LET(fields,
               bind_each<size_t>(value.is("pair") ? std::span(value.children) : std::span(&value, 1), field_for_limit));
    return MethodArgument{.name = name, .span = argument.span, .fields = fields};
}

Result<MethodRequest> bind_request(const Syntax& method, const ScriptText& source, const auto& bind_one) {
    const Syntax& name = method[0];
    const Span from_name{name.span.offset, method.span.offset + method.span.length - name.span.offset};
    DECANT_LET(arguments, bind_each<MethodArgument>(std::span(method.children).subspan(1), bind_one));
    return MethodRequest{lower(name.text), source.text_from(name, method), {}, arguments, from_name};
}

Result<std::vector<NamedColumn>> bind_targets(const Syntax& stage, const Scope& scope) {
    std::vector<NamedColumn> columns;
    if (!stage[0].is("items")) return columns;
    for (const Syntax& item : stage[0].children) {
        if (item.children.size() > 1 || item[0].kind != Syntax::Kind::name)
            return Error{"syntax",
                         stage.is("FLAG") ? "a check takes a column as it is" : "a method changes a column in place",
                         "make a copy first, with VIRTUALIZE", item.span};
        DECANT_LET(column, bind_column(item[0], scope));
        const Field* field =
            column.column.kind == ColumnRef::Kind::field ? &scope.schema.fields[column.column.index] : nullptr;
        if (field == nullptr || !(stage.is("FLAG") ? is_numeric(field->type) : field->measured))
            return Error{"type_mismatch",
                         stage.is("FLAG") ? "a check needs a column of numbers" : "a method needs a REAL column", "",
                         item.span};
        if (std::ranges::count(columns, column.name, &NamedColumn::name) > 0)
            return Error{"duplicate_column", quote(column.name) + " is given twice", "remove one", item.span};
        columns.push_back(column);
    }
    return columns;
}

template <class Add>
Result<Add> find_method(const std::map<std::string, Add>& methods, const Syntax& name) {
    const std::string wanted = lower(name.text);
    if (const auto known = methods.find(wanted); known != methods.end()) return known->second;
    const auto names = collect(methods, [](const auto& method) { return method.first; });
    return Error{"unknown_method", "no method " + quote(wanted), suggest(wanted, names), name.span};
}

}  // namespace

Result<MethodRequest> bind_method(const Syntax& method, const ScriptText& source) {
    return bind_request(method, source, bind_argument);
}

Status bind_flag(const Syntax& stage, const ScriptText& source, const Scope& scope, const Registry& registry,
                 const LimitBinder& field_for_limit, Plan& plan) {
    DECANT_LET(columns, bind_targets(stage, scope));
    const auto bind_check = [&](const Syntax& node) {
        return bind_request(node, source, [&](const Syntax& one) { return bind_check_argument(one, field_for_limit); });
    };
    DECANT_LET(checks, bind_each<MethodRequest>(std::span(stage.children).subspan(1), bind_check));
    for (const NamedColumn& column : columns) {
        for (MethodRequest& request : checks) request.columns = {column};
        DECANT_TRY(registry.flag(plan, checks));
    }
    return Ok{};
}

Result<MethodRequest> bind_stage_method(const Syntax& stage, const ScriptText& source, const Scope& scope) {
    DECANT_LET(columns, bind_targets(stage, scope));
    DECANT_LET(request, bind_method(*stage.find("USING"), source));
    request.columns = columns;
    return request;
}

Status bind_method_stage(const Syntax& stage, const ScriptText& source, const Scope& scope, const Registry& registry,
                         const std::optional<WindowSpec>& window, Plan& plan) {
    const Syntax* method = stage.find("USING");
    DECANT_LET(request, bind_stage_method(stage, source, scope));
    if (stage.is("SMOOTH")) {
        DECANT_LET(add, find_method(registry.smooth_methods, (*method)[0]));
        return add(plan, request);
    }
    if (const Syntax* rejection = stage.find("REJECT"))
        return Error{"syntax", "REJECT goes with aggregates, and USING with columns", "remove one", rejection->span};
    DECANT_LET(add, find_method(registry.merge_methods, (*method)[0]));
    const Syntax* by = stage.find("BY");
    DECANT_LET(group, by != nullptr ? bind_columns(*by, scope) : std::vector<NamedColumn>());
    return add(plan, {request, group, window});
}

}  // namespace decant
