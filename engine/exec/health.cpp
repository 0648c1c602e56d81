#include "engine/exec/health.h"

#include <fmt/format.h>

namespace decant {
namespace {

constexpr double fading = 1 - (1.0 / 200);
constexpr uint32_t changes_to_judge = 10;
constexpr uint32_t shortest_stuck_run = 20;
constexpr uint64_t times_the_longest_run = 4;
constexpr uint32_t changes_in_noise = 64;

}  // namespace

double Health::Signal::noise() const {
    // The mean size of a second difference of normal noise, in standard deviations: the root of 12 / pi.
    constexpr double bend_of_noise = 1.954;
    return changes >= changes_to_judge ? bend / bend_of_noise : null_real;
}

Health::Health(const StreamSpec& spec, Receiver& next, RowRejects& notices)
    : spec_(spec),
      next_(next),
      notices_(notices),
      patience_(spec.timing.silent_after > 0 ? spec.timing.silent_after : ten_times(spec.timing.every)) {
    for (size_t field = 0; field < spec.schema.fields.size(); ++field)
        if (spec.schema.fields[field].measured) fields_.push_back(field);
}

void Health::follow(const std::shared_ptr<KeyTable>& keys) {
    keys_ = keys;
    sensors_ = {keys, spec_.timing.forget_after_for(0)};
}

void Health::push(const Batch& batch) {
    signals_.resize(keys_->id_bound() * fields_.size());
    for (size_t row = 0; row < batch.size(); ++row) {
        const SensorId id = batch.sensors[row];
        hear(id, batch.times[row]);
        for (size_t number = 0; number < fields_.size(); ++number)
            watch(id, number, batch.times[row], batch.columns[fields_[number]].reals[row]);
    }
    next_.push(batch);
}

void Health::hear(SensorId id, Time time) {
    constexpr double gaps_to_judge = 10;
    Sensor& sensor = sensors_.hear(id);
    const Time heard = spec_.timing.clock_per_sensor ? std::max(time, watermark_) : time;
    if (heard - spec_.timing.lateness > sensor.silent_from) [[unlikely]]
        fall_silent(id);
    if (sensor.is_silent != 0 && heard > sensor.heard) [[unlikely]] {
        sensor.is_silent = 0;
        tell(HealthEvent::recovered, time, id, "", "it reports again");
    }
    const auto gap = static_cast<double>(sensor.last == dawn ? 0 : std::max<Duration>(time - sensor.last, 0));
    const bool is_planned = spec_.timing.every > 0 && sensor.last != dawn;
    sensor.expected = (sensor.expected * fading) + (is_planned ? gap / static_cast<double>(spec_.timing.every) : 1);
    sensor.came = (sensor.came * fading) + 1;
    ++sensor.readings;
    sensor.last = std::max(sensor.last, time);
    // A clock that was wrong must not hide a later silence.
    const bool was_wrong = sensor.heard != dawn && heard < sensor.heard - spec_.timing.max_ahead;
    sensor.heard = was_wrong ? heard : std::max(sensor.heard, heard);
    if (sensor.is_silent != 0) return;
    Duration patience = patience_;
    if (patience == 0) {
        const double most = sensor.readings > gaps_to_judge ? 2 * sensor.longest_gap_ns : unknown;
        sensor.longest_gap_ns = std::max(sensor.longest_gap_ns * fading, std::min(gap, std::max(most, 1.0 * second)));
        if (sensor.readings < gaps_to_judge) return;
        patience = std::max(minute, ten_times(static_cast<Duration>(std::min<double>(
                                        sensor.longest_gap_ns, static_cast<double>(longest_duration)))));
    }
    sensor.silent_from = sensor.heard + patience;
    soonest_ = std::min(soonest_, sensor.silent_from);
}

// A sensor is stuck when it repeats itself for far longer than it ever has.
void Health::watch(SensorId id, size_t number, Time time, double value) {
    Signal& signal = signals_[(id * fields_.size()) + number];
    signal.values *= fading;
    if (is_null(value) || signal.null_run > 0) [[unlikely]]
        count_nulls(id, number, time, value);
    if (is_null(value)) return;
    ++signal.values;
    const double change = is_null(signal.last) ? 0 : value - signal.last;
    const double bend = std::abs(change - std::exchange(signal.change, change));
    const double most_bend = signal.changes < changes_to_judge ? std::numeric_limits<double>::max() : 4 * signal.bend;
    if (signal.changes > 0 && signal.is_stuck == 0)
        signal.bend += (std::min(most_bend, bend) - signal.bend) / signal.changes;
    const auto column = [&] { return spec_.schema.fields[fields_[number]].name; };
    if (value == std::exchange(signal.last, value)) {
        signal.run = std::min(signal.run + 1, UINT32_MAX - 1);
        if (signal.is_stuck != 0 || signal.changes < changes_to_judge ||
            signal.run < std::max<uint64_t>(shortest_stuck_run, times_the_longest_run * signal.longest_run))
            return;
        signal.is_stuck = 1;
        return tell(HealthEvent::stuck, time, id, column(),
                    fmt::format("{} since {}", number_text(value), time_text(signal.changed)));
    }
    // A run that was called stuck may be this sensor's way, as darkness is at night. So it counts, but only in part.
    if (signal.is_stuck != 0) [[unlikely]] {
        signal.run = std::min(signal.run / 2, std::max(shortest_stuck_run / 2, 2 * signal.longest_run));
        signal.is_stuck = 0;
        tell(HealthEvent::recovered, time, id, column(), "it changes again");
    }
    signal.longest_run = std::max(signal.longest_run, std::exchange(signal.run, 0));
    signal.changes = std::min(signal.changes + 1, changes_in_noise);
    signal.changed = time;
}

// A column that is often null has to be so for longer each time.
void Health::count_nulls(SensorId id, size_t number, Time time, double value) {
    constexpr uint32_t most_nulls = 1'000;
    Signal& signal = signals_[(id * fields_.size()) + number];
    const std::string& column = spec_.schema.fields[fields_[number]].name;
    if (is_absent(value) || is_null(signal.last) || (is_null(value) && signal.is_silent())) return;
    if (is_null(value)) {
        if (++signal.null_run == signal.nulls_to_tell)
            tell(HealthEvent::silent, time, id, column, "it sends only nulls");
        return;
    }
    if (signal.is_silent() && signal.is_stuck == 0)
        tell(HealthEvent::recovered, time, id, column, "it has values again");
    signal.nulls_to_tell = std::min(most_nulls, std::max(signal.nulls_to_tell, 2 * std::exchange(signal.null_run, 0)));
}

void Health::advance(const Progress& progress) {
    watermark_ = progress.watermark;
    if (watermark_ > soonest_) {
        soonest_ = doomsday;
        for (SensorId id = 0; id < sensors_.id_bound(); ++id) {
            if (watermark_ > sensors_[id].silent_from) fall_silent(id);
            soonest_ = std::min(soonest_, sensors_[id].silent_from);
        }
    }
    sensors_.sweep(progress, [&](SensorId id, Sensor& sensor) {
        tell(HealthEvent::forgotten, watermark_, id, "", "nothing since " + time_text(sensor.last));
        std::ranges::fill(std::span(signals_).subspan(id * fields_.size(), fields_.size()), Signal());
        return true;
    });
    next_.advance(progress);
}

void Health::fall_silent(SensorId id) {
    Sensor& sensor = sensors_[id];
    sensor.is_silent = 1;
    tell(HealthEvent::silent, std::exchange(sensor.silent_from, doomsday), id, "",
         "nothing since " + time_text(sensor.last));
}

double Health::completeness(SensorId id, size_t number) const {
    const Sensor& its = sensors_[id];
    const bool is_overdue = spec_.timing.every > 0 && watermark_ > its.heard;
    const double overdue =
        is_overdue ? std::floor(to_seconds(watermark_ - its.heard) / to_seconds(spec_.timing.every)) : 0;
    return (number < fields_.size() ? signal(id, number).values : its.came) /
           std::max(its.expected + overdue, its.came);
}

void Health::tell(HealthEvent event, Time time, SensorId id, std::string column, std::string detail) {
    notices_.notice({event, time, std::string(keys_->key(id)), std::move(column), std::move(detail)});
}

}  // namespace decant
