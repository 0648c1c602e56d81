// The three searches, from one start. Each searches on one partition, and its winner is judged on the others, since a
// long search overfits the rows that it sees.
#include <fmt/format.h>

#include "tests/bench/tuning/experiments.h"

namespace decant::bench {
namespace {

// What the winner of one search is worth. The figures are unknown if it gives no rows.
struct Outcome {
    double searched_work = unknown;  // On the partition that the search saw.
    double work = unknown;           // The mean over the fresh partitions.
    double confidence = unknown;     // The mean over them of the quantile that the limit is held against.
    double share_met = 0;            // Of the fresh partitions, on which all limits hold.
    double cpu_s = 0;                // Of the search.
};

Outcome search_and_validate(const Recorded& recorded, size_t method, size_t replays, uint64_t seed) {
    const Scorer scorer = scorer_for(recorded, static_cast<TuningOptions::Method>(method));
    const std::vector<Partition> partitions = recorded.partitions(1);
    const SearchContext context{recorded.genome, scorer, recorded.input.head_shares, [] { return true; },
                                partitions.front().seconds()};
    Trials trials(context, {&partitions.front()}, replays);
    Rng rng(seed);
    const double began = thread_cpu_s();
    search(trials, recorded.start, rng);
    const double cpu_s = thread_cpu_s() - began;
    const Trial& winner = trials.winner();
    if (winner.figures.empty()) return {.cpu_s = cpu_s};

    Outcome outcome{winner.figures.back().mean, 0, 0, 0, cpu_s};
    const auto fresh = std::span(partitions).subspan(1);
    const double weight = 1 / static_cast<double>(fresh.size());
    for (const Partition& partition : fresh) {
        const ReplayResult result =
            replay(*recorded.input.graph, scorer.goal, context.head_shares, partition, winner.setting);
        outcome.work += weight * result.figures.back().mean;
        outcome.confidence += weight * or_unknown(result.figures.front().usual);
        if (result.rows > 0 && scorer.score(winner.setting, result.figures).meets) outcome.share_met += weight;
    }
    return outcome;
}

// Prints a row of medians over the seeds, and gives that of the work.
double report_search(const Options& options, char scenario, size_t method, size_t replays) {
    std::vector<Outcome> outcomes(options.seeds);
    in_parallel(options, options.seeds, [&](size_t seed) {
        outcomes[seed] = search_and_validate(Recorded(scenario_plant(scenario, seed + 1)), method, replays, seed);
    });
    const auto typical = [&](double Outcome::* figure) { return median(collect(outcomes, figure)); };
    fmt::print("| {} | {} | {} | {:.0f} | {:.0f} | {:.3f} | {:.0f}% | {:.1f} s |\n", scenario,
               tuning_method_names.at(method), replays, typical(&Outcome::searched_work), typical(&Outcome::work),
               typical(&Outcome::confidence), 100 * typical(&Outcome::share_met), typical(&Outcome::cpu_s));
    // The next row may take minutes.
    std::ignore = std::fflush(stdout);
    return typical(&Outcome::work);
}

}  // namespace

void compare_searches(const Options& options, std::string_view scenarios) {
    // A search plans by its budget, so a short one is not the start of a long one, and is run on its own.
    std::vector<size_t> budgets{30, 100, 300, 1'000, 3'000};
    std::erase_if(budgets, [&](size_t replays) { return replays >= options.replays; });
    budgets.push_back(options.replays);
    fmt::print(
        "| Scenario | Method | Replays | Work, searched | Work, fresh | Confidence, fresh | Fresh partitions in the "
        "limits | CPU time |\n|---|---|---|---|---|---|---|---|\n");
    for (const char scenario : scenarios) {
        std::string curves = fmt::format("replays {}\n", fmt::join(tuning_method_names, " "));
        for (const size_t replays : budgets) {
            curves += std::to_string(replays);
            for (size_t method = 0; method < tuning_method_names.size(); ++method)
                curves += fmt::format(" {:.0f}", report_search(options, scenario, method, replays));
            curves += '\n';
        }
        save(options, fmt::format("searches-{}.txt", scenario), curves);
    }
}

}  // namespace decant::bench
