// REQUIRE, MINIMIZE and TUNE.
#include <cmath>
#include <fmt/format.h>

#include "engine/base/limits.h"
#include "engine/base/text.h"
#include "engine/ingest/scalars.h"
#include "lang/bind/binding.h"

namespace decant {
namespace {

Error bad_goal(const Syntax& place, std::string message, std::string hint = {}) {
    return {"bad_requirement", std::move(message), std::move(hint), place.span};
}

// The index in `names` of the name that `node` has.
Result<size_t> bind_choice(const Syntax& node, std::span<const std::string_view> names, const std::string& code,
                           const std::string& what) {
    const auto found = std::ranges::find(names, lower(node.text));
    if (found != names.end()) return static_cast<size_t>(found - names.begin());
    const std::vector<std::string> choices(names.begin(), names.end());
    return Error{code, fmt::format("no {} {}", what, quote(node.text)), suggest(node.text, choices), node.span};
}

Result<Term> bind_term(const Syntax& node, const Schema& output) {
    const auto has_quality = std::ranges::find_if(output.fields, &Field::measured);
    if (output.find(node[0].text) && std::ranges::count(aspect_names, lower(node[0].text)) == 0)
        return bad_goal(node, "a requirement is on quality, not on a value",
                        fmt::format("write confidence({}), or use POINT", node[0].text));
    DECANT_LET(aspect, bind_choice(node[0], aspect_names, "bad_requirement", "measure"));
    Term term{static_cast<Aspect>(aspect), Term::no_field, lower(node[0].text), node.span};
    if (node.children.size() == 1) {
        if (term.aspect >= Aspect::quality_window) return term;
        return bad_goal(
            node, term.text + " is of a column",
            fmt::format("write {}({})", term.text, has_quality != output.fields.end() ? has_quality->name : "x"));
    }
    if (term.aspect > Aspect::quality_window)
        return bad_goal(node, term.text + " is of the whole query", "leave out the column");
    DECANT_LET(column, bind_column(node[1], {output, "the query's output"}));
    if (column.column.kind != ColumnRef::Kind::field || !output.fields[column.column.index].measured)
        return Error{"type_mismatch", quote(column.name) + " carries no quality", "name a REAL column", node[1].span};
    term.field = column.column.index;
    term.text += "(" + output.fields[term.field].name + ")";
    return term;
}

// The lexer takes 500KB for a duration, and 500 KB comes with a `unit`.
Result<double> bind_bytes(const Syntax& node, const Syntax* unit) {
    const std::string text = node.text + (unit != nullptr ? (*unit)[0].text : "");
    const size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
    const auto* const known =
        std::ranges::find_if(byte_units, [&](auto one) { return same_name(one.first, text.substr(digits)); });
    const std::optional<double> number = parse_real(text.substr(0, digits), Comma::decimal);
    if (text.ends_with("Kb") || text.ends_with("Mb") || text.ends_with("Gb"))
        return bad_goal(node, "a small b may mean bits", "give the limit in bytes, like 1MB");
    if (known == byte_units.end() || !number || !std::isfinite(*number * known->second))
        return bad_goal(node, "this is no number of bytes", "write one like 500KB or 1.5MB");
    return *number * known->second;
}

Result<double> bind_limit_value(const Syntax& node, const Syntax* unit, const Term& term) {
    if (term.aspect == Aspect::bytes && (unit != nullptr || node.kind == Syntax::Kind::duration))
        return bind_bytes(node, unit);
    if (unit != nullptr) return bad_goal(*unit, term.text + " is not counted in bytes", "write a plain number");
    if (term.is_time()) {
        if (node.kind != Syntax::Kind::duration && node.text != "0")
            return bad_goal(node, term.text + " is a duration", "write one like 30s");
        DECANT_LET(duration, bind_duration_or_zero(node));
        return to_seconds(duration);
    }
    if (node.is("percent") && term.aspect != Aspect::completeness)
        return bad_goal(node, "only completeness is a share", "write a plain number");
    DECANT_LET(number, bind_number(node.is("percent") ? node[0] : node));
    if (number < 0) return bad_goal(node, "a limit is 0 or more");
    return node.is("percent") ? number / 100 : number;
}

Result<Limit> bind_limit(const Syntax& node, const Schema& output) {
    DECANT_LET(term, bind_term(node[0], output));
    const char* comparator = term.more_is_better() ? ">=" : "<=";
    if (!node[1].is(comparator))
        return bad_goal(node[1], fmt::format("a limit on {} is written with {}", term.name(), comparator));
    DECANT_LET(figure, bind_limit_value(node[2], node.find("unit"), term));
    const Syntax* unit = node.find("/");
    if (unit != nullptr && !term.is_flow()) return bad_goal(*unit, term.text + " is not a rate");
    if (!term.is_flow()) return Limit{term, figure, second, node.span};
    const Duration per =
        unit != nullptr && (*unit)[0].text.size() == 1 ? parse_duration("1" + (*unit)[0].text).value_or(0) : 0;
    if (per == 0)
        return bad_goal(unit != nullptr ? *unit : node[2], term.text + " is counted for each unit of time",
                        "write 100/s, /m, /h or /d");
    return Limit{term, figure / to_seconds(per), per, node.span};
}

Status check_count(const Syntax& clause) {
    if (clause.children.size() <= limits::goal_terms) return Ok{};
    return Error{"limit", fmt::format("{} takes {} terms at most", clause.text, limits::goal_terms), "", clause.span};
}

Result<Objectives> bind_objectives(const Syntax& clause, const Schema& output) {
    const Syntax* pareto = clause.find("PARETO");
    const Syntax& list = pareto != nullptr ? *pareto : clause;
    DECANT_TRY(check_count(list));
    Objectives objectives{{}, pareto != nullptr};
    for (const Syntax& node : list.children) {
        DECANT_LET(term, bind_term(*node.find("term"), output));
        const Syntax& factor = node[0].is("term") ? node.children.back() : node[0];
        DECANT_LET(weight, factor.is("term") ? Result<double>(1) : bind_number(factor));
        if (!std::isnormal(weight)) return bad_goal(factor, "a weight is above 0");
        for (const Objective& earlier : objectives.terms)
            if (earlier.term.text == term.text) return bad_goal(node, term.text + " is given twice", "remove one");
        objectives.terms.push_back({term, weight});
    }
    if (objectives.pareto && objectives.terms.size() < 2) return bad_goal(list, "PARETO needs two terms or more");
    return objectives;
}

Status bind_search(const Syntax& method, const ScriptText& source, TuningOptions& options) {
    constexpr int most_individuals = 1'000;
    DECANT_LET(choice, bind_choice(method[0], tuning_method_names, "unknown_method", "method"));
    options.method = static_cast<TuningOptions::Method>(choice);
    DECANT_LET(request, bind_method(method, source));
    std::vector<std::string> known{"replays", "seed"};
    if (options.method == TuningOptions::Method::qes) known.insert(known.end(), {"parents", "children"});
    DECANT_TRY(request.check_arguments(known));
    DECANT_LET(replays, request.count("replays", 0, limits::replays));
    DECANT_LET(seed, request.count("seed", 1, INT32_MAX));
    DECANT_LET(parents, request.count("parents", static_cast<int>(options.parents), most_individuals));
    DECANT_LET(children, request.count("children", static_cast<int>(options.children), most_individuals));
    options.replays = static_cast<size_t>(replays);
    options.seed = static_cast<uint64_t>(seed);
    options.parents = static_cast<size_t>(parents);
    options.children = static_cast<size_t>(children);
    return Ok{};
}

Result<TuningOptions> bind_tuning(const Syntax& clause, const ScriptText& source) {
    DECANT_TRY(reject_repeat(clause.first_repeat(0)));
    TuningOptions options;
    if (const Syntax* method = clause.find("USING")) DECANT_TRY(bind_search(*method, source, options));
    if (const Syntax* mode = clause.find("MODE")) {
        DECANT_LET(choice, bind_choice((*mode)[0], tuning_mode_names, "bad_option", "mode"));
        options.mode = static_cast<TuningOptions::Mode>(choice);
    }
    options.per_sensor = clause.find("PER SENSOR") != nullptr;
    if (const Syntax* partition = clause.find("PARTITION"))
        DECANT_TRY(assign(options.partition, bind_duration((*partition)[0])));
    return options;
}

}  // namespace

Result<GoalClauses> bind_goal(const ast::Goal& goal, const Plan& plan, const BindContext& context) {
    GoalClauses clauses;
    if (goal.require) {
        DECANT_TRY(check_count(*goal.require));
        DECANT_LET(limits, bind_each<Limit>(goal.require->children, bind_limit, plan.output.schema));
        clauses.limits = limits;
    }
    if (goal.minimize) DECANT_TRY(assign(clauses.objectives, bind_objectives(*goal.minimize, plan.output.schema)));
    if (goal.tune) DECANT_TRY(assign(clauses.options, bind_tuning(*goal.tune, context.source)));
    if (!context.environment.check_goal) return clauses;
    DECANT_TRY(context.environment.check_goal(plan, clauses).at(goal.tune ? goal.tune->span : Span()));
    return clauses;
}

}  // namespace decant
