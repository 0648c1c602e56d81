#include "cleaning/aggregates/binding.h"

#include <fmt/format.h>

#include "engine/base/text.h"
#include "engine/ops/ops.h"

namespace decant {
namespace {

using Second = AggregateKind::Second;

const std::vector<AggregateKind>& kinds() {
    static const std::vector<AggregateKind> all = [] {
        std::vector<AggregateKind> list = sums_and_means();
        std::ranges::copy(extremes_and_ends(), std::back_inserter(list));
        std::ranges::copy(stored_aggregates(), std::back_inserter(list));
        return list;
    }();
    return all;
}

Result<double> share_of(const NamedExpr& argument) {
    const auto share = make_real(argument.expr);
    if (share && share->op == Op::constant && share->constant.real >= 0 && share->constant.real <= 1)
        return share->constant.real;
    return Error{"wrong_arguments", "the quantile must be a number from 0 to 1", "write quantile(x, 0.9)",
                 argument.span};
}

// Gives each argument a measured field to be read from, adding hidden ones where needed.
class Arguments {
public:
    explicit Arguments(const Plan& plan) : fields_(present_fields(plan)) {}

    Result<size_t> field_of(const NamedExpr& argument, bool any_type) {
        const Expr& expr = argument.expr;
        if (expr.op == Op::field && expr.type == Type::real) return expr.index;
        const bool needs_stand_in = any_type && expr.type != Type::real;
        DECANT_LET(real, (needs_stand_in ? presence_of(expr) : make_real(expr)).at(argument.span));
        return add_hidden(real, argument.text);
    }

    size_t plain_field_of(const NamedExpr& argument) {
        return argument.expr.op == Op::field ? argument.expr.index : add_hidden(argument.expr, argument.text);
    }

    void add_hidden_fields(Plan& plan) const {
        if (!texts_.empty()) add_projection(plan, "compute", join(texts_), fields_);
    }

private:
    size_t add_hidden(const Expr& expr, const std::string& text) {
        fields_.push_back({expr, fmt::format("({})", text)});
        texts_.push_back(text);
        return fields_.size() - 1;
    }

