#include "daemon/cli/survey.h"

#include "engine/base/collect.h"

namespace decant {
namespace {

// What devices leave out is in no recording, so a rate AT SOURCE does not count.
bool has_auto_and_goal(const RunningQuery& query) {
    const size_t at_source = query.tuner.graph().sleep_parameter() != Quantity::not_tuned ? 1 : 0;
    return !query.tuner.goal().empty() && query.spec->plan->tunables.size() > at_source;
}

// Where the query asks for no front: what its limits cost, if they were free to move.
Goal trade_off_in(const Goal& goal) {
    Goal free{{}, {{}, true}, goal.options, goal.row_bytes};
    std::vector<Objective>& objectives = free.objectives.terms;
    const auto add = [&](const Term& term) {
        if (std::ranges::count(objectives, term.text, [](const Objective& known) { return known.term.text; }) == 0)
            objectives.push_back({term});
    };
    for (const Term& term : terms_of(goal)) add(term);
    if (goal.objectives.terms.empty() || objectives.size() < 2)
        add({Aspect::granularity, Term::no_field, "granularity"});
    if (objectives.size() < 2) add({Aspect::volume, Term::no_field, "volume"});
    return free;
}

Json front_of(const Plan& plan, RoundInput input, const RoundResult& result) {
    const bool is_asked = input.goal.objectives.pareto;
    if (!is_asked) input.goal = trade_off_in(input.goal);
    return collect(is_asked ? result.front : run_round(input, [] { return true; }).front,
                   [&](const Trial& trial) { return point_of(plan, input.goal, trial); });
}

}  // namespace

Result<std::vector<RunningQuery*>> queries_to_tune(const Dataflow& dataflow, const std::vector<std::string>& names) {
    const char* const hint = "it needs an AUTO, and REQUIRE or MINIMIZE";
    std::vector<RunningQuery*> queries;
    for (const std::string& name : names) {
        const auto query = dataflow.queries().find(name);
        if (query == dataflow.queries().end()) return dataflow.catalog().not_found(name, {"query"});
        if (!has_auto_and_goal(*query->second)) return Error{"nothing_to_tune", name + " has nothing to tune", hint};
        queries.push_back(query->second.get());
    }
    for (const auto& [name, query] : dataflow.queries())
        if (names.empty() && has_auto_and_goal(*query)) queries.push_back(query.get());
    if (queries.empty()) return Error{"nothing_to_tune", "no query has anything to tune", hint};
    return queries;
}

Result<Json> survey(RunningQuery& query) {
    const Plan& plan = *query.spec->plan;
    const Error too_little{"too_little_data", "there is too little data to tune " + query.spec->name,
                           "it needs six of its windows or more, with rows in them"};
    const std::optional<RoundInput> input = query.tuner.survey();
    if (!input) return too_little;
    const RoundResult result = run_round(*input, [] { return true; });
    if (!result.best.score.is_scored()) return too_little;

    const Partition data = input->history.whole();
    const bool meets = result.best.score.meets && result.checked.score.meets;
    Json report{{"query", query.spec->name}, {"status", meets ? "met" : "unmet"}, {"from", time_text(data.start)},
                {"to", time_text(data.end)}, {"share", 1 / data.scale()},         {"replays", result.replays}};
    if (result.needs_longer_partition)
        report["reason"] = "longer settings look better, but the data is too short to try them";
    report.update(point_of(plan, input->goal, result.checked.score.is_scored() ? result.checked : result.best));
    report["front"] = front_of(plan, *input, result);
    return report;
}

}  // namespace decant
