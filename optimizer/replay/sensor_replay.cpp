// A replay that tells the sensors apart, for TUNE PER SENSOR.
#include <deque>

#include "optimizer/replay/replay.h"
#include "optimizer/replay/row_figures.h"

namespace decant {
namespace {

void count_rows(const Batch& batch, Time from, RowFigures& figures, std::vector<double>& by_sensor) {
    figures.keys.follow(batch.keys);
    for (size_t row = 0; row < batch.size(); ++row) {
        const SensorId sensor = figures.keys.map(batch.sensors[row]);
        by_sensor.resize(figures.keys.table()->id_bound());
        if (batch.kept(row) && batch.times[row] >= from) ++by_sensor[sensor];
    }
}

}  // namespace

SensorResults replay_each(const Graph& graph, const Goal& goal, std::span<const double> head_shares,
                          const Partition& partition, const Parameters& parameters, double lead_s) {
    const std::vector<Node>& nodes = graph.nodes();
    const Time from = partition.start + static_cast<Duration>(std::clamp(lead_s, 0.0, partition.seconds()) * second);
    RowFigures figures(graph, goal, from);
    auto tail = Pipeline::instantiate(graph.tail(), parameters, {}, figures, figures);
    std::vector<std::vector<double>> rows(nodes.size());  // By node and sensor.
    {
        std::deque<Watcher> counters;
        for (size_t index = nodes.size() - 1; index != no_node; index = nodes[index].input) {
            counters.emplace_back(graph.in_tail(**tail, index),
                                  [&, index](const Batch& batch) { count_rows(batch, from, figures, rows[index]); });
            if (nodes[index].in_head()) break;
        }
        figures.begin(**tail);
        play(graph, partition, **tail);
        figures.end();
    }

    const KeyTable& keys = *figures.keys.table();
    std::vector<SensorResult> results(keys.id_bound(),
                                      SensorResult{std::vector<SensorResult::Figures>(figures.terms.size())});
    for (size_t term = 0; term < figures.terms.size(); ++term)
        for (const RowFigures::Entry& entry : figures.entries[term])
            results[entry.sensor].figures[term].emplace_back(entry.time, entry.figure);
    const double seconds = std::max(partition.seconds() - lead_s, 1e-9);
    SensorResults by_key;
    for (SensorId sensor = 0; sensor < results.size(); ++sensor) {
        SensorResult& result = results[sensor];
        std::vector<double> rates =
            collect(rows, [&](auto& all) { return sensor < all.size() ? all[sensor] / seconds : 0; });
        for (size_t index = 0; index < nodes.size(); ++index)
            if (nodes[index].in_head() && !graph.is_tap(index))
                rates[index] = head_shares[index] * rates[nodes[index].tap];
        result.rows = rates.back() * seconds;
        for (size_t term = 0; term < figures.terms.size(); ++term)
            if (!figures.terms[term].is_of_rows())
                result.figures[term].emplace_back(
                    partition.end, figure_of_plan(figures.terms[term], graph, rates, parameters.of(keys.key(sensor)),
                                                  goal.row_bytes, term < goal.limits.size()));
        by_key.emplace(keys.key(sensor), std::move(result));
    }
    return by_key;
}

}  // namespace decant
