#include "optimizer/replay/genome.h"

#include <cmath>
#include <numeric>

#include "engine/base/collect.h"

namespace decant {
namespace {

using Kind = Effect::Kind;
constexpr size_t none = Quantity::not_tuned;
// A rate that is so near to 1 has the costs of SAMPLE, and none of its use.
constexpr double near_one = 0.02;

// A SAMPLE whose rate may be above or below 1 is two steps, of which the second sets the pace.
bool ends_sample(const Effect& effect) {
    return effect.kind == Kind::thin || (effect.kind == Kind::thicken && effect.rate.lowest >= 1);
}

bool has_windows(const Effect& effect) {
    return effect.kind == Kind::windows || effect.kind == Kind::spectrum || effect.kind == Kind::resample;
}

// `least` is the smallest whole number that has as many digits as are wanted.
double to_digits(double number, double least) {
    double unit = 1;
    while (number * unit < least) unit *= 10;
    return std::round(number * unit) / unit;
}

// With no period, a round number that is fine enough for the smallest size.
double step_for_time(const Tunable& tunable, Duration period) {
    if (tunable.step > 1 || period > 0) return static_cast<double>(tunable.step > 1 ? tunable.step : period);
    return std::min(std::pow(10, std::floor(std::log10(tunable.lowest))), double{second});
}

}  // namespace

Genome::Genome(const Graph& graph, std::vector<double> spacings_s, std::vector<std::optional<double>> pinned)
    : graph_(graph),
      tap_spacings_(graph.nodes().size()),
      pinned_(std::move(pinned)),
      is_coupled_(pinned_.size()),
      gene_at_(graph.nodes().size(), none) {
    for (size_t tap = 0; tap < spacings_s.size(); ++tap) tap_spacings_[graph.taps()[tap]] = spacings_s[tap];
    for (const Tunable& tunable : graph.plan().tunables) steps_.push_back(tunable.unit == Tunable::Unit::rows ? 1 : 0);
    find_pacers();
    find_couplings();
    find_genes();
    find_grids();
}

Range Genome::range_of(size_t parameter) const {
    const Tunable& tunable = graph_.plan().tunables[parameter];
    const std::optional<double>& pin = pinned_[parameter];
    return pin ? Range{*pin, *pin} : Range{tunable.lowest, tunable.highest};
}

void Genome::find_pacers() {
    for (const Node& node : graph_.nodes()) {
        const size_t index = pace_of_.size();
        const bool sets_pace = ends_sample(node.effect()) || has_windows(node.effect()) || node.other != no_node;
        if (node.in_head() ? graph_.is_tap(index) : sets_pace) {
            pace_of_.push_back(pacers_.size());
            pacers_.push_back(index);
        } else {
            pace_of_.push_back(node.in_head() ? none : pace_of_[node.input]);
        }
    }
}

void Genome::find_couplings() {
    const std::vector<Node>& nodes = graph_.nodes();
    ParameterValues lowest;
    ParameterValues highest;
    for (const Tunable& tunable : graph_.plan().tunables) {
        const bool is_rate = tunable.unit == Tunable::Unit::share;
        const auto [least, most] = range_of(lowest.size());
        lowest.push_back(is_rate ? least : most);
        highest.push_back(is_rate ? most : least);
    }
    const std::vector<Pace> slowest = paces_of(lowest);
    const std::vector<Pace> fastest = paces_of(highest);
    std::vector<size_t> leads(nodes.size(), none);  // The AUTO rate that a node's rate follows.
    for (size_t index = 0; index < nodes.size(); ++index) {
        const Node& node = nodes[index];
        if (node.in_head()) continue;
        const Effect& effect = node.effect();
        const bool sets_own_rate = has_windows(effect) && effect.window.kind != WindowSpec::Kind::rows;
        leads[index] = sets_own_rate ? none : leads[node.input];
        if (is_sample(effect)) leads[index] = effect.rate.parameter;
        if (node.other == no_node || leads[index] == none || leads[node.other] == none) continue;
        // Rates that can never meet are left to themselves, and so is a side that has already met another.
        const size_t own = pace_of_[node.input];
        const size_t other = pace_of_[node.other];
        const bool can_meet =
            slowest[own].spacing_s >= fastest[other].spacing_s && slowest[other].spacing_s >= fastest[own].spacing_s;
        if (!can_meet || is_coupled_[leads[node.other]]) continue;
        couplings_[index] = {leads[index], leads[node.other], is_coupled_[leads[index]]};
        is_coupled_[leads[index]] = is_coupled_[leads[node.other]] = true;
    }
}

void Genome::find_genes() {
    const std::vector<Node>& nodes = graph_.nodes();
    std::vector<bool> placed = is_coupled_;
    for (size_t index = 0; index < nodes.size(); ++index) {
        const Effect& effect = nodes[index].effect();
        Gene gene{Gene::Kind::rate, none, index};
        if (const auto coupling = couplings_.find(index); coupling != couplings_.end()) {
            if (!coupling->second.own_is_set && !pinned_[coupling->second.other]) gene.parameter = coupling->second.own;
        } else if (ends_sample(effect) && effect.rate.parameter != none && !placed[effect.rate.parameter]) {
            gene.parameter = effect.rate.parameter;
        } else if (has_windows(effect) && effect.window.size.tuned()) {
            gene = {Gene::Kind::group, effect.window.size.parameter, index};
            if (effect.window.kind != WindowSpec::Kind::rows)
                steps_[gene.parameter] = step_for_time(graph_.plan().tunables[gene.parameter], effect.period);
        }
        if (gene.parameter == none) continue;
        placed[gene.parameter] = true;
        if (pinned_[gene.parameter]) continue;
        gene_at_[index] = genes_.size();
        genes_.push_back(gene);
    }
    for (size_t parameter = 0; parameter < placed.size(); ++parameter)
        if (!placed[parameter] && !pinned_[parameter])
            genes_.push_back(
                {steps_[parameter] > 0 ? Gene::Kind::quality_window : Gene::Kind::band, parameter, no_node});
}

void Genome::find_grids() {
    const std::vector<Node>& nodes = graph_.nodes();
    grids_.assign(nodes.size(), no_node);
    for (size_t index = nodes.size(); index-- > 0;) {
        const Effect& effect = nodes[index].effect();
        if (nodes[index].in_head()) continue;
        size_t& grid = grids_[nodes[index].input] = grids_[index];
        if (has_windows(effect) || ends_sample(effect))
            grid = effect.kind == Kind::windows && effect.window.kind == WindowSpec::Kind::duration ? index : no_node;
    }
}

// A block of SAMPLE that reaches over the edge of a window widens its error bar. So a window holds whole blocks, or a
// block whole windows.
double Genome::on_grid(size_t index, double per_s, Range allowed, const std::vector<double>& genes) const {
    if (grids_[index] == no_node) return per_s;
    const WindowSpec& window = graph_.nodes()[grids_[index]].effect().window;
    const size_t gene = gene_at_[grids_[index]];
    const size_t parameter = window.size.parameter;
    auto pane_ns = static_cast<double>(std::gcd(window.size.largest, window.hop));
    if (window.size.tuned() && window.hop == 0)
        pane_ns = fit_size(parameter, gene != none ? std::exp(genes[gene]) : 0, std::max(1.0, steps_[parameter]));
    const auto rounded = [&](double rate, double (*round)(double)) {
        const double blocks = rate * pane_ns / second;
        return (blocks >= 1 ? round(blocks) : -1 / round(-1 / blocks)) * second / pane_ns;
    };
    const double lowest = rounded(allowed.lowest * (1 - 1e-9), std::ceil);
    const double highest = rounded(allowed.highest * (1 + 1e-9), std::floor);
    return lowest > highest ? per_s : std::clamp(rounded(per_s, std::round), lowest, highest);
}

Genome::Pace Genome::pace_after(size_t index, const std::vector<Pace>& paces, const ParameterValues& values) const {
    const Node& node = graph_.nodes()[index];
    if (node.in_head()) return {tap_spacings_[index], tap_spacings_[index]};
    const Effect& effect = node.effect();
    Pace pace = paces[pace_of_[node.input]];
    const double before_s = pace.reach_s - pace.spacing_s;
    if (ends_sample(effect)) {
        const double rate = rate_of(effect.rate, values);
        pace.spacing_s /= rate;
        pace.reach_s = std::max(pace.reach_s, before_s + pace.spacing_s);
        if (rate != 1) pace.lead_s += pace.spacing_s * std::max(rate, 1.0);
    } else if (has_windows(effect) && effect.window.kind != WindowSpec::Kind::instant) {
        const bool by_rows = effect.window.kind == WindowSpec::Kind::rows;
        const double unit_s = by_rows ? pace.spacing_s : 1e-9;
        const double size = size_of(effect.window, values);
        pace.spacing_s = unit_s * (effect.window.hop > 0 ? static_cast<double>(effect.window.hop) : size);
        pace.reach_s = std::max(pace.reach_s, before_s + (unit_s * size));
        pace.window_ns = by_rows || effect.window.hop > 0 ? 0 : size;
    } else if (node.other != no_node) {
        const Pace& other = paces[pace_of_[node.other]];
        pace.reach_s = std::max(pace.reach_s, other.reach_s);
        pace.lead_s = std::max(pace.lead_s, other.lead_s + other.spacing_s);
    }
    return pace;
}

std::vector<Genome::Pace> Genome::paces_of(const ParameterValues& values) const {
    std::vector<Pace> paces;
    paces.reserve(pacers_.size());
    for (const size_t index : pacers_) paces.push_back(pace_after(index, paces, values));
    return paces;
}

Setting Genome::describe(const ParameterValues& values) const {
    const Pace output = paces_of(values).back();
    return {values, output.reach_s, output.lead_s};
}

std::vector<double> Genome::encode(const ParameterValues& values) const {
    const std::vector<Pace> paces = paces_of(values);
    return collect(genes_, [&](const Gene& gene) {
        return std::log(gene.kind == Gene::Kind::rate ? 1 / paces[pace_of_[gene.node]].spacing_s
                                                      : values[gene.parameter]);
    });
}

double Genome::fit_size(size_t parameter, double wanted, double step) const {
    const auto [lowest, highest] = range_of(parameter);
    const double fewest = std::ceil(lowest / step);
    const double most = std::floor(highest / step);
    return fewest > most ? lowest : step * std::clamp(std::round(wanted / step), fewest, most);
}

// To seven digits, which is enough for SAMPLE to tell the fraction that is meant.
double Genome::fit_rate(size_t parameter, double wanted) const {
    const auto [lowest, highest] = range_of(parameter);
    return std::clamp(to_digits(std::clamp(wanted, lowest, highest), 1e6), lowest, highest);
}

// The rate of a SAMPLE whose rows would reach the node `spacing_s` apart if it were 1.
double Genome::choose_rate(size_t index, size_t parameter, double spacing_s, Range allowed,
                           const std::vector<double>& genes) const {
    const double wanted = std::clamp(gene_at_[index] != none ? std::exp(genes[gene_at_[index]]) * spacing_s : 1,
                                     allowed.lowest, allowed.highest);
    if (std::abs(wanted - 1) < near_one && allowed.lowest <= 1 && allowed.highest >= 1) return fit_rate(parameter, 1);
    if (grids_[index] == no_node)
        return fit_rate(parameter, std::clamp(to_digits(wanted, 100), allowed.lowest, allowed.highest));
    return fit_rate(parameter, spacing_s * on_grid(index, wanted / spacing_s,
                                                   {allowed.lowest / spacing_s, allowed.highest / spacing_s}, genes));
}

void Genome::couple_rates(size_t index, const std::vector<double>& genes, std::vector<Pace>& paces,
                          Setting& setting) const {
    const RateCoupling& coupling = couplings_.at(index);
    const Node& node = graph_.nodes()[index];
    ParameterValues& values = setting.values;
    // The spacings at a rate of 1.
    const double own_s = paces[pace_of_[node.input]].spacing_s * values[coupling.own];
    const double other_s = paces[pace_of_[node.other]].spacing_s * values[coupling.other];
    if (!coupling.own_is_set) {
        const auto [lowest, highest] = range_of(coupling.other);
        Range allowed{lowest * own_s / other_s, highest * own_s / other_s};
        const double theirs = gene_at_[index] != none ? std::exp(genes[gene_at_[index]]) * other_s : 0;
        if (std::abs(theirs - 1) < near_one && lowest <= 1 && highest >= 1)
            allowed = {own_s / other_s, own_s / other_s};
        values[coupling.own] = choose_rate(index, coupling.own, own_s, allowed, genes);
        paces[pace_of_[node.input]].spacing_s = own_s / values[coupling.own];
    }
    const double matching = values[coupling.own] * other_s / own_s;
    values[coupling.other] = fit_rate(coupling.other, std::abs(matching - 1) < 1e-5 ? 1 : matching);
    if (const double ratio = values[coupling.other] / matching; std::abs(ratio - 1) > 1e-3)
        setting.mismatch += std::abs(std::log(ratio));
}

Setting Genome::decode(const std::vector<double>& genes) const {
    const std::vector<Node>& nodes = graph_.nodes();
    Setting setting{collect(pinned_, [](const std::optional<double>& pin) { return pin.value_or(1); })};
    ParameterValues& values = setting.values;
    for (size_t gene = 0; gene < genes.size(); ++gene) {
        const size_t parameter = genes_[gene].parameter;
        const double wanted = std::exp(genes[gene]);
        if (genes_[gene].kind == Gene::Kind::quality_window) values[parameter] = fit_size(parameter, wanted, 1);
        if (genes_[gene].kind == Gene::Kind::band)
            values[parameter] = fit_rate(parameter, to_digits(fit_rate(parameter, wanted), 100));
    }

    std::vector<Pace> paces;
    paces.reserve(pacers_.size());
    for (const size_t index : pacers_) {
        const Node& node = nodes[index];
        if (node.other != no_node && couplings_.contains(index)) {
            couple_rates(index, genes, paces, setting);
        } else if (gene_at_[index] != none) {
            const size_t parameter = genes_[gene_at_[index]].parameter;
            const Pace& input = paces[pace_of_[node.input]];
            const WindowSpec& window = node.effect().window;
            // A window of windows holds a whole number of them.
            const bool nests = input.window_ns > 0 && window.kind == WindowSpec::Kind::duration && window.hop == 0;
            values[parameter] =
                steps_[parameter] > 0
                    ? fit_size(parameter, std::exp(genes[gene_at_[index]]), nests ? input.window_ns : steps_[parameter])
                    : choose_rate(index, parameter, input.spacing_s, range_of(parameter), genes);
        }
        paces.push_back(pace_after(index, paces, values));
    }
    const Pace output = paces_of(values).back();
    setting.reach_s = output.reach_s;
    setting.lead_s = output.lead_s;
    return setting;
}

}  // namespace decant
