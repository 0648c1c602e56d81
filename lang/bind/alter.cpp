// ALTER QUERY.
#include <fmt/format.h>

#include "engine/base/text.h"
#include "lang/bind/binding.h"

namespace decant {
namespace {

Result<size_t> bind_parameter(const Syntax& name, const Plan& plan) {
    const std::vector<std::string> names = collect(plan.tunables, &Tunable::name);
    for (size_t parameter = 0; parameter < names.size(); ++parameter)
        if (same_name(names[parameter], name.text)) return parameter;
    return Error{"bad_parameter", "no parameter " + quote(name.text),
                 names.empty() ? "only an AUTO can be set" : suggest(name.text, names), name.span};
}

Status bind_set(const Syntax& clause, const Plan& plan, command::Alter& alter) {
    for (const Syntax& setting : clause.children) {
        DECANT_LET(parameter, bind_parameter(setting[0], plan));
        DECANT_LET(value, bind_setting(setting[1], plan.tunables[parameter].unit));
        Parameters parameters = plan.starting_parameters();
        parameters.values[parameter] = value;
        DECANT_TRY(plan.validate(parameters).at(setting[1].span));
        if (!alter.pinned.emplace(parameter, value).second)
            return Error{"bad_parameter", setting[0].text + " is given twice", "remove one", setting.span};
    }
    return Ok{};
}

Status bind_reset(const Syntax& clause, const Plan& plan, command::Alter& alter) {
    if (!clause[0].is("ALL")) return assign(alter.freed, bind_each<size_t>(clause.children, bind_parameter, plan));
    for (size_t parameter = 0; parameter < plan.tunables.size(); ++parameter) alter.freed.push_back(parameter);
    return Ok{};
}

Status bind_pick(const Syntax& number, const QuerySpec& query, const Environment& environment, command::Alter& alter) {
    DECANT_LET(point, bind_count(number));
    const auto front = environment.front_of ? environment.front_of(query) : std::vector<std::vector<double>>();
    if (static_cast<size_t>(point) > front.size())
        return Error{"bad_parameter", fmt::format("the front of {} has {} points", query.name, front.size()),
                     front.empty() ? "it needs MINIMIZE PARETO, and some data" : "see SHOW FRONT " + query.name,
                     number.span};
    for (const double value : front[static_cast<size_t>(point) - 1]) alter.pinned.emplace(alter.pinned.size(), value);
    alter.picked = true;
    return Ok{};
}

}  // namespace

Result<command::Alter> bind_alter(const ast::AlterQuery& statement, const BindContext& context) {
    const QuerySpec& query = *context.catalog.queries.at(statement.name.text);
    DECANT_TRY(reject_repeat(statement.repeated));
    DECANT_LET(clauses, bind_goal(statement.goal, *query.plan, context));
    command::Alter alter{query.name, clauses};
    if (statement.set) DECANT_TRY(bind_set(*statement.set, *query.plan, alter));
    if (statement.reset) DECANT_TRY(bind_reset(*statement.reset, *query.plan, alter));
    if (statement.pick) DECANT_TRY(bind_pick((*statement.pick)[0], query, context.environment, alter));
    if (statement.pause || statement.resume) alter.paused = statement.pause.has_value();
    return alter;
}

}  // namespace decant