    std::vector<NamedExpr> fields_;
    std::vector<std::string> texts_;
};

Result<AggregateSpec> bind_one(const AggregateCall& call, Arguments& arguments) {
    DECANT_LET(kind, kind_of(call));
    AggregateSpec spec{.kind = kind, .parameter = kind->parameter};
    if (call.of_all_rows) return spec;
    if (kind->kernel == Kernel::pick && call.arguments[0].expr.type != Type::real) {
        spec.plain_field = arguments.plain_field_of(call.arguments[0]);
        return spec;
    }
    DECANT_LET(field, arguments.field_of(call.arguments[0], kind->counts));
    spec.field = field;
    if (kind->second == Second::share) {
        DECANT_LET(share, share_of(call.arguments[1]));
        spec.parameter = share;
    } else if (call.arguments.size() > 1) {
        DECANT_LET(weight, arguments.field_of(call.arguments[1], false));
        spec.second_field = weight;
    }
    return spec;
}

// Swaps the aggregate for the one that is made for its column's kind of signal.
Status fit_to_signal(AggregateSpec& spec, const Field& source, const AggregateCall& call) {
    const std::string& name = spec.kind->name;
    const auto own = std::ranges::find_if(
        kinds(), [&](const AggregateKind& kind) { return kind.name == name && kind.signal == source.kind; });
    const bool is_angle = source.kind == SignalKind::angle && !spec.kind->counts;
    if (is_angle && own == kinds().end() && !spec.kind->is_circular)
        return Error{
            "type_mismatch", name + " has no meaning for an ANGLE",
            "use avg, median, stddev, time_avg, slope, first or last; or take it of a difference of two angles",
            call.span};
    if (own != kinds().end()) spec.kind = &*own;
    if (spec.kind->ends_on_edge) spec.parameter = source.wraps_at;
    spec.gives_angle = is_angle && name != "stddev" && name != "slope";
    return Ok{};
}

SignalKind signal_after(const AggregateSpec& spec, const Field& source) {
    using enum SignalKind;
    const AggregateKind& kind = *spec.kind;
    if (spec.gives_angle) return angle;
    if (kind.ends_on_edge) return source.kind == counter ? pulses : level;
    if (kind.lineage == Lineage::Kind::sum) return source.kind == pulses ? pulses : level;
    if (kind.lineage == Lineage::Kind::other || kind.lineage == Lineage::Kind::slope || kind.is_circular) return level;
    return source.wraps_at > 0 && kind.kernel != Kernel::pick ? level : source.kind;
}

Field output_field(const AggregateCall& call, const AggregateSpec& spec, const Schema& input) {
    if (spec.plain_field != no_field) return {.name = call.name, .type = input.fields[spec.plain_field].type};
    Field field{.name = call.name, .measured = true, .whole = spec.kind->counts};
    if (field.whole) return field;
    const Field& source = input.fields[spec.field];
    field.ancestors = source.ancestors;
    field.unit = spec.kind->name == "slope" && !source.unit.empty() ? source.unit + "/s" : source.unit;
    field.correlated = source.correlated || spec.kind->kernel == Kernel::ends;
    field.biased = source.biased || spec.kind->biased;
    field.shared = source.shared;
    field.accuracy_wanders = source.accuracy_wanders;
    field.kind = signal_after(spec, source);
    field.wraps_at = field.kind == SignalKind::counter ? source.wraps_at : 0;
    field.quality_window = source.quality_window;
    field.whole = spec.kind->keeps_integers && (source.whole || call.arguments[0].expr.type == Type::integer);
    return field;
}

}  // namespace

Effect BoundAggregates::effect(Effect::Kind kind, const WindowSpec& window, size_t first_field) const {
    Effect effect{kind, {}, window};
    for (const AggregateSpec& spec : specs) {
        Lineage& lineage = effect.lineages[first_field++];
        lineage.kind = spec.kind->lineage;
        if (spec.field != no_field) lineage.terms[spec.field] = 1;
    }
    return effect;
}

Result<Expr> presence_of(const Expr& expr) {
    DECANT_LET(missing, make_is_null(expr));
    return make_choice({missing, make_null(), make_constant(Type::real, {.real = 1})});
}

std::vector<std::string> aggregate_names() {
    std::vector<std::string> names;
    for (const AggregateKind& kind : kinds())
        if (kind.signal == SignalKind::level) names.push_back(kind.name);
    return names;
}

Result<const AggregateKind*> kind_of(const AggregateCall& call) {
    const auto kind = std::ranges::find(kinds(), call.function, &AggregateKind::name);
    if (kind == kinds().end())
        return Error{"unknown_function", "no aggregate " + quote(call.function),
                     call.function == "mean" || call.function == "average" ? "did you mean 'avg'?"
                                                                           : suggest(call.function, aggregate_names()),
                     call.span};
    const size_t fewest = kind->second == Second::share ? 2 : 1;
    const size_t most = kind->second == Second::none ? 1 : 2;
    const size_t given = call.arguments.size();
    if (call.of_all_rows ? kind->counts : given >= fewest && given <= most) return &*kind;
    constexpr std::array usage{"(x)", "(x, 0.9)", "(degrees [, weight])"};
    return Error{"wrong_arguments", "wrong arguments for " + kind->name,
                 "write " + kind->name + usage.at(static_cast<size_t>(kind->second)), call.span};
}

Result<BoundAggregates> bind_aggregates(Plan& plan, const std::vector<AggregateCall>& calls) {
    BoundAggregates bound;
    Arguments arguments(plan);
    for (const AggregateCall& call : calls) {
        DECANT_LET(spec, bind_one(call, arguments));
        bound.specs.push_back(spec);
    }
    arguments.add_hidden_fields(plan);

    const Schema& input = plan.output.schema;
    const auto first_measured = std::ranges::find_if(input.fields, &Field::measured);
    std::vector<std::string> rules;
    for (size_t i = 0; i < calls.size(); ++i) {
        AggregateSpec& spec = bound.specs[i];
        if (spec.field != no_field) {
            DECANT_TRY(fit_to_signal(spec, input.fields[spec.field], calls[i]));
            spec.shared = input.fields[spec.field].shared;
            spec.banded = input.fields[spec.field].thinned_by_band;
            spec.accuracy_wanders = input.fields[spec.field].accuracy_wanders;
        } else if ((plan.output.summarised || plan.output.respaced) && first_measured != input.fields.end()) {
            spec.quality_field = static_cast<size_t>(first_measured - input.fields.begin());
        }
        bound.fields.push_back(output_field(calls[i], spec, input));
        const std::string rule = spec.kind->name + ": " + spec.kind->quality_rule;
        if (std::ranges::count(rules, rule) == 0) rules.push_back(rule);
    }
    bound.text = join(collect(calls, &AggregateCall::text));
    bound.quality_rule = join(rules, ". ");
    return bound;
}

}  // namespace decant
