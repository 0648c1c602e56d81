// SHOW SENSORS.
#include "daemon/reports/report.h"

namespace decant {
namespace {

struct ListedSensor {
    const RunningStream* stream;
    SensorId id;
    std::string_view state;
};

std::string_view state_of_column(const HealthBoard& board, const RunningStream& stream, SensorId id, size_t number) {
    const Health& health = stream.health;
    const StreamSpec& spec = *stream.spec();
    if (health.signal(id, number).is_silent()) return "silent";
    if (health.signal(id, number).habits.is_stuck()) return "stuck";
    const std::string& column = spec.schema.fields[health.fields()[number]].name;
    return board.is_outvoted(spec.name, health.keys().key(id), column) ? "outvoted" : "ok";
}

std::string_view state_of(const HealthBoard& board, const RunningStream& stream, SensorId id) {
    if (stream.health.sensor(id).is_silent != 0) return "silent";
    for (size_t number = 0; number < stream.health.fields().size(); ++number)
        if (const std::string_view state = state_of_column(board, stream, id, number); state != "ok") return state;
    return "ok";
}

Json row_of(const HealthBoard& board, const ListedSensor& listed) {
    const Health& health = listed.stream->health;
    const StreamSpec& spec = *listed.stream->spec();
    const SensorId id = listed.id;
    Json columns = Json::object();
    for (size_t number = 0; number < health.fields().size(); ++number) {
        const size_t field = health.fields()[number];
        const ErrorSpec& errors = spec.errors[field];
        const Health::Signal& signal = health.signal(id, number);
        columns[spec.schema.fields[field].name] = {
            {"state", state_of_column(board, *listed.stream, id, number)},
            {"value", number_or_null(signal.last)},
            {"accuracy", number_or_null(errors.accuracy + (errors.relative_accuracy * std::abs(signal.last)))},
            {"confidence", number_or_null(Level().z() * (errors.learn_noise ? signal.noise() : errors.noise))},
            {"completeness", number_or_null(health.completeness(id, number))}};
    }
    return {{"stream", spec.name},
            {"sensor", sensor_name(health.keys().key(id))},
            {"state", listed.state},
            {"last", time_text(health.sensor(id).last)},
            {"readings", static_cast<uint64_t>(health.sensor(id).readings)},
            {"completeness", health.completeness(id, health.fields().size())},
            {"columns", columns}};
}

}  // namespace

Json show_sensors(const Dataflow& dataflow, const HealthBoard& board, const DaemonStatus& daemon,
                  const std::string& stream) {
    std::vector<ListedSensor> all;
    for (const auto& [name, running] : dataflow.streams()) {
        if (stream.empty() ? is_built_in(name) : !same_name(name, stream)) continue;
        std::vector<const RunningStream*> pieces{running.get()};
        for (const Dataflow* part : daemon.parts_with(name)) pieces.push_back(part->streams().at(name).get());
        for (const RunningStream* piece : pieces)
            for (const SensorId id : piece->health.known()) all.push_back({piece, id, state_of(board, *piece, id)});
    }
    if (all.size() > limits::shown_sensors)
        std::ranges::stable_partition(all, [](const ListedSensor& listed) { return listed.state != "ok"; });
    Json rows = Json::array();
    for (const ListedSensor& listed : std::span(all).first(std::min(all.size(), limits::shown_sensors)))
        rows.push_back(row_of(board, listed));
    return {{"rows", rows}, {"sensors", all.size()}};
}

}  // namespace decant
