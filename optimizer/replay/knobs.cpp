#include "optimizer/replay/knobs.h"

#include <cmath>

namespace decant {
namespace {

double to_two_digits(double number) {
    const double places = 1 - std::floor(std::log10(number));
    const double unit = std::pow(10, std::abs(places));
    return places > 0 ? std::round(number * unit) / unit : std::round(number / unit) * unit;
}

}  // namespace

Knobs::Knobs(const Graph& graph, const std::vector<std::optional<double>>& pinned) {
    // Between that of a smooth curve under COMPRESS, a half, and that of a trend under DEADBAND, 1.
    constexpr double power_of_a_band = 0.75;
    using Kind = Effect::Kind;
    const std::vector<Node>& nodes = graph.nodes();
    for (size_t index = nodes.size() - 1; nodes[index].stage != nullptr; index = nodes[index].input) {
        const Effect& effect = nodes[index].effect();
        const WindowSpec& window = effect.window;
        are_regular_ = are_regular_ && effect.bands.empty();
        for (const Rate& band : effect.bands)
            add(graph, band.parameter, power_of_a_band / static_cast<double>(effect.bands.size()));
        add(graph, effect.rate.parameter, 1, effect.kind == Kind::sleep);
        if (effect.kind == Kind::windows && window.hop == 0) add(graph, window.size.parameter, 1);
        // These give as many rows whatever comes before them.
        const bool sets_pace = effect.kind == Kind::windows && window.kind != WindowSpec::Kind::rows &&
                               window.kind != WindowSpec::Kind::instant &&
                               window.size.parameter != Quantity::tuned_upstream;
        if (sets_pace || effect.kind == Kind::resample || effect.kind == Kind::rebuild) break;
    }
    std::erase_if(knobs_, [&](const Knob& knob) { return pinned[knob.parameter].has_value(); });
}

void Knobs::add(const Graph& graph, size_t parameter, double power, bool is_period) {
    if (parameter >= Quantity::tuned_upstream || std::ranges::count(knobs_, parameter, &Knob::parameter) > 0) return;
    const Tunable& tunable = graph.plan().tunables[parameter];
    if (tunable.lowest == tunable.highest) return;
    const bool is_rate = tunable.unit == Tunable::Unit::share;
    knobs_.push_back({parameter, is_rate ? tunable.highest : tunable.lowest, is_rate ? tunable.lowest : tunable.highest,
                      power, is_period});
}

double Knobs::saving_of(const ParameterValues& values) const {
    double saving = 0;
    for (const Knob& knob : knobs_) saving += knob.power * std::abs(std::log(values[knob.parameter] / knob.finest));
    return saving;
}

double Knobs::greatest_saving() const {
    double saving = 0;
    for (const Knob& knob : knobs_) saving += knob.power * std::abs(std::log(knob.coarsest / knob.finest));
    return saving;
}

ParameterValues Knobs::at_least(double level, ParameterValues values, const Genome& genome) const {
    bool has_moved = false;
    for (const Knob& knob : knobs_) {
        const auto [lowest, highest] = std::minmax(knob.finest, knob.coarsest);
        double least = knob.finest * std::pow(knob.coarsest / knob.finest, level);
        if (knob.is_period)
            least = 1 / std::round(1 / least);
        else if (genome.step_of(knob.parameter) == 0)
            least = to_two_digits(least);
        least = level >= 1 ? knob.coarsest : std::clamp(least, lowest, highest);
        double& value = values[knob.parameter];
        if (level <= 0 || (knob.coarsest > knob.finest ? value >= least : value <= least)) continue;
        value = least;
        has_moved = true;
    }
    if (!has_moved) return values;
    ParameterValues settled = genome.settle(values).values;
    if (const size_t sleep = genome.graph().sleep_parameter(); sleep != Quantity::not_tuned)
        settled[sleep] = values[sleep];
    return settled;
}

}  // namespace decant
