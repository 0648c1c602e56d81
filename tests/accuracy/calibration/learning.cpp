#include "tests/accuracy/calibration/learning.h"

#include <algorithm>
#include <fmt/format.h>
#include <future>

#include "tests/accuracy/calibration/trial.h"

namespace decant::calibration {
namespace {

struct Target {
    std::string name;
    Noise noise;
    std::vector<Signal> signals;
    double coverage;
    double width;
};

struct Tally {
    size_t cells = 0;
    double coverage = 1;
    double width = 0;
    double audit_distance = 0;
    double understated = 0;  // The highest coverage that the audit showed for noise that was declared too low.
    std::string failures;
};

constexpr double farthest_audit = 0.02;
constexpr double highest_understated = 0.9;

void run_cell(const Target& target, const Trial& trial, Conditions conditions, const World& world, Tally& tally) {
    const Run run = run_query(trial, conditions, world, true);
    const Score own = score(trial, run.results, run_query(trial, conditions, world, false).results);
    double distance = run.audited.contains(AuditTest::mean) ? 0 : 1;
    for (const auto& [test, coverage] : run.audited) distance = std::max(distance, std::abs(coverage - own.coverage));
    ++tally.cells;
    tally.coverage = std::min(tally.coverage, own.coverage);
    tally.width = std::max(tally.width, own.width);
    tally.audit_distance = std::max(tally.audit_distance, distance);
    if (own.coverage < target.coverage || own.width > target.width || distance > farthest_audit)
        tally.failures += fmt::format("FAILED {:.2f}% ({:.2f}), audit {:.2f} points off; {}; {}\n", 100 * own.coverage,
                                      own.width, 100 * distance, conditions.text(), trial.query);
    if (conditions.loss > 0 || trial.window > 10) return;
    conditions.understated = true;
    double shown = 1;
    for (const auto& [test, coverage] : run_query(trial, conditions, world, true).audited)
        shown = std::min(shown, coverage);
    tally.understated = std::max(tally.understated, shown);
    if (shown >= highest_understated)
        tally.failures += fmt::format("FAILED the audit shows {:.2f}%; {}\n", 100 * shown, conditions.text());
}

Tally run_target(const Target& target, bool quick) {
    Tally tally;
    std::vector<Trial> trials;
    for (const size_t window : {10U, 60U, 600U})
        if (!quick || window < 600)
            trials.push_back({.name = "avg",
                              .query = fmt::format("SMOOTH avg(v) AS v OVER {}s", window),
                              .window = window,
                              .learning = 3'000});
    for (const Signal signal : target.signals) {
        for (const bool in_blocks : {false, true}) {
            if (quick && signal != target.signals.back()) continue;
            const Conditions conditions{signal, target.noise, in_blocks ? 0.2 : 0, in_blocks};
            const World world(conditions, trials.back().seconds(), tally.cells);
            for (const Trial& trial : trials) run_cell(target, trial, conditions, world, tally);
        }
    }
    return tally;
}

}  // namespace

bool calibrate_learning(bool quick) {
    const std::vector smooth{Signal::flat, Signal::trending, Signal::slow};
    const std::vector<Target> targets{{"White", Noise::normal, smooth, 0.985, 1.1},
                                      {"White, on steps", Noise::normal, {Signal::stepping}, 0.985, 1.3},
                                      {"AR(1) of 0.5", Noise::slightly_red, smooth, 0.985, 1.4},
                                      {"AR(1) of 0.9", Noise::red, smooth, 0.985, 1.4},
                                      {"Flicker", Noise::flicker, smooth, 0.98, 1.5}};
    std::vector<std::future<Tally>> runs;
    runs.reserve(targets.size());
    for (const Target& target : targets) runs.push_back(std::async(std::launch::async, run_target, target, quick));
    fmt::print(
        "| Noise | Cells | Lowest coverage | Greatest width | Audit, furthest from the truth | Audit, with `NOISE` too "
        "low |\n|---|---|---|---|---|---|\n");
    std::string failures;
    for (size_t i = 0; i < targets.size(); ++i) {
        const Tally tally = runs[i].get();
        fmt::print("| {} | {} | {:.1f}% | {:.2f} | {:.1f} points | {:.0f}% |\n", targets[i].name, tally.cells,
                   100 * tally.coverage, tally.width, 100 * tally.audit_distance, 100 * tally.understated);
        failures += tally.failures;
    }
    fmt::print("{}\n", failures);
    return failures.empty();
}

}  // namespace decant::calibration
