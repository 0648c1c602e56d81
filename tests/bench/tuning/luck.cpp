// How much confidence differs between settings whose rates are all a little higher or lower: for good, and by luck.
#include <cmath>
#include <fmt/format.h>

#include "tests/bench/tuning/experiments.h"

namespace decant::bench {
namespace {

using Figures = std::vector<std::vector<double>>;  // By setting, then by partition.

struct Scatter {
    double real;
    double luck;
};

// A two-way analysis of variance: what a setting keeps on all partitions is real, and the residue is luck.
Scatter scatter_of(const Figures& figures) {
    const auto settings = static_cast<double>(figures.size());
    const auto partitions = static_cast<double>(figures.front().size());
    std::vector<double> of_setting(figures.size());
    std::vector<double> of_partition(figures.front().size());
    double of_all = 0;
    for (size_t setting = 0; setting < of_setting.size(); ++setting) {
        for (size_t partition = 0; partition < of_partition.size(); ++partition) {
            of_setting[setting] += figures[setting][partition] / partitions;
            of_partition[partition] += figures[setting][partition] / settings;
        }
        of_all += of_setting[setting] / settings;
    }
    double between = 0;
    double residue = 0;
    for (size_t setting = 0; setting < of_setting.size(); ++setting) {
        between += std::pow(of_setting[setting] - of_all, 2) / (settings - 1);
        for (size_t partition = 0; partition < of_partition.size(); ++partition)
            residue +=
                std::pow(figures[setting][partition] - of_setting[setting] - of_partition[partition] + of_all, 2);
    }
    residue /= (settings - 1) * (partitions - 1);
    return {std::sqrt(std::max(0.0, between - (residue / partitions))), std::sqrt(residue)};
}

// The logarithm of the confidence, around the winner of a short search.
Figures confidence_of_neighbours(const Recorded& recorded, uint64_t seed) {
    constexpr size_t short_search = 60;
    constexpr size_t neighbours = 40;
    constexpr double spread_of_rates = 0.02;
    const RoundInput& input = recorded.input;
    const Genome& genome = recorded.genome;
    const Scorer scorer = scorer_for(recorded, TuningOptions::Method::guided);
    const std::vector<Partition> partitions = recorded.partitions(1);
    const SearchContext context{genome, scorer, input.head_shares, [] { return true; }, partitions.front().seconds()};
    Trials trials(context, {&partitions.front()}, short_search);
    Rng rng(seed);
    search(trials, recorded.start, rng);
    const std::vector<double> winner = genome.encode(trials.winner().setting.values);

    Figures figures(neighbours);
    for (std::vector<double>& of_setting : figures) {
        const double change = spread_of_rates * rng.normal();
        std::vector<double> genes = winner;
        for (size_t gene = 0; gene < genes.size(); ++gene)
            if (genome.genes()[gene].kind == Gene::Kind::rate) genes[gene] += change;
        const Setting setting = genome.decode(genes);
        // The winner was picked for its luck with the first.
        for (const Partition& partition : std::span(partitions).subspan(1)) {
            const ReplayResult outcome = replay(*input.graph, input.goal, input.head_shares, partition, setting);
            of_setting.push_back(std::log(outcome.figures.front().mean));
            check(std::isfinite(of_setting.back()), "each replay has a confidence");
        }
    }
    return figures;
}

}  // namespace

void measure_luck(const Options& options) {
    fmt::print("| Scenario | Scatter of confidence that lasts | That is luck |\n|---|---|---|\n");
    for (const char scenario : {'A', 'C'}) {
        std::vector<double> real(options.seeds);
        std::vector<double> luck(options.seeds);
        in_parallel(options, options.seeds, [&](size_t seed) {
            const Recorded recorded(scenario_plant(scenario, seed + 1));
            const Scatter scatter = scatter_of(confidence_of_neighbours(recorded, seed));
            real[seed] = scatter.real;
            luck[seed] = scatter.luck;
        });
        fmt::print("| {} | {:.1f}% | {:.1f}% |\n", scenario, 100 * median(real), 100 * median(luck));
    }
}

}  // namespace decant::bench
