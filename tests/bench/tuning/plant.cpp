#include "tests/bench/tuning/plant.h"

#include <cmath>
#include <fmt/format.h>
#include <numeric>

namespace decant::bench {
namespace {

constexpr Time origin = 1'700'000'000 * second;

class Builder {
public:
    explicit Builder(const Plant& plant) : plant_(plant), rng_(plant.seed), extras_(2 * plant.sensors) {
        // Edges are numbered as in a heap: the root is 1.
        std::vector<size_t> edges(extras_.size() - 2);
        std::iota(edges.begin(), edges.end(), 2);
        for (size_t i = edges.size(); i > 1; --i) std::swap(edges[i - 1], edges[rng_.below(i)]);
        const std::string average = " SMOOTH avg(v) AS v OVER AUTO(1 TO 50) ROWS";
        extras_[1] = average;
        for (size_t i = 0; i + 1 < plant.averages; ++i) extras_[edges[i % edges.size()]] += average;
        // A window of 16 gives 9 rows. So it slides by 9, or the stages below would have less to do.
        for (size_t i = 0; i < plant.spectra; ++i)
            extras_[plant.sensors + i] += " SPECTRUM v OVER 16 ROWS EVERY 9 ROWS SELECT amplitude AS v";
    }

    RoundInput record() {
        std::string script;
        for (size_t sensor = 0; sensor < plant_.sensors; ++sensor) {
            periods_.push_back(static_cast<Duration>(1e6 / (500 + (1'000 * rng_.uniform()))) * microsecond);
            sizes_.push_back(plant_.correlated ? 0.2 * std::pow(5, rng_.uniform()) : 1);
            script += fmt::format("CREATE STREAM s{} (ts TIME, v REAL) EVERY {} LATENESS 0 REPLAY;", sensor,
                                  duration_text(periods_.back()));
        }
        Runtime runtime({});
        const auto done = runtime.executor.execute(fmt::format("{} CREATE QUERY q AS {}{} {} TUNE PARTITION 1s;",
                                                               script, pipeline(1), extras_[1], plant_.goal));
        if (!done) throw std::invalid_argument(done.error().text());
        Tuner& tuner = runtime.dataflow.queries().at("q")->tuner;
        tuner.record_only();
        // Rows that the mirror holds still go through the query, so it is made cheap.
        std::map<size_t, double> cheapest;
        for (const Tunable& tunable : tuner.graph().plan().tunables) cheapest.emplace(cheapest.size(), tunable.lowest);
        tuner.pin(cheapest, "set");

        states_.resize(plant_.sensors);
        // The first second is for learning the noise.
        for (size_t turn = 0; turn <= plant_.seconds; ++turn) {
            const double swell = std::exp(plant_.unsteadiness * rng_.normal());
            for (size_t sensor = plant_.sensors; sensor-- > 0;)
                feed(runtime, sensor, origin + (static_cast<Time>(turn) * second), swell);
            std::ignore = tuner.survey();
        }
        std::optional<RoundInput> input = tuner.survey();
        if (!input) throw std::invalid_argument("the mirror is empty");
        input->pinned.assign(cheapest.size(), std::nullopt);
        return *input;
    }

private:
    [[nodiscard]] std::string pipeline(size_t node) const {
        if (node >= plant_.sensors)
            return fmt::format("FROM (FROM s{} QUALITY WINDOW AUTO(1 TO 200 START 20))", node - plant_.sensors);
        const auto edge = [&](size_t child) {
            return pipeline(child) + " SAMPLE AUTO(0.01 TO 2 START 1)" + extras_[child];
        };
        return fmt::format("{} JOIN ({} SELECT v AS w) WITHIN 1s SELECT (v + w) / 2 AS v", edge(2 * node),
                           edge((2 * node) + 1));
    }

    void feed(Runtime& runtime, size_t sensor, Time from, double swell) {
        constexpr double loss = 0.02;
        const double correlation = plant_.correlated ? 0.9 : 0;
        const std::string stream = fmt::format("s{}", sensor);
        const Duration period = periods_[sensor];
        Batch batch(runtime.dataflow.catalog().streams.at(stream)->schema, std::make_shared<KeyTable>());
        for (Time time = floor_to(from - 1, period) + period; time < from + second; time += period) {
            states_[sensor] =
                (correlation * states_[sensor]) + (std::sqrt(1 - (correlation * correlation)) * rng_.normal());
            if (rng_.uniform() < loss) continue;
            batch.start_row(time, batch.keys->intern(""), RowState::kept, {});
            batch.columns[0].reals.push_back(swell * sizes_[sensor] * states_[sensor]);
        }
        runtime.dataflow.push(stream, batch);
    }

    const Plant& plant_;
    Rng rng_;
    std::vector<std::string> extras_;  // By edge: what follows its SAMPLE.
    std::vector<Duration> periods_;
    std::vector<double> sizes_;
    std::vector<double> states_;
};

}  // namespace

Plant scenario_plant(char scenario, uint64_t seed) {
    return {
        .seconds = 9,
        .correlated = scenario == 'C',
        .goal = fmt::format("REQUIRE confidence(v) <= {}, completeness(v) >= 0.95, timeliness <= 60ms MINIMIZE work",
                            scenario == 'A' ? 0.25 : 0.12),
        .seed = seed};
}

Recorded::Recorded(const Plant& plant)
    : input(Builder(plant).record()),
      genome(*input.graph, input.history.whole().spacings_s(), input.pinned),
      start(genome.settle(input.graph->plan().starting_parameters().values)) {}

std::vector<Partition> Recorded::partitions(size_t seconds) const {
    const Duration length = static_cast<Duration>(seconds) * second;
    std::vector<Partition> found;
    for (Time from = origin + second; from + length < input.history.whole().end + (second / 2); from += length) {
        // The slices of one turn of feeding, whose ends are just before a whole second.
        constexpr Duration slack = 10 * millisecond;
        Partition& partition = found.emplace_back(Partition{from, from + length});
        for (const Slices& slices : input.history.taps) {
            const auto is_in = [&](const auto& slice) {
                return slice->end > from + slack && slice->start < from + length - slack;
            };
            std::ranges::copy_if(slices, std::back_inserter(partition.taps.emplace_back()), is_in);
        }
    }
    return found;
}

}  // namespace decant::bench
