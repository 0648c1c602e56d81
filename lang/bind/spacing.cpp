// The stages that change which rows a sensor has.
#include "engine/base/text.h"
#include "engine/ops/ops.h"
#include "lang/bind/binding.h"

namespace decant {
namespace {

// Does the stage's USING name the second of two methods? The first is the default.
Result<bool> uses_second(const Syntax& stage, const std::vector<std::string>& names) {
    const Syntax* method = stage.find("USING");
    if (method == nullptr) return false;
    const std::string name = lower((*method)[0].text);
    if (std::ranges::count(names, name) == 0)
        return Error{"unknown_method", "no method " + quote(name), suggest(name, names), (*method)[0].span};
    if (method->children.size() > 1)
        return Error{"wrong_arguments", name + " takes no arguments", "", (*method)[1].span};
    return name == names[1];
}

// The parameter of a second band has a 2 after `name`.
Result<std::vector<Band>> bind_bands(const Syntax& stage, const Scope& scope, const std::string& name, Plan& plan) {
    std::vector<Band> bands;
    for (const Syntax& band : stage.children) {
        if (!band.is("band")) continue;
        DECANT_LET(column, bind_column(band[0], scope));
        const std::string parameter = name + (bands.empty() ? "" : std::to_string(bands.size() + 1));
        DECANT_LET(width, bind_rate(band[1], {parameter, Tunable::Unit::value}, plan.tunables));
        bands.push_back({column, width});
    }
    return bands;
}

}  // namespace

Status bind_resample(const Syntax& stage, Plan& plan) {
    const Syntax* limit = stage.find("MAX GAP");
    DECANT_LET(every, bind_duration(stage[0][0]));
    DECANT_LET(max_gap, limit != nullptr ? bind_duration((*limit)[0]) : Result<Duration>(0));
    DECANT_LET(holds, uses_second(stage, {"linear", "hold"}));
    return add_resample(plan, {every, max_gap, holds, stage.find("USING") != nullptr});
}

Status bind_deduplicate(const Syntax& stage, const Scope& scope, Plan& plan) {
    const Syntax* limit = stage.find("WITHIN");
    DECANT_LET(within, limit != nullptr ? bind_duration_or_zero((*limit)[0]) : Result<Duration>(0));
    std::optional<std::vector<NamedColumn>> on;
    if (const Syntax* names = stage.find("ON")) DECANT_TRY(assign(on, bind_columns(*names, scope)));
    add_deduplicate(plan, on, within);
    return Ok{};
}

Status bind_deadband(const Syntax& stage, const Scope& scope, const std::string& prefix, Plan& plan) {
    const Syntax* limit = stage.find("HEARTBEAT");
    DECANT_LET(heartbeat, limit != nullptr ? bind_duration((*limit)[0]) : Result<Duration>(0));
    DECANT_LET(bands, bind_bands(stage, scope, prefix + "width", plan));
    return add_deadband(plan, bands, heartbeat);
}

Status bind_compress(const Syntax& stage, const Scope& scope, const std::string& prefix, Plan& plan) {
    const Syntax* limit = stage.find("MAX DELAY");
    DECANT_LET(max_delay, limit != nullptr ? bind_duration((*limit)[0]) : Result<Duration>(0));
    DECANT_LET(bands, bind_bands(stage, scope, prefix + "tolerance", plan));
    return add_compress(plan, bands, max_delay);
}

Status bind_spectrum(const Syntax& stage, const Scope& scope, const std::string& prefix, Plan& plan) {
    DECANT_LET(column, bind_column(stage[0], scope));
    DECANT_LET(window, bind_window(stage[1], prefix + "window", plan.tunables));
    return add_spectrum(plan, column, window);
}

Status bind_sample(const Syntax& stage, const std::string& prefix, Plan& plan) {
    DECANT_LET(rate, bind_rate(stage[0], {prefix + "rate", Tunable::Unit::share}, plan.tunables));
    if (stage.find("AT SOURCE") != nullptr) return add_sample_at_source(plan, rate);
    DECANT_LET(keeps_mean, uses_second(stage, {"random", "mean"}));
    add_sample(plan, {rate, keeps_mean});
    return Ok{};
}

}  // namespace decant
