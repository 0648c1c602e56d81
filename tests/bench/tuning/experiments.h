// Each prints a table, and writes what is to be plotted into `folder`.
#pragma once

#include <filesystem>

#include "tests/bench/tuning/plant.h"

namespace decant::bench {

struct Options {
    std::filesystem::path folder;
    size_t seeds = 10;
    size_t replays = 1'000;  // Of the longest search.
    size_t threads = 2;
};

double thread_cpu_s();
double median(std::vector<double> values);
// Calls `job` with each number below `count`.
void in_parallel(const Options& options, size_t count, const std::function<void(size_t)>& job);
void save(const Options& options, const std::string& name, const std::string& text);
// Scores as the product does, and names the search to run.
Scorer scorer_for(const Recorded& recorded, TuningOptions::Method method);

// Each letter is a scenario.
void compare_searches(const Options& options, std::string_view scenarios);
void measure_luck(const Options& options);
void time_replays(const Options& options);
void compare_fronts(const Options& options);
void compare_modes(const Options& options);

}  // namespace decant::bench
