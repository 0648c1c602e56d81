// The engine fed from memory, as a daemon runs it: the gain from a second worker, the cost of many sensors, and that of
// each method. Prints a JSON object for each figure.
#include <chrono>
#include <ctime>
#include <fmt/format.h>
#include <fstream>
#include <malloc.h>
#include <random>

#include "daemon/runtime/allocator.h"
#include "daemon/runtime/runtime.h"

namespace decant {
namespace {

constexpr std::string_view standard =
    "POINT temp BETWEEN -40 AND 85 SMOOTH avg(temp) AS temp OVER 10s MERGE avg(temp) AS temp BY room";
constexpr std::string_view repair = "SMOOTH temp USING auto";
constexpr int rounds = 5;

// As workload.py has it, but with a slow wave, since a repair is cheap where nothing happens.
std::vector<Batch> make_readings(const Schema& schema, size_t sensors, size_t seconds) {
    std::mt19937_64 random(sensors);
    std::uniform_real_distribution<double> uniform(0, 1);
    const auto keys = std::make_shared<KeyTable>();
    std::vector<Batch> batches;
    for (size_t number = 0; number < sensors * seconds; ++number) {
        if (number % limits::batch_rows == 0) batches.emplace_back(schema, keys);
        const size_t sensor = number % sensors;
        std::string key;
        append_key_part(key, fmt::format("r{:05}", sensor / 10));
        append_key_part(key, fmt::format("s{:06}", sensor));
        const Time time = (1'700'000'000 * second) + static_cast<Duration>(number * second / sensors);
        const double temp = 20 + std::sin(to_seconds(time) / 100) + (2 * uniform(random)) - 1;
        batches.back().start_row(time, keys->intern(key), RowState::kept, {});
        batches.back().columns[0].reals.push_back(uniform(random) < 0.01 ? 655.35 : std::round(100 * temp) / 100);
    }
    return batches;
}

double resident_bytes() {
    malloc_trim(0);
    double pages = 0;
    std::ifstream("/proc/self/statm") >> pages >> pages;
    return pages * static_cast<double>(sysconf(_SC_PAGESIZE));
}

struct Cost {
    double wall_ns = 0;  // For each reading.
    double cpu_ns = 0;
    double bytes = 0;  // For each sensor.
    uint64_t rows = 0;
};

class Workload {
public:
    Workload(size_t sensors, size_t seconds) : sensors_(sensors), count_(static_cast<double>(sensors * seconds)) {
        Runtime runtime({});
        start(runtime, "");
        batches_ = make_readings(runtime.dataflow.builder("env")->spec()->schema, sensors, seconds);
    }

    [[nodiscard]] Cost run(std::string_view stages, size_t workers = 1) const {
        const double bytes_before = resident_bytes();
        Runtime runtime({.read_file = {}, .is_daemon = true, .workers = workers});
        start(runtime, stages);
        // A daemon has the keys once more, where it decodes.
        KeyMapper builder(runtime.dataflow.builder("env")->batch().keys);
        builder.follow(batches_.front().keys);
        for (SensorId id = 0; id < sensors_; ++id) builder.map(id);
        const auto began = std::chrono::steady_clock::now();
        const std::clock_t cpu_began = std::clock();
        for (const Batch& batch : batches_) runtime.dataflow.push("env", batch);
        const double cpu_ns = 1e9 * static_cast<double>(std::clock() - cpu_began) / CLOCKS_PER_SEC;
        const std::chrono::duration<double, std::nano> wall = std::chrono::steady_clock::now() - began;
        const RunningQuery& query = *runtime.dataflow.queries().at("q");
        const auto is_limit = [](const auto& tally) { return tally.first == reason_name(Reason::limit); };
        check(std::ranges::none_of(query.reject_counts.occurred(), is_limit) && query.publisher.rows() > 0,
              "the query takes every reading");
        return {wall.count() / count_, cpu_ns / count_,
                (resident_bytes() - bytes_before) / static_cast<double>(sensors_), query.publisher.rows()};
    }

private:
    static void start(Runtime& runtime, std::string_view stages) {
        const auto started = runtime.executor.execute(fmt::format(
            "CREATE STREAM env (ts TIME, room KEY, sensor KEY, temp REAL ACCURACY 0.5) EVERY 1s LATENESS 2s REPLAY;"
            "{} CREATE QUERY q AS FROM env {};",
            stages.find("model") == std::string_view::npos
                ? ""
                : "CREATE MODEL m ON env PREDICT temp FROM sin((ts - '1970-01-01') / 100) AS wave USING linear TRAIN "
                  "OVER 10000 ROWS;",
            stages));
        if (!started) fmt::print(stderr, "{}\n", started.error().text());
        check(static_cast<bool>(started), "the script is valid");
    }

    size_t sensors_;
    double count_;
    std::vector<Batch> batches_;
};

double median(std::vector<Cost> costs, double Cost::* figure) {
    std::ranges::sort(costs, {}, figure);
    return costs[costs.size() / 2].*figure;
}

void print_figure(const std::string& name, double figure, std::string_view unit, std::string_view target = {}) {
    fmt::print(R"({{"name":"{}","figure":{},"unit":"{}"{}}})"
               "\n",
               name, figure, unit, target);
    std::fflush(stdout);
}

// The runs are short and a shared machine's speed drifts, so each is held against its neighbour in time.
void compare_workers() {
    const Workload workload(1'000, 1'000);
    std::vector<Cost> one;
    std::vector<double> gains;
    for (int round = 0; round < 3 * rounds; ++round) {
        one.push_back(workload.run(repair, 1));
        const Cost two = workload.run(repair, 2);
        check(one.back().rows == two.rows, "workers give the same rows");
        gains.push_back(one.back().wall_ns / two.wall_ns);
    }
    std::ranges::sort(gains);
    print_figure("A repair with one worker", 1e3 / median(one, &Cost::wall_ns), "M/s");
    print_figure("With two, against that", gains[gains.size() / 2], "×", R"(,"at_least":1.6)");
}

void compare_sensors() {
    const Workload few(1'000, 10'000);
    const Workload many(100'000, 100);
    std::vector<Cost> of_few;
    std::vector<Cost> of_many;
    for (int round = 0; round < rounds; ++round) {
        of_few.push_back(few.run(standard));
        of_many.push_back(many.run(standard));
    }
    print_figure("The standard query on 1,000 sensors", median(of_few, &Cost::cpu_ns), "ns");
    print_figure("On 100,000, against that", median(of_many, &Cost::cpu_ns) / median(of_few, &Cost::cpu_ns), "×",
                 R"(,"at_most":2)");
    print_figure("Memory for each of those", median(of_many, &Cost::bytes), "bytes", R"(,"at_most":1300)");
}

void time_large_fleets() {
    limits::sensors = 1'000'000;
    limits::query_bytes = size_t{1} << 30U;
    const auto print = [](const std::string& name, const Cost& cost) {
        print_figure(name, cost.cpu_ns, "ns");
        print_figure("Memory for each of those", cost.bytes, "bytes");
    };
    print("The standard query on a million sensors", Workload(1'000'000, 35).run(standard));
    print("A repair on 100,000 sensors", Workload(100'000, 200).run(repair));
}

void time_methods() {
    const Workload workload(1'000, 300);
    for (const std::string_view stages :
         {"POINT temp < 85", "SMOOTH median(temp) AS temp OVER 10s", "SMOOTH temp USING auto",
          "SMOOTH temp USING hampel", "SMOOTH temp USING trend", "SMOOTH temp USING speed(max => 3)",
          "SMOOTH temp USING kalman", "SMOOTH temp USING ewma", "SMOOTH temp USING lowpass",
          "SMOOTH temp USING highpass", "SMOOTH temp USING model(m)", "SMOOTH USING presence(epoch => 1s)",
          "MERGE temp BY room USING auto", "MERGE temp BY room USING buddy",
          "MERGE avg(temp) AS temp BY room REJECT OUTLIERS", "FLAG temp USING spike(fail => 9)"}) {
        const std::vector<Cost> costs{workload.run(stages), workload.run(stages), workload.run(stages)};
        print_figure(fmt::format("`{}`", stages), median(costs, &Cost::cpu_ns), "ns");
    }
}

}  // namespace
}  // namespace decant

// With arguments, only the parts that they name. `fleets` takes 2 GB, and runs only if it is named.
int main(int count, char** arguments) {
    decant::map_large_tables_apart();
    const std::vector<std::string_view> named(arguments + 1, arguments + count);
    for (const auto& [name, part] : {std::pair{"sensors", &decant::compare_sensors},
                                     {"workers", &decant::compare_workers},
                                     {"methods", &decant::time_methods}})
        if (named.empty() || std::ranges::count(named, name) > 0) part();
    if (std::ranges::count(named, "fleets") > 0) decant::time_large_fleets();
}
