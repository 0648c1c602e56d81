#include "engine/plan/plan.h"

#include <fmt/format.h>

#include "engine/base/collect.h"
#include "engine/base/text.h"

namespace decant {

std::string Tunable::text(double value) const {
    return unit == Unit::nanoseconds ? duration_text(static_cast<Duration>(value)) : number_text(value);
}

Duration WindowSpec::longest() const {
    constexpr Duration longest_month = 31 * day;
    if (kind == Kind::months) return size.largest * longest_month;
    return kind == Kind::duration || kind == Kind::local ? size.largest : 0;
}

std::string WindowSpec::text() const {
    switch (kind) {
        case Kind::instant: return "each timestamp";
        case Kind::rows: return size.text + " ROWS" + (hop > 0 ? fmt::format(" EVERY {} ROWS", hop) : "");
        case Kind::duration: return size.text + (hop > 0 ? " EVERY " + duration_text(hop) : "");
        default: return size.text + " ZONE " + quote(zone.name());
    }
}

uint32_t WindowSpec::fingerprint() const {
    return fingerprint_of(kind, size.largest, size.tuned(), hop);
}

Duration Shape::fixed_period() const {
    if (!window) return respaced || summarised || timing.period_varies ? 0 : timing.every;
    if (window->kind != WindowSpec::Kind::duration || schema.sampled) return 0;
    return window->hop > 0 || window->size.tuned() ? window->hop : window->size.largest;
}

Plan::Plan(const Shape& source, Level confidence_level)
    : input(source), output(source), level(confidence_level), partition_keys(source.schema.keys) {
    output.is_stream = false;
}

void Plan::cross_all_keys_but(const std::vector<std::string>& keys) {
    std::erase_if(partition_keys, [&](const std::string& key) { return std::ranges::count(keys, key) == 0; });
}

bool Plan::is_idle(size_t stage, const Parameters& parameters) const {
    const Effect& effect = stages[stage].effect;
    if (!parameters.own.empty()) return false;
    switch (effect.kind) {
        case Effect::Kind::thin: return effect.rate.in(parameters.values) >= 1;
        case Effect::Kind::thicken: return effect.rate.in(parameters.values) <= 1;
        case Effect::Kind::order:
            return stage > 0 && stages[stage - 1].effect.takes_ordered_rows && is_idle(stage - 1, parameters);
        default: return false;
    }
}

Parameters Plan::starting_parameters() const {
    return {.values = collect(tunables, &Tunable::start)};
}

Status Plan::validate(const Parameters& parameters) const {
    if (parameters.values.size() != tunables.size())
        return Error{"bad_parameter", fmt::format("the plan has {} parameters", tunables.size())};
    for (size_t i = 0; i < tunables.size(); ++i) {
        const Tunable& tunable = tunables[i];
        const double value = parameters.values[i];
        if (std::isnan(value) || value < tunable.lowest || value > tunable.highest)
            return Error{"bad_parameter", fmt::format("{} must be from {} to {}", tunable.name,
                                                      tunable.text(tunable.lowest), tunable.text(tunable.highest))};
        if (static_cast<int64_t>(value) % tunable.step != 0)
            return Error{"bad_parameter", fmt::format("{} must be a multiple of {}", tunable.name,
                                                      tunable.text(static_cast<double>(tunable.step)))};
    }
    for (const auto& [key, values] : parameters.own)
        if (!values.empty()) DECANT_TRY(validate({0, values}));
    return Ok{};
}

}  // namespace decant
