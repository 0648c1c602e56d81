// A plan with its branches laid flat, and cut in two: the head, on which no parameter has a bearing, and the tail.
#pragma once

#include <memory>
#include <vector>

#include "engine/exec/pipeline.h"

namespace decant {

constexpr size_t no_node = SIZE_MAX;
inline const Effect no_effect;

inline bool is_sample(const Effect& effect) {
    return effect.kind == Effect::Kind::thin || effect.kind == Effect::Kind::thicken;
}

// A source or a stage, and the rows that leave it.
struct Node {
    const Shape* source = nullptr;  // The input of the pipeline that the node is in.
    const Stage* stage = nullptr;   // Null for a source.
    const Schema* schema = nullptr;
    size_t input = no_node;
    size_t other = no_node;  // The second input of a JOIN.
    size_t first = 0;        // The nodes from here up to this one are all that lead to it.
    size_t tap = no_node;    // In the head: where its rows reach the tail.
    bool is_work = true;     // Steps that users did not write, such as ordering, are no edges of their query.

    std::vector<size_t> joins{};           // The path to its pipeline: the stages whose branches lead there.
    size_t gauge = 0;                      // The index of its gauge in that pipeline.
    std::map<size_t, Lineage> lineages{};  // By measured field. A JOIN numbers its second input's fields last.

    [[nodiscard]] const Effect& effect() const { return stage != nullptr ? stage->effect : no_effect; }
    [[nodiscard]] bool in_head() const { return tap != no_node; }
};

class Graph {
public:
    explicit Graph(std::shared_ptr<const Plan> plan);

    [[nodiscard]] const Plan& plan() const { return *plan_; }
    // Each node comes after its inputs, and the last is the output.
    [[nodiscard]] const std::vector<Node>& nodes() const { return nodes_; }
    [[nodiscard]] bool is_tap(size_t node) const { return nodes_[node].tap == node; }
    // The last nodes of the head. The first is on the way from the query's own FROM.
    [[nodiscard]] const std::vector<size_t>& taps() const { return taps_; }
    // The plan of the stages after the taps, whose rows it takes.
    [[nodiscard]] const std::shared_ptr<const Plan>& tail() const { return tail_; }

    // Where a node's rows can be watched.
    struct Place {
        Pipeline& pipeline;
        size_t gauge;
    };
    [[nodiscard]] Place in_whole(Pipeline& whole, size_t node) const;
    // For a tap, or a node of the tail.
    [[nodiscard]] Place in_tail(Pipeline& tail, size_t node) const;

private:
    // Returns the plan's tail. A branch within another plan's head has none.
    std::shared_ptr<Plan> add(const Plan& plan, const std::vector<size_t>& joins, bool may_have_tail);
    void add_stage(const Plan& plan, size_t index, Plan* tail);

    std::shared_ptr<const Plan> plan_;
    std::vector<Node> nodes_;
    std::vector<size_t> taps_;
    std::map<std::vector<size_t>, size_t> head_lengths_;  // In stages, by the path to the pipeline.
    std::shared_ptr<const Plan> tail_;
};

}  // namespace decant
