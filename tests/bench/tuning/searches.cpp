// The three searches on one partition, from one start.
#include <cmath>
#include <fmt/format.h>

#include "tests/bench/tuning/experiments.h"

namespace decant::bench {
namespace {

constexpr size_t methods = tuning_method_names.size();
constexpr size_t promised_replays = 300;

// After each replay: the least work of any setting so far that meets the limits, and the CPU time.
struct Course {
    std::vector<double> work;
    std::vector<double> cpu_s;
    // The confidence of that setting on partitions that the search has not seen. It tells a gain from luck.
    double fresh_when_promised = unknown;
    double fresh_at_end = unknown;

    [[nodiscard]] double after(size_t replays) const { return work[std::min(replays, work.size()) - 1]; }
    [[nodiscard]] size_t reaches(double target) const {
        return static_cast<size_t>(std::ranges::find_if(work, [&](double found) { return found <= target; }) -
                                   work.begin());
    }
    [[nodiscard]] double replays_to(double target) const {
        return reaches(target) < work.size() ? static_cast<double>(reaches(target) + 1) : unknown;
    }
    [[nodiscard]] double cpu_s_to(double target) const {
        return reaches(target) < work.size() ? cpu_s[reaches(target)] : unknown;
    }
};

using Race = std::array<Course, methods>;

double fresh_confidence(const Recorded& recorded, const Trial* trial) {
    if (trial == nullptr) return unknown;
    const RoundInput& brief = recorded.brief;
    const std::vector<Partition> partitions = recorded.partitions(1);
    double sum = 0;
    for (const Partition& partition : std::span(partitions).subspan(1))
        sum += replay(*brief.graph, brief.goal, brief.head_shares, partition, trial->setting).figures.front().mean;
    return sum / static_cast<double>(partitions.size() - 1);
}

Course run_course(const Recorded& recorded, size_t method, size_t replays, uint64_t seed) {
    const Judge judge = judge_as_in_paper(recorded, static_cast<TuningOptions::Method>(method));
    const Partition partition = recorded.partitions(1).front();
    const Task task{recorded.genome, judge, recorded.brief.head_shares, [] { return true; }, partition.seconds()};
    Trials trials(task, {&partition}, replays);
    Course course;
    const double began = thread_cpu_s();
    const Trial* best = nullptr;
    const Trial* best_when_promised = nullptr;
    trials.on_trial = [&](const Trial& trial) {
        if (trial.score.meets && (best == nullptr || trial.figures.back().mean < course.work.back())) best = &trial;
        if (course.work.size() < promised_replays) best_when_promised = best;
        course.work.push_back(best != nullptr ? best->figures.back().mean : unknown);
        course.cpu_s.push_back(thread_cpu_s() - began);
    };
    Rng chance(seed);
    search(trials, recorded.start, chance);
    course.fresh_when_promised = fresh_confidence(recorded, best_when_promised);
    course.fresh_at_end = fresh_confidence(recorded, best);
    return course;
}

double best_of(const Race& race) {
    return std::min({race[0].work.back(), race[1].work.back(), race[2].work.back()});
}

std::vector<double> over_seeds(const std::vector<Race>& races, const auto& figure) {
    std::vector<double> figures;
    std::ranges::transform(races, std::back_inserter(figures), figure);
    return figures;
}

void print_method(const std::vector<Race>& races, char scenario, size_t method) {
    const auto near =
        over_seeds(races, [&](const Race& race) { return race.at(method).replays_to(1.05 * best_of(race)); });
    const auto early =
        over_seeds(races, [&](const Race& race) { return race.at(method).after(promised_replays) / best_of(race); });
    const auto last = over_seeds(races, [&](const Race& race) { return race.at(method).work.back() / best_of(race); });
    const auto cpu = over_seeds(races, [&](const Race& race) { return race.at(method).cpu_s.back(); });
    fmt::print("| {} | {} | {:.0f} | {} | {:.3f} ({:.3f}) | {:.3f} | {:.0f} s |\n", scenario,
               tuning_method_names.at(method), median(near),
               std::ranges::count_if(near, [](double replays) { return replays <= promised_replays; }), median(early),
               std::ranges::max(early), median(last), median(cpu));
}

std::string curves_of(const std::vector<Race>& races, size_t replays) {
    std::string text = "replays guided qes montecarlo\n";
    for (size_t count = 1; count <= replays; count += 1 + (count / 20)) {
        text += std::to_string(count);
        for (size_t method = 0; method < methods; ++method)
            text += fmt::format(" {:.4f}", median(over_seeds(races, [&](const Race& race) {
                                    return race.at(method).after(count) / best_of(race);
                                })));
        text += '\n';
    }
    return text;
}

bool run_scenario(const Options& options, char scenario) {
    std::vector<Race> races(options.seeds);
    in_parallel(options, options.seeds, [&](size_t seed) {
        const Recorded recorded(scenario_plant(scenario, seed + 1));
        for (size_t method = 0; method < methods; ++method)
            races[seed].at(method) = run_course(recorded, method, options.replays, seed);
        const Course& guided = races[seed][0];
        fmt::print(stderr,
                   "{} {}: guided {:.0f} after 20, {:.0f} after 300, {:.0f} after {} ({:.1f} s); qes {:.0f} ({:.1f} "
                   "s); montecarlo {:.0f} ({:.1f} s)\n",
                   scenario, seed + 1, guided.after(20), guided.after(promised_replays), guided.work.back(),
                   guided.work.size(), guided.cpu_s.back(), races[seed][1].work.back(), races[seed][1].cpu_s.back(),
                   races[seed][2].work.back(), races[seed][2].cpu_s.back());
    });
    for (size_t method = 0; method < methods; ++method) print_method(races, scenario, method);
    fmt::print("{}: on fresh partitions, guided has a confidence of {:.3f} after 300 replays, and {:.3f} at the end\n",
               scenario, median(over_seeds(races, [](const Race& race) { return race[0].fresh_when_promised; })),
               median(over_seeds(races, [](const Race& race) { return race[0].fresh_at_end; })));
    save(options, fmt::format("searches-{}.txt", scenario), curves_of(races, options.replays));

    // Against what QES spent until it first had its final result, or all it spent if it never met the limits.
    const auto share = [&](double (Course::*spent)(double) const) {
        return over_seeds(races, [&](const Race& race) {
            const double target = std::min(race[1].work.back(), std::numeric_limits<double>::max());
            const double all =
                spent == &Course::replays_to ? static_cast<double>(race[1].work.size()) : race[1].cpu_s.back();
            return (race[0].*spent)(target) / std::min((race[1].*spent)(target), all);
        });
    };
    const auto replays = share(&Course::replays_to);
    const auto cpu = share(&Course::cpu_s_to);
    fmt::print(
        "{}: guided reaches the final result of qes in {:.2f}% of its replays (at worst {:.2f}%) and {:.2f}% of its "
        "CPU time ({:.2f}%)\n",
        scenario, 100 * median(replays), 100 * std::ranges::max(replays), 100 * median(cpu),
        100 * std::ranges::max(cpu));
    // The next scenario takes an hour.
    std::ignore = std::fflush(stdout);
    const double near =
        median(over_seeds(races, [](const Race& race) { return race[0].replays_to(1.05 * best_of(race)); }));
    return near <= promised_replays && median(replays) <= 0.1 && median(cpu) <= 0.1;
}

}  // namespace

bool compare_searches(const Options& options, std::string_view scenarios) {
    fmt::print(
        "| Scenario | Method | Replays to within 5% | Seeds there by 300 | Work after 300 (worst) | Work at the end | "
        "CPU time |\n|---|---|---|---|---|---|---|\n");
    bool holds = true;
    for (const char scenario : scenarios) holds = run_scenario(options, scenario) && holds;
    return holds;
}

}  // namespace decant::bench
