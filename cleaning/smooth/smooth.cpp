// SMOOTH with aggregates: one row for each sensor and window.
#include "cleaning/smooth/smooth.h"

#include "cleaning/aggregates/shared_increase.h"
#include "cleaning/stages/stages.h"
#include "engine/base/text.h"
#include "engine/ops/ops.h"

namespace decant {

Status add_windows(Plan& plan, const SmoothRequest& request, SmoothRole role) {
    const bool by_rows = request.window.kind == WindowSpec::Kind::rows;
    const bool is_stage = role == SmoothRole::stage;
    DECANT_LET(aggregates, bind_aggregates(plan, request.aggregates));
    if (by_rows)
        add_reorder(plan, Ordering::within_sensor);
    else
        add_counter_sharing(plan, request.window, aggregates.specs);

    Shape& shape = plan.output;
    SmoothSpec spec{.input = shape,
                    .output = {shape.schema.time, shape.schema.keys, {}},
                    .carried = {},
                    .aggregates = aggregates.specs,
                    .window = request.window,
                    .own_clocks = shape.timing.clock_per_sensor};
    for (size_t i = 0; is_stage && i < shape.schema.fields.size(); ++i) {
        const Field& field = shape.schema.fields[i];
        const auto replaces_it = [&](const Field& made) { return same_name(made.name, field.name); };
        if (!field.fixed_per_sensor || std::ranges::any_of(aggregates.fields, replaces_it)) continue;
        spec.carried.push_back(i);
        spec.output.fields.push_back(field);
    }
    for (Field& field : aggregates.fields)
        field.correlated = field.correlated || (field.measured && request.window.hop > 0);
    std::ranges::copy(aggregates.fields, std::back_inserter(spec.output.fields));
    if (is_stage) DECANT_TRY(spec.output.validate());

    shape.schema = spec.output;
    shape.marks_end = false;
    shape.wanders = by_rows;
    shape.ordered = !by_rows && !spec.own_clocks;
    shape.summarised = shape.ordered_per_sensor = true;
    shape.may_be_stale = by_rows && !shape.awaited;
    shape.has_period = by_rows ? shape.has_period : request.window.kind != WindowSpec::Kind::instant;
    shape.window = by_rows ? std::nullopt : std::optional(request.window);
    shape.longest_window = std::max(shape.longest_window, request.window.longest());

    std::string text = aggregates.text + " OVER " + request.window.text();
    Effect effect = aggregates.effect(Effect::Kind::windows, request.window, spec.carried.size());
    effect.period = spec.input.fixed_period() > 0 ? spec.input.fixed_period() : spec.input.timing.every;
    if (by_rows)
        add_row_windows(plan, std::move(text), std::move(spec));
    else
        add_time_windows(plan, is_stage ? "smooth" : "per sensor", std::move(text), std::move(spec));
    plan.stages.back().effect = std::move(effect);
    plan.stages.back().quality_rule += ". " + aggregates.quality_rule;
    return Ok{};
}

Status add_smooth(Plan& plan, const SmoothRequest& request) {
    return add_windows(plan, request, SmoothRole::stage);
}

}  // namespace decant
