#include "optimizer/proof/suitability.h"

#include "optimizer/proof/satisfiability.h"
#include "optimizer/replay/figures.h"

namespace decant {
namespace {

Status check_per_sensor(const Graph& graph) {
    const auto refuse = [](const std::string& why, std::string hint) {
        return Error{"bad_option", "TUNE PER SENSOR " + why, std::move(hint)};
    };
    for (const Node& node : graph.nodes()) {
        if (node.in_head()) continue;
        const Effect& effect = node.effect();
        if (!node.joins.empty())
            return refuse("cannot tune the other side of a JOIN", "tune that in a query of its own");
        if (const std::string_view kind = node.stage->state_id.name;
            kind == "merge" || kind == "group_repair" || kind == "arbitrate" ||
            node.schema->keys != graph.nodes()[node.input].schema->keys)
            return refuse("needs the sensors to stay apart after the AUTO",
                          "combine them in a second query, or before the AUTO");
        const Stage* before = graph.nodes()[node.input].stage;
        if (effect.window.size.tuned() && before != nullptr && before->state_id.name == "counter_sharing")
            return refuse("cannot size the windows of a COUNTER's increase", "give them a fixed size");
    }
    return Ok{};
}

}  // namespace

Status check_front(const Goal& goal) {
    if (!goal.options.per_sensor || !goal.objectives.pareto) return Ok{};
    return Error{"bad_option", "a PARETO front is of the whole query, and not PER SENSOR", "give the terms weights"};
}

Status check_goal(const Plan& plan, const GoalClauses& clauses) {
    const Goal goal = clauses.applied_to({});
    if (goal.empty() && !goal.options.per_sensor) return Ok{};
    const Graph graph(std::make_shared<Plan>(plan));
    for (const Term& term : terms_of(goal))
        if (term.aspect == Aspect::error) DECANT_TRY(trace_error(graph, term.field).at(term.span));
    if (goal.options.per_sensor) DECANT_TRY(check_per_sensor(graph));
    DECANT_TRY(check_front(goal));
    return check_satisfiable(plan, goal.limits);
}

}  // namespace decant
