// A plan with its branches laid flat, and cut in two: the head, on which no parameter has a bearing, and the tail.
#pragma once

#include <functional>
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

    // The node of its SAMPLE AT SOURCE, and that one's AUTO, if it has them. No replay can tune it.
    [[nodiscard]] size_t sleep() const { return sleep_; }
    [[nodiscard]] size_t sleep_parameter() const {
        return sleep_ != no_node ? nodes_[sleep_].effect().rate.parameter : Quantity::not_tuned;
    }
    // True if a DEADBAND or a COMPRESS in the tail decides when rows leave the node: by default, the query.
    [[nodiscard]] bool is_banded(size_t node = no_node) const;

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
    size_t sleep_ = no_node;
};

// Shows the rows at a place to a function, for as long as it lives. The pipeline must outlive it.
class Watcher final : public Receiver {
public:
    Watcher(Graph::Place place, std::function<void(const Batch&)> take) : place_(place), take_(std::move(take)) {
        place_.pipeline.watch(place_.gauge, *this);
    }
    Watcher(const Watcher&) = delete;
    Watcher& operator=(const Watcher&) = delete;
    ~Watcher() override { place_.pipeline.unwatch(place_.gauge, *this); }

    void push(const Batch& batch) override { take_(batch); }
    void advance(const Progress& /*progress*/) override {}

private:
    Graph::Place place_;
    std::function<void(const Batch&)> take_;
};

// The values that a query with no objective keeps near: those it starts with, but each tolerance at its smallest.
std::vector<double> resting_values(const Graph& graph);

}  // namespace decant
