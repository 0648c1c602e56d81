#include "daemon/reports/current_statement.h"

#include <fmt/format.h>

#include "engine/base/collect.h"
#include "engine/data/value.h"
#include "lang/lexis.h"
#include "lang/statement.h"

namespace decant {
namespace {

std::string written_term(const Term& term, const Schema& output) {
    if (term.field == Term::no_field) return term.text;
    const std::string& column = output.fields[term.field].name;
    const bool is_word = word_length(column) == column.size() && column.find('.') == std::string::npos;
    return fmt::format("{}({})", term.name(), is_word ? column : quoted_name(column));
}

// This and the next two give nothing for a clause that may be left out.
std::string require_clause(const Goal& goal, const Schema& output) {
    const auto written = [&](const Limit& limit) {
        return written_term(limit.term, output) + limit.text().substr(limit.term.text.size());
    };
    return goal.limits.empty() ? "" : "REQUIRE " + join(collect(goal.limits, written));
}

std::string minimize_clause(const Goal& goal, const Schema& output) {
    const auto written = [&](const Objective& objective) {
        return (objective.weight == 1 ? "" : number_text(objective.weight) + " * ") +
               written_term(objective.term, output);
    };
    const std::vector<std::string> terms = collect(goal.objectives.terms, written);
    if (terms.empty()) return "";
    return goal.objectives.pareto ? "MINIMIZE PARETO (" + join(terms) + ")" : "MINIMIZE " + join(terms, " + ");
}

std::string tune_clause(const Goal& goal, const Schema& /*output*/) {
    const TuningOptions& options = goal.options;
    const TuningOptions usual;
    std::vector<std::string> arguments;
    for (const auto& [name, value, standard] : std::initializer_list<std::tuple<std::string_view, uint64_t, uint64_t>>{
             {"replays", options.replays, usual.replays},
             {"seed", options.seed, usual.seed},
             {"parents", options.parents, usual.parents},
             {"children", options.children, usual.children}})
        if (value != standard) arguments.push_back(fmt::format("{} => {}", name, value));
    std::string parts;
    if (options.method != usual.method || !arguments.empty())
        parts += fmt::format(" USING {}", tuning_method_names.at(static_cast<size_t>(options.method)));
    if (!arguments.empty()) parts += "(" + join(arguments) + ")";
    if (options.mode != usual.mode)
        parts += fmt::format(" MODE {}", tuning_mode_names.at(static_cast<size_t>(options.mode)));
    if (options.partition > 0) parts += " PARTITION " + duration_text(options.partition);
    if (options.per_sensor) parts += " PER SENSOR";
    return parts.empty() ? "" : "TUNE" + parts;
}

// An empty `clause` removes the old one.
std::string with_clause(const std::string& statement, ast::Clause ast::Goal::* which, const std::string& clause) {
    const auto parsed = ast::parse_script(statement);
    const auto* create = parsed && !parsed->empty() ? parsed->front().as<ast::CreateQuery>() : nullptr;
    if (create == nullptr) return statement;
    const ast::Clause& old = create->goal.*which;
    const Span span = old ? old->span : Span{statement.size() - 1, 0};
    const std::string_view text = statement;
    const std::string_view rest = trim(text.substr(span.offset + span.length));
    return fmt::format("{}{}{}{}{}", trim(text.substr(0, span.offset)), clause.empty() ? "" : " ", clause,
                       rest == ";" ? "" : " ", rest);
}

}  // namespace

std::string current_statement(const QuerySpec& spec, const Goal& goal) {
    const Schema& output = spec.plan->output.schema;
    std::string statement = spec.statement;
    for (const auto& [which, write] :
         {std::pair(&ast::Goal::require, &require_clause), std::pair(&ast::Goal::minimize, &minimize_clause),
          std::pair(&ast::Goal::tune, &tune_clause)})
        if (const std::string clause = write(goal, output); clause != write(spec.goal, output))
            statement = with_clause(statement, which, clause);
    return statement;
}

}  // namespace decant
