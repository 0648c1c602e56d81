// lag, changed and held. They need state, which expressions do not have, so a step before the stage works them out.
#include <fmt/format.h>

#include "engine/base/text.h"
#include "engine/ops/ops.h"
#include "lang/bind/binding.h"

namespace decant {
namespace {

constexpr std::array<std::string_view, 3> recall_names{"lag", "changed", "held"};

Result<RecallRequest> bind_recall(const Syntax& call, const Scope& scope) {
    const std::string name = lower(call[0].text);
    const auto function =
        static_cast<RecallRequest::Function>(std::ranges::find(recall_names, name) - recall_names.begin());
    if (function != RecallRequest::Function::held) {
        if (call.children.size() != 2 || call[1].is("*")) return Error{"wrong_arguments", name + " takes 1 argument"};
        DECANT_LET(argument, bind_expression(call[1], scope));
        return RecallRequest{function, argument, 0, ""};
    }
    if (call.children.size() != 3 || call[2].kind != Syntax::Kind::duration)
        return Error{"wrong_arguments", "held takes a condition and a time", "write held(temp > 30, 10m)"};
    DECANT_LET(argument, bind_expression(call[1], scope));
    DECANT_LET(condition, make_condition(argument).at(call[1].span));
    DECANT_LET(length, bind_duration_or_zero(call[2]));
    return RecallRequest{function, condition, length, ""};
}

}  // namespace

bool is_recall(const Syntax& node) {
    return node.is("call") && std::ranges::count(recall_names, lower(node[0].text)) > 0;
}

bool has_recall(const Syntax& node) {
    return is_recall(node) || std::ranges::any_of(node.children, has_recall);
}

Status bind_recalls(const Syntax& node, const ScriptText& source, Scope& scope, Plan& plan) {
    for (const Syntax& child : node.children) DECANT_TRY(bind_recalls(child, source, scope, plan));
    if (!is_recall(node)) return Ok{};
    if (plan.stages.size() > limits::stages)
        return Error{"limit", fmt::format("the query has more than {} steps", limits::stages), "", node.span};
    DECANT_LET(request, bind_recall(node, scope).at(node.span));
    request.name = source.text_of(node);
    while (scope.schema.find(request.name)) request.name += '\'';
    add_recall(plan, request);
    scope.recalled[&node] = request.name;
    return Ok{};
}

}  // namespace decant
