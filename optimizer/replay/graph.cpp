#include "optimizer/replay/graph.h"

#include <set>

namespace decant {
namespace {

bool is_tuned(const Stage& stage) {
    const Effect& effect = stage.effect;
    // A MERGE only follows the windows of the stage above it.
    const bool has_tuned_window = effect.kind != Effect::Kind::merge && effect.window.size.tuned();
    const bool has_tuned_rate = effect.kind != Effect::Kind::sleep && effect.rate.tuned();
    return has_tuned_window || has_tuned_rate || std::ranges::any_of(effect.bands, &Rate::tuned) ||
           (stage.branch && std::ranges::any_of(stage.branch->plan->stages, is_tuned));
}

std::map<size_t, Lineage> lineages_of(const Stage& stage, const Schema& input, const Schema* other) {
    std::map<size_t, Lineage> lineages;
    for (size_t field = 0; field < stage.output.fields.size(); ++field) {
        if (!stage.output.fields[field].measured) continue;
        Lineage& lineage = lineages[field];
        const std::string& name = stage.output.fields[field].name;
        const auto own = input.find(name);
        const auto joined = other != nullptr ? other->find(name) : std::nullopt;
        if (const auto stated = stage.effect.lineages.find(field); stated != stage.effect.lineages.end())
            lineage = stated->second;
        else if (own && own->kind == ColumnRef::Kind::field)
            lineage = {Lineage::Kind::linear, {{own->index, 1}}};
        else if (joined && joined->kind == ColumnRef::Kind::field)
            lineage = {Lineage::Kind::linear, {{input.fields.size() + joined->index, 1}}};
    }
    return lineages;
}

}  // namespace

Graph::Graph(std::shared_ptr<const Plan> plan) : plan_(std::move(plan)) {
    tail_ = add(*plan_, {}, true);
}

std::shared_ptr<Plan> Graph::add(const Plan& plan, const std::vector<size_t>& joins, bool may_have_tail) {
    const size_t first = nodes_.size();
    const auto head_length = static_cast<size_t>(std::ranges::find_if(plan.stages, is_tuned) - plan.stages.begin());
    nodes_.push_back({.source = &plan.input, .schema = &plan.input.schema, .first = first, .joins = joins});
    for (size_t index = 0; index < head_length; ++index) add_stage(plan, index, nullptr);
    if (!may_have_tail) return nullptr;

    head_lengths_[joins] = head_length;
    taps_.push_back(nodes_.size() - 1);
    for (size_t node = first; node < nodes_.size(); ++node) nodes_[node].tap = taps_.back();
    auto tail = std::make_shared<Plan>(plan);
    tail->is_replayed = true;
    tail->input.schema = *nodes_.back().schema;
    tail->stages.clear();
    for (size_t index = head_length; index < plan.stages.size(); ++index) add_stage(plan, index, tail.get());
    return tail;
}

void Graph::add_stage(const Plan& plan, size_t index, Plan* tail) {
    static const std::set<std::string> internal{"measure", "order", "group", "compute", "per sensor", "rebuild"};
    const Stage& stage = plan.stages[index];
    Node node{.source = &plan.input,
              .stage = &stage,
              .schema = &stage.output,
              .input = nodes_.size() - 1,
              .first = nodes_.back().first,
              .is_work = !internal.contains(stage.name),
              .joins = nodes_.back().joins,
              .gauge = index + 1};
    // A SAMPLE that may go either way is two steps, and one edge.
    if (stage.effect.kind == Effect::Kind::thicken && stage.effect.rate.lowest < 1) node.is_work = false;
    if (tail != nullptr) tail->stages.push_back(stage);
    if (stage.branch) {
        std::vector<size_t> joins = node.joins;
        joins.push_back(index);
        const std::shared_ptr<Plan> its_tail = add(*stage.branch->plan, joins, tail != nullptr);
        if (tail != nullptr) tail->stages.back().branch = Branch{stage.branch->source, its_tail};
        node.other = nodes_.size() - 1;
    }
    node.lineages = lineages_of(stage, *nodes_[node.input].schema, stage.branch ? nodes_.back().schema : nullptr);
    if (stage.effect.kind == Effect::Kind::sleep) sleep_ = nodes_.size();
    nodes_.push_back(std::move(node));
}

bool Graph::is_banded(size_t node) const {
    using Kind = Effect::Kind;
    for (node = std::min(node, nodes_.size() - 1); !nodes_[node].in_head(); node = nodes_[node].input) {
        const Effect& effect = nodes_[node].effect();
        if (!effect.bands.empty()) return true;
        if (effect.kind == Kind::windows || effect.kind == Kind::resample || effect.kind == Kind::rebuild) break;
    }
    return false;
}

std::vector<double> resting_values(const Graph& graph) {
    std::vector<double> values = graph.plan().starting_parameters().values;
    for (const Node& node : graph.nodes())
        for (const Rate& band : node.effect().bands)
            if (node.effect().draws_lines && band.tuned()) values[band.parameter] = band.lowest;
    return values;
}

Graph::Place Graph::in_whole(Pipeline& whole, size_t node) const {
    Pipeline* pipeline = &whole;
    for (const size_t join : nodes_[node].joins) pipeline = &pipeline->branch(join);
    return {*pipeline, nodes_[node].gauge};
}

Graph::Place Graph::in_tail(Pipeline& tail, size_t node) const {
    Pipeline* pipeline = &tail;
    std::vector<size_t> way;
    for (const size_t join : nodes_[node].joins) {
        pipeline = &pipeline->branch(join - head_lengths_.at(way));
        way.push_back(join);
    }
    return {*pipeline, nodes_[node].gauge - head_lengths_.at(way)};
}

}  // namespace decant
