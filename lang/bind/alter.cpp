// ALTER QUERY.
#include <fmt/format.h>

#include "engine/base/text.h"
#include "lang/bind/binding.h"

namespace decant {
namespace {

Result<size_t> bind_parameter(const Syntax& name, const Plan& plan) {
    std::vector<std::string> names;
    for (const Tunable& tunable : plan.tunables) {
        if (same_name(tunable.name, name.text)) return names.size();
        names.push_back(tunable.name);
    }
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
    if (clause[0].is("ALL")) {
        for (size_t parameter = 0; parameter < plan.tunables.size(); ++parameter) alter.freed.push_back(parameter);
        return Ok{};
    }
    for (const Syntax& name : clause.children) {
        DECANT_LET(parameter, bind_parameter(name, plan));
        alter.freed.push_back(parameter);
    }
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

Result<command::Alter> bind_alter(const ast::AlterQuery& statement, const ScriptText& source, const QuerySpec& query,
                                  const Environment& environment) {
    DECANT_TRY(reject_repeat(statement.repeated));
    DECANT_LET(clauses, bind_goal(statement.goal, source, *query.plan, environment));
    command::Alter alter{query.name, clauses};
    if (statement.set) DECANT_TRY(bind_set(*statement.set, *query.plan, alter));
    if (statement.reset) DECANT_TRY(bind_reset(*statement.reset, *query.plan, alter));
    if (statement.pick) DECANT_TRY(bind_pick((*statement.pick)[0], query, environment, alter));
    if (statement.pause || statement.resume) alter.paused = statement.pause.has_value();
    return alter;
}

}  // namespace decant
