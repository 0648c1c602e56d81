#include "optimizer/genome.h"

#include <cmath>

namespace decant {
namespace {

using Kind = Effect::Kind;
constexpr size_t none = Quantity::not_tuned;
// A rate that is so near to 1 has the costs of SAMPLE, and none of its use.
constexpr double near_one = 0.02;

bool is_sample(const Effect& effect) {
    return effect.kind == Kind::thin || effect.kind == Kind::thicken;
}

// Of a SAMPLE that may go either way, the second half counts.
bool ends_sample(const Effect& effect) {
    return effect.kind == Kind::thin || (effect.kind == Kind::thicken && effect.rate.lowest >= 1);
}

bool has_windows(const Effect& effect) {
    return effect.kind == Kind::windows || effect.kind == Kind::spectrum || effect.kind == Kind::resample;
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
      waits_for_meeting_(pinned_.size()),
      gene_at_(graph.nodes().size(), none) {
    for (size_t tap = 0; tap < spacings_s.size(); ++tap) tap_spacings_[graph.taps()[tap]] = spacings_s[tap];
    for (const Tunable& tunable : graph.plan().tunables) steps_.push_back(tunable.unit == Tunable::Unit::rows ? 1 : 0);
    find_meetings();
    find_genes();
}

std::pair<double, double> Genome::range_of(size_t parameter) const {
    const Tunable& tunable = graph_.plan().tunables[parameter];
    const std::optional<double>& pin = pinned_[parameter];
    return pin ? std::pair(*pin, *pin) : std::pair(tunable.lowest, tunable.highest);
}

void Genome::find_meetings() {
    const std::vector<Node>& nodes = graph_.nodes();
    Values lowest;
    Values highest;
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
        const bool can_meet = slowest[node.input].spacing_s >= fastest[node.other].spacing_s &&
                              slowest[node.other].spacing_s >= fastest[node.input].spacing_s;
        if (!can_meet || waits_for_meeting_[leads[node.other]]) continue;
        meetings_[index] = {leads[index], leads[node.other], waits_for_meeting_[leads[index]]};
        waits_for_meeting_[leads[index]] = waits_for_meeting_[leads[node.other]] = true;
    }
}

void Genome::find_genes() {
    const std::vector<Node>& nodes = graph_.nodes();
    std::vector<bool> placed = waits_for_meeting_;
    for (size_t index = 0; index < nodes.size(); ++index) {
        const Effect& effect = nodes[index].effect();
        Gene gene{Gene::Kind::rate, none, index};
        if (const auto meeting = meetings_.find(index); meeting != meetings_.end()) {
            if (!meeting->second.own_is_set && !pinned_[meeting->second.other]) gene.parameter = meeting->second.own;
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
            genes_.push_back({Gene::Kind::quality_window, parameter, no_node});
}

Genome::Pace Genome::pace_after(size_t index, const std::vector<Pace>& paces, const Values& values) const {
    const Node& node = graph_.nodes()[index];
    if (node.in_head()) return {tap_spacings_[index], tap_spacings_[index]};
    const Effect& effect = node.effect();
    Pace pace = paces[node.input];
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
        const Pace& other = paces[node.other];
        pace.reach_s = std::max(pace.reach_s, other.reach_s);
        pace.lead_s = std::max(pace.lead_s, other.lead_s + other.spacing_s);
    }
    return pace;
}

std::vector<Genome::Pace> Genome::paces_of(const Values& values) const {
    std::vector<Pace> paces(graph_.nodes().size());
    for (size_t index = 0; index < paces.size(); ++index) paces[index] = pace_after(index, paces, values);
    return paces;
}

Setting Genome::describe(const Values& values) const {
    const Pace output = paces_of(values).back();
    return {values, output.reach_s, output.lead_s};
}

std::vector<double> Genome::encode(const Values& values) const {
    const std::vector<Pace> paces = paces_of(values);
    std::vector<double> genes;
    genes.reserve(genes_.size());
    for (const Gene& gene : genes_)
        genes.push_back(
            std::log(gene.kind == Gene::Kind::rate ? 1 / paces[gene.node].spacing_s : values[gene.parameter]));
    return genes;
}

double Genome::fit_size(size_t parameter, double wanted, double step) const {
    const auto [lowest, highest] = range_of(parameter);
    const double fewest = std::ceil(lowest / step);
    const double most = std::floor(highest / step);
    return fewest > most ? lowest : step * std::clamp(std::round(wanted / step), fewest, most);
}

// To four digits.
double Genome::fit_rate(size_t parameter, double wanted) const {
    const auto [lowest, highest] = range_of(parameter);
    wanted = std::clamp(wanted, lowest, highest);
    double unit = 1;
    while (wanted * unit < 1'000) unit *= 10;
    return std::clamp(std::round(wanted * unit) / unit, lowest, highest);
}

// `own_s` and `other_s` are the spacings that the sides would have at a rate of 1.
void Genome::meet(const Meeting& meeting, double wanted_per_s, double own_s, double other_s, Setting& setting) const {
    Values& values = setting.values;
    if (!meeting.own_is_set) {
        const auto [lowest, highest] = range_of(meeting.other);
        if (std::abs(std::log(wanted_per_s * other_s)) < near_one) wanted_per_s = 1 / other_s;
        if (std::abs(std::log(wanted_per_s * own_s)) < near_one) wanted_per_s = 1 / own_s;
        values[meeting.own] =
            fit_rate(meeting.own, own_s * std::clamp(wanted_per_s, lowest / other_s, highest / other_s));
    }
    const double matching = values[meeting.own] * other_s / own_s;
    values[meeting.other] = fit_rate(meeting.other, matching);
    if (const double off = std::abs(std::log(values[meeting.other] / matching)); off > 1e-3) setting.mismatch += off;
}

Setting Genome::decode(const std::vector<double>& genes) const {
    const std::vector<Node>& nodes = graph_.nodes();
    Setting setting;
    Values& values = setting.values;
    for (const std::optional<double>& pin : pinned_) values.push_back(pin.value_or(1));
    for (size_t gene = 0; gene < genes.size(); ++gene)
        if (genes_[gene].node == no_node)
            values[genes_[gene].parameter] = fit_size(genes_[gene].parameter, std::exp(genes[gene]), 1);

    std::vector<Pace> paces(nodes.size());
    for (size_t index = 0; index < nodes.size(); ++index) {
        const Node& node = nodes[index];
        const double wanted = gene_at_[index] != none ? std::exp(genes[gene_at_[index]]) : 1;
        const auto meeting = node.other != no_node ? meetings_.find(index) : meetings_.end();
        if (meeting != meetings_.end()) {
            const Meeting& sides = meeting->second;
            const double own_before = values[sides.own];
            meet(sides, wanted, paces[node.input].spacing_s * own_before,
                 paces[node.other].spacing_s * values[sides.other], setting);
            paces[node.input].spacing_s *= own_before / values[sides.own];
        } else if (gene_at_[index] != none) {
            const size_t parameter = genes_[gene_at_[index]].parameter;
            const Pace& input = paces[node.input];
            // A window of windows holds a whole number of them.
            const bool nests = input.window_ns > 0 && node.effect().window.kind == WindowSpec::Kind::duration &&
                               node.effect().window.hop == 0;
            const double rate = wanted * input.spacing_s;
            values[parameter] = steps_[parameter] > 0
                                    ? fit_size(parameter, wanted, nests ? input.window_ns : steps_[parameter])
                                    : fit_rate(parameter, std::abs(rate - 1) < near_one ? 1 : rate);
        }
        paces[index] = pace_after(index, paces, values);
    }
    const Pace output = paces_of(values).back();
    setting.reach_s = output.reach_s;
    setting.lead_s = output.lead_s;
    return setting;
}

}  // namespace decant
