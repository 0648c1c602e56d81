// The quality-driven evolution strategy of Klein and Lehner, as their algorithms 2 and 3 give it. They name no
// population and no first steps, so those are ours.
#include <cmath>
#include <numeric>

#include "optimizer/search/front.h"
#include "optimizer/search/search.h"

namespace decant {
namespace {

struct Individual {
    ParameterValues values;
    std::array<double, 3> steps{0.1, 2, 10};  // By the kind of gene. Sizes count in rows or periods.
    const Trial* trial = nullptr;
};

double rounded_up(double value, double unit) {
    return unit > 0 ? unit * std::ceil((value / unit) - 1e-9) : value;
}

Individual recombine(const Individual& one, const Individual& other, const Genome& genome) {
    Individual child;
    for (size_t i = 0; i < one.values.size(); ++i)
        child.values.push_back(rounded_up(std::midpoint(one.values[i], other.values[i]), genome.step_of(i)));
    std::ranges::transform(one.steps, other.steps, child.steps.begin(),
                           [](double a, double b) { return std::midpoint(a, b); });
    return child;
}

void mutate(Individual& child, const Genome& genome, Rng& rng) {
    const std::vector<Gene>& genes = genome.genes();
    const size_t index = rng.below(genes.size() + child.steps.size());
    if (index >= genes.size()) {
        child.steps.at(index - genes.size()) *= 1 + (0.1 * rng.sign());
        return;
    }
    const Gene& gene = genes[index];
    const Tunable& tunable = genome.graph().plan().tunables[gene.parameter];
    const double unit = genome.step_of(gene.parameter);
    // The paper has no deadbands. They move as rates do, over their own range.
    const double step = gene.kind == Gene::Kind::band
                            ? child.steps.front() * tunable.highest
                            : child.steps.at(static_cast<size_t>(gene.kind)) * (unit > 0 ? unit : 1);
    double& value = child.values[gene.parameter];
    value = std::clamp(rounded_up(value + (rng.sign() * step), unit), tunable.lowest, tunable.highest);
}

void select(std::vector<Individual>& population, const Scorer& scorer) {
    const std::vector<const Trial*> trials = collect(population, &Individual::trial);
    std::vector<size_t> order(trials.size());
    std::iota(order.begin(), order.end(), 0);
    if (scorer.goal.objectives.pareto)
        order = pareto_order(trials, scorer);
    else
        std::ranges::stable_sort(order, {}, [&](size_t number) { return trials[number]->score.total; });
    order.resize(std::min(order.size(), scorer.goal.options.parents));
    population = collect(order, [&](size_t number) { return population[number]; });
}

}  // namespace

void search_qes(Trials& trials, const Setting& start, Rng& rng) {
    const Genome& genome = trials.context().genome;
    const Scorer& scorer = trials.context().scorer;
    const auto evaluate = [&](Individual individual) {
        individual.trial = &trials.run(genome.settle(individual.values));
        individual.values = individual.trial->setting.values;
        return individual;
    };
    // The running setting is one of the first parents, which the paper draws all at random.
    std::vector population{evaluate({start.values})};
    while (population.size() < scorer.goal.options.parents && !trials.is_spent())
        population.push_back(evaluate({random_setting(genome, rng).values}));

    while (!trials.is_spent()) {
        if (trials.next_generation())
            for (Individual& parent : population) parent = evaluate(parent);
        const size_t parents = population.size();
        for (size_t i = 0; i < scorer.goal.options.children && !trials.is_spent(); ++i) {
            const size_t one = rng.below(parents);
            Individual child = recombine(population[one], population[rng.below(parents)], genome);
            mutate(child, genome, rng);
            population.push_back(evaluate(std::move(child)));
        }
        select(population, scorer);
    }
}

}  // namespace decant
