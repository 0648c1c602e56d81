// The mutations of the guided search. The best settings lie along the edges of limits, where genes must move together.
#include <cmath>

#include "optimizer/search/search.h"

namespace decant {
namespace {

class Mutator {
public:
    Mutator(std::vector<double>& values, const Genome& genome, Rng& rng)
        : values_(values), genome_(genome), genes_(genome.genes()), nodes_(genome.graph().nodes()), rng_(rng) {}

    void move(double change) {
        const size_t picked = rng_.below(genes_.size());
        const Gene& gene = genes_[picked];
        const double draw = rng_.uniform();
        if (gene.kind == Gene::Kind::quality_window) {
            if (draw < 0.5) return move_size(picked, change);
            return move_all(Gene::Kind::quality_window, change, [](size_t) { return true; });
        }
        if (gene.kind == Gene::Kind::group) return move_group(picked, change, draw);
        if (draw < 0.5 || gene.kind == Gene::Kind::band) {
            values_[picked] += change;
        } else if (draw < 0.8) {
            move_all(Gene::Kind::rate, change, [&](size_t node) { return leads_to(node, gene.node); });
        } else {
            move_all(Gene::Kind::rate, change, [&](size_t node) { return draw < 0.9 || leads_to(gene.node, node); });
        }
    }

private:
    [[nodiscard]] bool leads_to(size_t earlier, size_t later) const {
        return earlier >= nodes_[later].first && earlier <= later;
    }

    void move_all(Gene::Kind kind, double change, const auto& is_picked) {
        for (size_t i = 0; i < genes_.size(); ++i)
            if (genes_[i].kind == kind && is_picked(genes_[i].node)) values_[i] += change;
    }

    // Changes a size by one step at least.
    void move_size(size_t gene, double change) {
        const double step = genome_.step_of(genes_[gene].parameter);
        const double size = std::exp(values_[gene]);
        const double steps = std::max(1.0, std::round(std::abs((size * std::exp(change)) - size) / step));
        values_[gene] = std::log(std::max(step, size + std::copysign(steps * step, change)));
    }

    // A larger group is fed faster, or gives fewer rows, or takes over from another group.
    void move_group(size_t gene, double change, double draw) {
        const size_t own = genes_[gene].node;
        const double before = values_[gene];
        move_size(gene, change);
        const double moved = values_[gene] - before;
        if (draw < 0.3) {
            move_all(Gene::Kind::rate, moved, [&](size_t node) { return leads_to(node, own); });
        } else if (draw < 0.55) {
            move_all(Gene::Kind::rate, -moved, [&](size_t node) { return leads_to(own, node); });
        } else if (const size_t other = rng_.below(genes_.size());
                   draw < 0.8 && other != gene && genes_[other].kind == Gene::Kind::group) {
            move_size(other, -moved);
        }
    }

    std::vector<double>& values_;
    const Genome& genome_;
    const std::vector<Gene>& genes_;
    const std::vector<Node>& nodes_;
    Rng& rng_;
};

}  // namespace

void mutate_genes(std::vector<double>& genes, const Genome& genome, double widest, Rng& rng) {
    Mutator mutator(genes, genome, rng);
    const double scale = widest * std::pow(0.01, rng.uniform());
    for (bool again = true; again; again = rng.below(2) == 0) mutator.move(scale * rng.normal());
}

}  // namespace decant
