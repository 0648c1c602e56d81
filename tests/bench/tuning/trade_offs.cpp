// The time of a replay, the fronts, and batch against continuous.
#include <cmath>
#include <deque>
#include <fmt/format.h>

#include "optimizer/search/front.h"
#include "tests/bench/tuning/experiments.h"

namespace decant::bench {
namespace {

// With every rate at 1 and every group at 1, so that each stage has all the rows.
double replay_ms(const Recorded& recorded, size_t seconds) {
    const Partition partition = recorded.partitions(seconds).front();
    const Setting setting = recorded.genome.describe(recorded.input.graph->plan().starting_parameters().values);
    const double began = thread_cpu_s();
    const ReplayResult outcome =
        replay(*recorded.input.graph, recorded.input.goal, recorded.input.head_shares, partition, setting);
    check(outcome.rows > 0, "the replay gives rows");
    return 1'000 * (thread_cpu_s() - began);
}

// Other work on the machine can only add to a time, and comes in spells. So the plants take turns, and the least
// counts.
std::vector<double> replay_times_ms(const std::vector<Plant>& plants) {
    constexpr int turns = 40;
    const std::deque<Recorded> recordings(plants.begin(), plants.end());
    std::vector<double> times(plants.size(), unknown);
    for (int turn = 0; turn < turns; ++turn)
        for (size_t i = 0; i < plants.size(); ++i)
            times[i] = std::min(times[i], replay_ms(recordings[i], plants[i].seconds));
    return times;
}

double r_squared(const std::vector<size_t>& sizes, const std::vector<double>& times) {
    const auto count = static_cast<double>(sizes.size());
    double x = 0;
    double y = 0;
    double xx = 0;
    double xy = 0;
    double yy = 0;
    for (size_t i = 0; i < sizes.size(); ++i) {
        const auto size = static_cast<double>(sizes[i]);
        x += size;
        y += times[i];
        xx += size * size;
        xy += size * times[i];
        yy += times[i] * times[i];
    }
    return std::pow((count * xy) - (x * y), 2) / ((count * xx) - (x * x)) / ((count * yy) - (y * y));
}

void time_along(const char* name, size_t Plant::* part, const std::vector<size_t>& sizes) {
    std::vector<Plant> plants(sizes.size(), {.averages = 1});
    for (size_t i = 0; i < sizes.size(); ++i) plants[i].*part = sizes[i];
    const std::vector<double> times = replay_times_ms(plants);
    std::vector<std::string> cells(sizes.size());
    for (size_t i = 0; i < sizes.size(); ++i) cells[i] = fmt::format("{}: {:.1f}", sizes[i], times[i]);
    fmt::print("| {} | {} | {:.3f} |\n", name, fmt::join(cells, "; "), r_squared(sizes, times));
}

Trial search_over(const Recorded& recorded, const Scorer& scorer, const std::vector<const Partition*>& parts,
                  size_t replays, std::vector<Trial>* front = nullptr) {
    const SearchContext context{recorded.genome, scorer, recorded.input.head_shares, [] { return true; }, 1};
    Trials trials(context, parts, replays);
    Rng rng(1);
    search(trials, recorded.start, rng);
    if (front != nullptr) *front = front_of(trials.all(), scorer);
    return trials.winner();
}

// On partitions that the search did not see: the share on which the limits hold, and the work.
std::pair<double, double> try_mode(const Recorded& recorded, size_t searched) {
    constexpr size_t recent = 3;
    const std::vector<Partition> all = recorded.partitions(1);
    std::vector<const Partition*> parts(searched);
    for (size_t i = 0; i < searched; ++i) parts[i] = &all[recent - 1 - i];
    const Scorer scorer(recorded.input.goal, recorded.start.values);
    const Trial winner = search_over(recorded, scorer, parts, 300);
    double held = 0;
    for (const Partition& later : std::span(all).subspan(recent)) {
        const ReplayResult outcome =
            replay(*recorded.input.graph, scorer.goal, recorded.input.head_shares, later, winner.setting);
        held += outcome.rows > 0 && scorer.score(winner.setting, outcome.figures).meets ? 1 : 0;
    }
    return {held / static_cast<double>(all.size() - recent), winner.figures.back().mean};
}

}  // namespace

void time_replays(const Options& /*options*/) {
    fmt::print("| Size | Milliseconds for one replay | R² of a line |\n|---|---|---|\n");
    time_along("Sensors", &Plant::sensors, {2, 4, 8, 16, 32, 64, 128});
    time_along("Aggregations", &Plant::averages, {1, 16, 31, 61, 91});
    time_along("Spectra", &Plant::spectra, {0, 4, 8, 12, 16});
    time_along("Seconds of partition", &Plant::seconds, {1, 2, 4, 8, 16});
}

void compare_fronts(const Options& options) {
    constexpr size_t replays = 1'000;
    const Recorded recorded({.goal = "REQUIRE timeliness <= 100ms MINIMIZE PARETO (confidence(v), work)"});
    const Partition partition = recorded.partitions(1).front();
    in_parallel(options, tuning_method_names.size(), [&](size_t method) {
        Scorer scorer = scorer_for(recorded, static_cast<TuningOptions::Method>(method));
        scorer.references = {0.25, 10'000};
        std::vector<Trial> front;
        search_over(recorded, scorer, {&partition}, replays, &front);
        std::string text;
        for (const Trial& point : front) text += fmt::format("{}\n", fmt::join(scorer.losses(point.figures), " "));
        save(options, fmt::format("front-{}.txt", tuning_method_names.at(method)), text);
    });
}

void compare_modes(const Options& options) {
    std::string text = "unsteadiness batch_held batch_work continuous_held continuous_work\n";
    for (const double unsteadiness : {0.0, 0.1, 0.2, 0.4}) {
        std::vector<std::array<std::pair<double, double>, 2>> results(options.seeds);
        in_parallel(options, options.seeds, [&](size_t seed) {
            const Recorded recorded({.sensors = 4,
                                     .averages = 3,
                                     .seconds = 23,
                                     .unsteadiness = unsteadiness,
                                     .goal = "REQUIRE confidence(v) <= 0.6, timeliness <= 30ms MINIMIZE work",
                                     .seed = seed + 1});
            results[seed] = {try_mode(recorded, 1), try_mode(recorded, 3)};
        });
        text += fmt::format("{}", unsteadiness);
        for (size_t mode = 0; mode < 2; ++mode) {
            double held = 0;
            std::vector<double> work;
            for (const auto& result : results) {
                held += result.at(mode).first / static_cast<double>(results.size());
                work.push_back(result.at(mode).second);
            }
            text += fmt::format(" {:.1f} {:.0f}", 100 * held, median(work));
        }
        text += '\n';
    }
    fmt::print("{}", text);
    save(options, "modes.txt", text);
}

}  // namespace decant::bench
