#include "daemon/reports/sensor_report.h"

#include "daemon/reports/quality_report.h"

namespace decant {
namespace {

struct Listed {
    const RunningStream* stream;
    SensorId id;
    std::string_view state;
};

std::string_view state_of_column(const Runtime& runtime, const RunningStream& stream, SensorId id, size_t number) {
    const Health& health = stream.health;
    const StreamSpec& spec = *stream.spec();
    if (health.signal(id, number).is_silent()) return "silent";
    if (health.signal(id, number).is_stuck != 0) return "stuck";
    const std::string& column = spec.schema.fields[health.fields()[number]].name;
    return runtime.health().is_outvoted(spec.name, health.keys().key(id), column) ? "outvoted" : "ok";
}

std::string_view state_of(const Runtime& runtime, const RunningStream& stream, SensorId id) {
    if (stream.health.sensor(id).is_silent != 0) return "silent";
    for (size_t number = 0; number < stream.health.fields().size(); ++number)
        if (const std::string_view state = state_of_column(runtime, stream, id, number); state != "ok") return state;
    return "ok";
}

Json row_of(const Runtime& runtime, const Listed& listed) {
    const Health& health = listed.stream->health;
    const StreamSpec& spec = *listed.stream->spec();
    const SensorId id = listed.id;
    Json columns = Json::object();
    for (size_t number = 0; number < health.fields().size(); ++number) {
        const size_t field = health.fields()[number];
        const ErrorSpec& errors = spec.errors[field];
        const Health::Signal& signal = health.signal(id, number);
        columns[spec.schema.fields[field].name] = {
            {"state", state_of_column(runtime, *listed.stream, id, number)},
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

Json show_sensors(const Runtime& runtime, const std::string& stream) {
    std::vector<Listed> all;
    for (const auto& [name, running] : runtime.streams()) {
        if (stream.empty() ? is_built_in(name) : !same_name(name, stream)) continue;
        std::vector<const RunningStream*> pieces{running.get()};
        for (const Runtime* part : runtime.parts_with(name)) pieces.push_back(part->streams().at(name).get());
        for (const RunningStream* piece : pieces)
            for (const SensorId id : piece->health.known()) all.push_back({piece, id, state_of(runtime, *piece, id)});
    }
    if (all.size() > limits::shown_sensors)
        std::ranges::stable_partition(all, [](const Listed& listed) { return listed.state != "ok"; });
    Json rows = Json::array();
    for (const Listed& listed : std::span(all).first(std::min(all.size(), limits::shown_sensors)))
        rows.push_back(row_of(runtime, listed));
    return {{"rows", rows}, {"sensors", all.size()}};
}

}  // namespace decant
