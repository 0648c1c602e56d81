// The measurements of docs/internals/optimizer.md.
// tuning FOLDER [searches|A|C|luck|scaling|fronts|modes] [SEEDS [REPLAYS [THREADS]]]
#include <atomic>
#include <fmt/format.h>
#include <fstream>
#include <future>

#include "tests/bench/tuning/experiments.h"

namespace decant::bench {

double thread_cpu_s() {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return static_cast<double>(time.tv_sec) + to_seconds(time.tv_nsec);
}

double median(std::vector<double> values) {
    std::ranges::sort(values);
    return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

void in_parallel(const Options& options, size_t count, const std::function<void(size_t)>& job) {
    std::atomic<size_t> next = 0;
    std::vector<std::future<void>> workers(options.threads);
    for (auto& worker : workers) {
        worker = std::async(std::launch::async, [&] {
            for (size_t number = next++; number < count; number = next++) job(number);
        });
    }
    for (auto& worker : workers) worker.get();
}

void save(const Options& options, const std::string& name, const std::string& text) {
    std::filesystem::create_directories(options.folder);
    if (!(std::ofstream(options.folder / name) << text)) throw std::invalid_argument("cannot write " + name);
}

Scorer scorer_for(const Recorded& recorded, TuningOptions::Method method) {
    Scorer scorer(recorded.input.goal, recorded.start.values);
    scorer.goal.options.method = method;
    return scorer;
}

namespace {

void measure(const std::vector<std::string>& arguments) {
    Options options{arguments.at(1)};
    const auto wants = [&](const char* part) { return arguments.size() < 3 || arguments[2] == part; };
    size_t place = 3;
    for (size_t* number : {&options.seeds, &options.replays, &options.threads})
        if (place < arguments.size()) *number = std::stoul(arguments[place++]);
    if (wants("luck")) measure_luck(options);
    if (wants("scaling")) time_replays(options);
    if (wants("fronts")) compare_fronts(options);
    if (wants("modes")) compare_modes(options);
    std::string scenarios;
    for (const char* scenario : {"A", "C"})
        if (wants("searches") || wants(scenario)) scenarios += scenario;
    if (!scenarios.empty()) compare_searches(options, scenarios);
}

}  // namespace
}  // namespace decant::bench

int main(int argc, char** argv) {
    try {
        decant::bench::measure({argv, argv + argc});
        return 0;
    } catch (const std::exception& failure) {
        std::fputs(failure.what(), stderr);
        return 1;
    }
}
