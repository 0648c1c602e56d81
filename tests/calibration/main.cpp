// calibrate [--quick] [--all] [WORDS]: holds error bars against known truth, and prints the table of
// docs/calibration.md.
// --all prints every cell, and not only those that fail. WORDS picks the trials that have them in their name.
#include <algorithm>
#include <atomic>
#include <fmt/format.h>
#include <map>
#include <span>
#include <thread>

#include "tests/calibration/trials.h"

namespace decant::calibration {
namespace {

struct Cell {
    Trial trial;
    Conditions conditions;
    Score score{};

    [[nodiscard]] bool is_strict() const { return trial.linear && conditions.noise != Noise::skewed; }
    [[nodiscard]] bool is_only_reported() const {
        return conditions.noise == Noise::skewed && (trial.extreme || trial.window < 10);
    }
    [[nodiscard]] bool passes() const {
        const bool covers = is_only_reported() || score.coverage >= (is_strict() ? 0.985 : 0.975);
        return score.results > 0 && covers && score.width <= (is_strict() ? 1.3 : 3);
    }
};

struct Options {
    bool quick = false;
    bool all = false;
    std::string words;
};

std::vector<Conditions> all_conditions() {
    std::vector<Conditions> all;
    for (const Signal signal : {Signal::flat, Signal::trending, Signal::periodic, Signal::stepping})
        for (const Noise noise : {Noise::normal, Noise::skewed, Noise::correlated})
            for (const double loss : {0.0, 0.1, 0.3}) all.push_back({signal, noise, loss});
    return all;
}

// The quick run takes each trial with small windows, in a few of the conditions.
std::vector<Cell> cells_for(const Conditions& conditions, size_t index, const Options& options) {
    std::vector<Trial> trials = single_stages({2, 10, 100, 1000});
    for (size_t depth = 2; depth <= 5; ++depth)
        for (size_t draw = 0; draw < 2; ++draw)
            trials.push_back(
                random_pipeline(depth, draw == 0, conditions.loss > 0, (index * 100) + (depth * 10) + draw));
    std::vector<Cell> cells;
    for (size_t i = 0; i < trials.size(); ++i) {
        const bool is_quick = trials[i].seconds() <= 20'000 && (i + index) % 17 == 0;
        if ((is_quick || !options.quick) && trials[i].name.find(options.words) != std::string::npos)
            cells.push_back({trials[i], conditions});
    }
    return cells;
}

std::vector<Cell> run_all(const Options& options) {
    const std::vector<Conditions> conditions = all_conditions();
    std::vector<std::vector<Cell>> done(conditions.size());
    std::atomic<size_t> next = 0;
    const auto work = [&] {
        for (size_t index = next++; index < conditions.size(); index = next++) {
            done[index] = cells_for(conditions[index], index, options);
            size_t seconds = 0;
            for (const Cell& cell : done[index]) seconds = std::max(seconds, cell.trial.seconds());
            const World world(conditions[index], seconds, index);
            for (Cell& cell : done[index]) cell.score = run_trial(cell.trial, cell.conditions, world);
        }
    };
    std::vector<std::jthread> workers;
    while (workers.size() < std::clamp(std::thread::hardware_concurrency(), 1U, 8U)) workers.emplace_back(work);
    workers.clear();
    std::vector<Cell> cells;
    for (const std::vector<Cell>& some : done) cells.insert(cells.end(), some.begin(), some.end());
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
        options.all = options.all || argument == "--all";
        if (!argument.starts_with("--")) options.words = argument;
    }
    const std::vector<Cell> cells = run_all(options);
    print_table(cells);
    for (const Cell& cell : cells)
        if (options.all || !cell.passes())
            fmt::print("{} {:.2f}% ({:.2f}) of {}; {}; {}\n", cell.passes() ? "ok" : "FAILED",
                       100 * cell.score.coverage, cell.score.width, cell.score.results, cell.conditions.text(),
                       cell.trial.query);
    const auto failed = static_cast<size_t>(std::ranges::count(cells, false, &Cell::passes));
    fmt::print("{} passed, {} failed\n", cells.size() - failed, failed);
    return failed == 0 && !cells.empty() ? 0 : 1;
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
