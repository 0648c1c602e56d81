// calibrate [--quick | --short] [--all] [--blocks] [WORDS]: holds error bars against known truth, and prints the table
// of docs/internals/calibration.md.
// --short leaves out windows of 1,000. --all prints every cell, and not only those that fail. --blocks leaves out the
// other kinds of loss. WORDS picks the trials that have them in their name, and `learned` only those of noise whose
// colour is not declared.
#include <algorithm>
#include <fmt/format.h>
#include <future>
#include <map>
#include <span>

#include "tests/accuracy/calibration/learning.h"
#include "tests/accuracy/calibration/trials.h"

namespace decant::calibration {
namespace {

struct Cell {
    Trial trial;
    Conditions conditions;
    Score score{};

    [[nodiscard]] bool is_strict() const {
        return trial.linear && !trial.composed && conditions.noise == Noise::normal;
    }
    [[nodiscard]] bool is_only_reported() const {
        return conditions.noise == Noise::skewed && (trial.extreme || trial.window < 10) && !trial.holds_if_skewed;
    }
    [[nodiscard]] bool passes() const {
        const bool holds = score.coverage >= (is_strict() ? 0.985 : 0.975) && score.width <= (is_strict() ? 1.3 : 3);
        return score.results > 0 && (holds || is_only_reported());
    }
};

struct Options {
    bool quick = false;
    bool all = false;
    bool blocks = false;
    std::string words;
    std::vector<size_t> windows{2, 10, 100, 1000};
};

// The quick run leaves out long windows, and takes each trial in a few of the conditions.
bool is_wanted(const Trial& trial, size_t number, const Options& options) {
    const bool is_quick = trial.seconds() <= 20'000 && number % 13 == 0;
    return (is_quick || !options.quick) && trial.name.find(options.words) != std::string::npos;
}

// SPECTRUM starts afresh after a long gap, so among blocks it hardly ever gets 1,000 rows, and gives nothing to judge.
bool has_cell(const Trial& trial, const Conditions& conditions) {
    if (conditions.in_blocks) return trial.window < 1000 || !trial.name.starts_with("SPECTRUM");
    return trial.window < 100 || conditions.loss != 0.1;
}

std::vector<Trial> pipelines_for(const Conditions& conditions, size_t seed) {
    std::vector<Trial> trials;
    for (size_t depth = 2; depth <= 5; ++depth)
        for (const bool linear : {true, false})
            trials.push_back(
                random_pipeline(depth, linear, conditions.loss > 0, seed + (2 * depth) + (linear ? 0 : 1)));
    return trials;
}

std::vector<Cell> run_signal(Signal signal, const Options& options) {
    std::vector<Conditions> conditions;
    std::vector<World> worlds;
    for (const auto& [loss, in_blocks] : {std::pair{0.0, false}, {0.1, false}, {0.3, false}, {0.2, true}}) {
        for (const Noise noise : {Noise::normal, Noise::skewed, Noise::correlated}) {
            conditions.push_back({signal, noise, loss, in_blocks});
            worlds.emplace_back(conditions.back(), options.quick ? 20'000 : 100'000,
                                (10 * static_cast<size_t>(signal)) + worlds.size());
        }
    }
    std::vector<Cell> cells;
    std::vector<Result> truths;
    size_t number = 3 * static_cast<size_t>(signal);
    const auto run = [&](const Trial& trial, size_t in) {
        if (!is_wanted(trial, number++, options) || (options.blocks && !conditions[in].in_blocks)) return;
        const bool is_known = !cells.empty() && cells.back().trial.query == trial.query && !trial.on_what_came;
        if (!is_known) truths = run_query(trial, conditions[in], worlds[in], false).results;
        cells.push_back(
            {trial, conditions[in], score(trial, run_query(trial, conditions[in], worlds[in], true).results, truths)});
    };
    for (const Trial& trial : single_stages(options.windows))
        for (size_t in = 0; in < conditions.size(); ++in)
            if (has_cell(trial, conditions[in])) run(trial, in);
    for (size_t in = 0; in < conditions.size(); ++in)
        for (const Trial& trial : pipelines_for(conditions[in], (1000 * static_cast<size_t>(signal)) + (100 * in)))
            run(trial, in);
    return cells;
}

std::vector<Cell> run_all(const Options& options) {
    std::vector<std::future<std::vector<Cell>>> runs;
    for (const Signal signal : {Signal::flat, Signal::trending, Signal::periodic, Signal::stepping})
        runs.push_back(std::async(std::launch::async, run_signal, signal, options));
    std::vector<Cell> cells;
    for (auto& run : runs) std::ranges::move(run.get(), std::back_inserter(cells));
    return cells;
}

std::string worst_of(const std::vector<const Cell*>& cells, const auto& counts) {
    double coverage = 2;
    double width = 0;
    for (const Cell* cell : cells) {
        if (!counts(*cell)) continue;
        coverage = std::min(coverage, cell->score.coverage);
        width = std::max(width, cell->score.width);
    }
    return coverage > 1 ? "" : fmt::format("{:.1f}% ({:.2f})", 100 * coverage, width);
}

void print_table(const std::vector<Cell>& cells) {
    std::vector<std::string> names;
    std::map<std::string, std::vector<const Cell*>> by_name;
    for (const Cell& cell : cells) {
        if (!by_name.contains(cell.trial.name)) names.push_back(cell.trial.name);
        by_name[cell.trial.name].push_back(&cell);
    }
    fmt::print(
        "| Stage | Linear | Cells | Failed | Normal | Correlated | Skewed | Skewed, only reported "
        "|\n|---|---|---|---|---|---|---|---|\n");
    for (const std::string& name : names) {
        const std::vector<const Cell*>& its = by_name[name];
        const auto with = [&](Noise noise, bool only_reported) {
            return worst_of(its, [&](const Cell& cell) {
                return cell.conditions.noise == noise && cell.is_only_reported() == only_reported;
            });
        };
        fmt::print("| {} | {} | {} | {} | {} | {} | {} | {} |\n", name, its.front()->trial.linear ? "yes" : "no",
                   its.size(), std::ranges::count(its, false, &Cell::passes), with(Noise::normal, false),
                   with(Noise::correlated, false), with(Noise::skewed, false), with(Noise::skewed, true));
    }
}

int calibrate(std::span<char*> arguments) {
    Options options;
    for (const std::string_view argument : arguments) {
        options.quick = options.quick || argument == "--quick";
        if (argument == "--short") options.windows = {2, 10, 100};
        options.blocks = options.blocks || argument == "--blocks";
        options.all = options.all || argument == "--all";
        if (!argument.starts_with("--")) options.words = argument;
    }
    if (options.words == "learned") return calibrate_learning(options.quick) ? 0 : 1;
    const bool learns = !options.words.empty() || calibrate_learning(options.quick);
    const std::vector<Cell> cells = run_all(options);
    print_table(cells);
    for (const Cell& cell : cells)
        if (options.all || !cell.passes())
            fmt::print("{} {:.2f}% ({:.2f}) of {}; {}; {}\n", cell.passes() ? "ok" : "FAILED",
                       100 * cell.score.coverage, cell.score.width, cell.score.results, cell.conditions.text(),
                       cell.trial.query);
    const auto failed = static_cast<size_t>(std::ranges::count(cells, false, &Cell::passes));
    fmt::print("{} passed, {} failed\n", cells.size() - failed, failed);
    return learns && failed == 0 && !cells.empty() ? 0 : 1;
}

}  // namespace
}  // namespace decant::calibration

int main(int argc, char** argv) {
    try {
        return decant::calibration::calibrate(std::span(argv, static_cast<size_t>(argc)).subspan(1));
    } catch (const std::exception& failure) {
        std::fputs(failure.what(), stderr);
        return 1;
    }
}
