#include "daemon/runtime/system_streams.h"

namespace decant {
namespace {

RunningStream& add_system_stream(Dataflow& dataflow, const StreamSpec& spec) {
    dataflow.add_stream(std::make_shared<StreamSpec>(spec));
    return *dataflow.streams().at(spec.name);
}

// The last column becomes a time. CREATE STREAM has no words for a second one.
StreamSpec spec_with_seen(std::string_view statement) {
    StreamSpec spec = *bind_built_in_stream(statement);
    spec.schema.fields.back().type = Type::time;
    return spec;
}

// The last column becomes a plain number, with no quality.
StreamSpec spec_with_period(std::string_view statement) {
    StreamSpec spec = *bind_built_in_stream(statement);
    spec.schema.fields.back().measured = false;
    return spec;
}

// In seconds. Null for any parameter but the rate of a SAMPLE AT SOURCE.
double period_asked_by(const Change& change, const Plan& plan) {
    for (const Stage& stage : plan.stages)
        if (stage.effect.kind == Effect::Kind::sleep && stage.effect.rate.parameter == change.parameter)
            return to_seconds(std::llround(static_cast<double>(stage.effect.period) / change.to / microsecond) *
                              microsecond);
    return null_real;
}

constexpr std::string_view health_statement =
    "CREATE STREAM sys.health (stream KEY, sensor KEY, column KEY, event TEXT, detail TEXT, query TEXT, "
    "ongoing BOOL, seen INT) LATENESS 0;";
constexpr std::string_view tuning_statement =
    "CREATE STREAM sys.tuning (query KEY, parameter KEY, old TEXT, new TEXT, value REAL, cause TEXT, detail TEXT, "
    "sensor TEXT, period REAL) LATENESS 0;";
constexpr std::string_view rejects_statement =
    "CREATE STREAM sys.rejects (stream KEY, reason KEY, query TEXT, detail TEXT, raw TEXT, sensor TEXT, "
    "seen INT) LATENESS 0;";

}  // namespace

SystemStreams::SystemStreams(Dataflow& dataflow)
    : dataflow_(dataflow),
      health_(add_system_stream(dataflow, spec_with_seen(health_statement))),
      tuning_(add_system_stream(dataflow, spec_with_period(tuning_statement))),
      rejects_(add_system_stream(dataflow, spec_with_seen(rejects_statement))) {
    dataflow.observers.push_back(this);
}

void SystemStreams::on_publish() {
    EventQueue& events = dataflow_.events();
    if (!events.notices.empty()) publish_health();
    for (const auto& [query, changed] : std::exchange(events.swaps, {}))
        dataflow_.observers.notify(&DataflowObserver::on_swap, query, changed);
    if (!events.changes.empty()) publish_tuning();
    events.wants_rejects = rejects_.is_read();
    if (!events.rejects.empty()) publish_rejects();
}

// With no wall clock, the readings say what time it is.
Time SystemStreams::now() const {
    const Time wall = dataflow_.arrival();
    if (wall != min_time) return wall;
    return dataflow_.newest_reading() != min_time ? dataflow_.newest_reading() : 0;
}

void SystemStreams::publish_tuning() {
    Batch batch(tuning_.spec()->schema, std::make_shared<KeyTable>());
    const Time wall = dataflow_.arrival();
    for (const auto& [query, change] : std::exchange(dataflow_.events().changes, {})) {
        const Tunable& tunable = query->plan->tunables[change.parameter];
        const Time on_stream = change.time != min_time ? change.time + query->plan->input.timing.lateness : now();
        // A store that keeps one row for each time and keys must not take one sensor's for another's.
        const Time own = wall + (change.key ? static_cast<Duration>(batch.size()) : 0);
        newest_change_ = wall != min_time ? own : std::max(newest_change_, on_stream);
        std::string key;
        append_key_part(key, query->name);
        append_key_part(key, tunable.name);
        batch.start_row(newest_change_, batch.keys->intern(key), RowState::kept, {});
        batch.columns[0].texts.push_back(tunable.text(change.from));
        batch.columns[1].texts.push_back(tunable.text(change.to));
        batch.columns[2].reals.push_back(tunable.unit == Tunable::Unit::nanoseconds ? change.to / second : change.to);
        batch.columns[3].texts.push_back(change.reason.cause);
        batch.columns[4].texts.push_back(change.reason.detail);
        const std::string sensor = change.key ? sensor_name(*change.key) : "";
        batch.columns[5].texts.push_back(sensor.empty() ? std::string_view() : sensor);
        batch.columns[6].reals.push_back(period_asked_by(change, *query->plan));
    }
    tuning_.gate.push(batch, wall);
}

void SystemStreams::publish_health() {
    Batch batch(health_.spec()->schema, std::make_shared<KeyTable>());
    std::vector<SensorNotice> notices = std::exchange(dataflow_.events().notices, {});
    std::erase_if(notices, [](const SensorNotice& notice) { return is_built_in(notice.stream); });
    health.post(std::move(notices), dataflow_.arrival(), batch);
    if (batch.empty()) return;
    // With no reader it is only kept among the recent rows.
    if (health_.is_read())
        health_.gate.push(batch, dataflow_.arrival());
    else
        health_.readers.push(batch);
}

void SystemStreams::publish_rejects() {
    const Time time = now();
    Batch batch(rejects_.spec()->schema, std::make_shared<KeyTable>());
    // Names of streams that do not exist come from outside, and must not fill the table of keys.
    const bool crowded = rejects_.gate.sensors() >= limits::sensors / 2;
    for (const RejectEvent& entry : std::exchange(dataflow_.events().rejects, {})) {
        constexpr size_t longest_name = 100;
        std::string key;
        if (!crowded || dataflow_.streams().contains(entry.stream))
            append_as_utf8(key, entry.stream.substr(0, longest_name));
        std::ranges::replace(key, '\0', ' ');
        append_key_part(key += '\0', reason_name(entry.reason));
        batch.start_row(time, batch.keys->intern(key), RowState::kept, {});
        batch.columns[0].texts.push_back(entry.query.empty() ? std::string_view() : entry.query);
        batch.columns[1].texts.push_back(entry.detail);
        batch.columns[2].texts.push_back(entry.raw);
        const std::string sensor = sensor_name(entry.key);
        batch.columns[3].texts.push_back(sensor.empty() ? std::string_view() : sensor);
        batch.columns[4].ints.push_back(entry.time == min_time ? null_int : entry.time);
    }
    rejects_.gate.push(batch, dataflow_.arrival());
}

}  // namespace decant
