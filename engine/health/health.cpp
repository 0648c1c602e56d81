#include "engine/health/health.h"

#include <bit>
#include <fmt/format.h>

#include "engine/base/limits.h"

namespace decant {
namespace {

constexpr float fading = 1 - (1.0F / 200);
// A count that has faded below this is set to 0, since arithmetic on denormal floats is slow.
constexpr float faded_away = 1e-6F;
constexpr uint32_t changes_to_judge = 10;
constexpr uint64_t times_the_longest_run = 4;
constexpr uint32_t changes_in_noise = 64;
// Shorter waits come from a backlog, whose readings have their own times.
constexpr Duration shortest_outage = second / 2;

}  // namespace

uint32_t Health::Sensor::readings_since_back() const {
    return static_cast<uint32_t>(static_cast<uint64_t>(readings)) - excused_at;
}

double Health::Sensor::excused_now() const {
    return double{excused} * std::pow(fading, readings_since_back());
}

double Health::Signal::noise() const {
    // The mean size of a second difference of normal noise, in standard deviations: the root of 12 / pi.
    constexpr double bend_of_noise = 1.954;
    return habits.changes() + 1 >= changes_to_judge ? bend / bend_of_noise : null_real;
}

void Health::Signal::persist(Archive& archive) {
    double stored_change = change;
    double stored_bend = bend;
    archive(1, last, 2, stored_change, 3, stored_bend, 4, values, 5, nulls, 6, changed, 11, null_run, 12,
            nulls_to_tell);
    archive(habits);
    change = narrow(stored_change);
    bend = narrow(stored_bend);
}

Health::Health(const StreamSpec& spec, Receiver& next, RowRejects& notices)
    : spec_(spec),
      next_(next),
      notices_(notices),
      patience_(spec.timing.silent_after > 0 || spec.timing.period_varies ? spec.timing.silent_after
                                                                          : ten_times(spec.timing.every)),
      periods_in_ns_(1 / static_cast<double>(std::max<Duration>(1, spec.timing.every))),
      forget_after_(spec.timing.forget_after_for(spec.timing.silent_after / 5)) {  // A sensor is called silent first.
    for (size_t field = 0; field < spec.schema.fields.size(); ++field) {
        if (!spec.schema.fields[field].measured) continue;
        fields_.push_back(field);
        kinds_.push_back(spec.schema.fields[field].kind);
    }
}

void Health::follow(const WatermarkGate& gate) {
    gate_ = &gate;
    keys_ = gate.keys();
    sensors_ = {keys_, forget_after_};
}

void Health::tick(Time wall, bool was_listening) {
    if (spec_.timing.replay) return;
    const Time before = std::exchange(wall_, wall);
    if (was_listening || watermark_ == min_time) return;
    if (before != min_time && wall - before <= shortest_outage) return;
    const Time reached = std::max(outage_end_, watermark_ + spec_.timing.lateness);
    outage_end_ = before == min_time ? wall : reached + std::min(wall - before, latest_time - reached);
    resumed_at_ = wall;
}

// The stream's time at the end of the last outage. An outage counts only as far as readings have leapt through it, so
// a feed that is dead, or that took no notice of a step of the host's clock, is judged as usual.
Time Health::listening_since(Time newest_reading) const {
    if (outage_end_ == min_time) return min_time;
    return std::min(outage_end_, newest_reading - std::clamp(wall_ - resumed_at_, Duration{0}, longest_duration));
}

bool Health::is_feed_silent() const {
    for (SensorId id = 0; id < sensors_.id_bound(); ++id)
        if (sensors_.has(id) && sensors_[id].is_silent == 0) return false;
    return watermark_ != min_time;
}

void Health::push(const Batch& batch) {
    signals_.resize(keys_->id_bound() * fields_.size());
    if (pool_ != nullptr && batch.size() >= pool_->least_rows()) {
        pool_->run_beside([&] { observe(batch); }, [&] { next_.push(batch); });
    } else {
        observe(batch);
        next_.push(batch);
    }
    pass_notices();
}

void Health::pass_notices() {
    if (pending_notices_.empty()) return;
    for (const HealthNotice& notice : std::exchange(pending_notices_, {})) notices_.notice(notice);
}

[[gnu::flatten]] void Health::observe(const Batch& batch) {
    const std::span times(batch.times);
    const std::span sensors(batch.sensors);
    const auto periods_ns = batch.period_ns.view();
    const auto observe_rows = [&](const auto& watch_row) {
        for (size_t row = 0; row < times.size(); ++row) {
            hear(sensors[row], times[row], periods_ns[row]);
            // What a backlog shows is over by now.
            if (times[row] >= watermark_ || times[row] >= sensors_[sensors[row]].last) [[likely]]
                watch_row(sensors[row], times[row], row);
        }
    };
    // Most streams have one measurement, and then finding it costs as much as watching it.
    if (fields_.size() == 1) {
        const std::span values(batch.columns[fields_.front()].reals);
        return observe_rows([&](SensorId id, Time time, size_t row) { watch(id, 0, time, values[row]); });
    }
    observe_rows([&](SensorId id, Time time, size_t row) {
        for (size_t number = 0; number < fields_.size(); ++number)
            watch(id, number, time, batch.columns[fields_[number]].reals[row]);
    });
}

void Health::hear(SensorId id, Time time, double period_ns) {
    constexpr double gaps_to_judge = 10;
    Sensor& sensor = sensors_.hear(id);
    const Time heard = spec_.timing.clock_per_sensor ? std::max(time, watermark_) : time;
    if (heard - spec_.timing.lateness > sensor.silent_from) [[unlikely]]
        fall_silent(id, heard - spec_.timing.lateness, heard);
    if (sensor.heard < outage_end_ && sensor.is_silent == 0) [[unlikely]] {
        const Duration missed = listening_since(time) - sensor.last;
        if (missed > spec_.timing.every) excuse_absence(sensor, missed);
    }
    if (sensor.is_silent != 0 && heard > sensor.heard) [[unlikely]]
        come_back(id, time);
    const auto gap = static_cast<double>(sensor.last == min_time ? 0 : std::max<Duration>(time - sensor.last, 0));
    const bool is_planned = spec_.timing.every > 0 && sensor.last != min_time;
    double due = is_planned ? gap * periods_in_ns_ : 1;
    if (due > 1 && asked_period) [[unlikely]]
        due = std::max(1.0, gap / static_cast<double>(period_of(id)));
    if (spec_.timing.period_varies) [[unlikely]]
        due = follow_period(sensor, time, period_ns);
    sensor.expected = (sensor.expected * fading) + static_cast<float>(due);
    sensor.came = (sensor.came * fading) + 1;
    ++sensor.readings;
    sensor.last = std::max(sensor.last, time);
    // A clock that was wrong must not hide a later silence.
    const bool was_wrong =
        sensor.heard != min_time && heard >= watermark_ && heard < sensor.heard - spec_.timing.max_ahead;
    sensor.heard = was_wrong ? heard : std::max(sensor.heard, heard);
    if (sensor.is_silent != 0) return;
    if (patience_ == 0 && !spec_.timing.period_varies) {
        const double before = sensor.longest_gap_ns;
        const double most = sensor.readings > gaps_to_judge ? 2 * before : unknown;
        sensor.longest_gap_ns =
            static_cast<float>(std::max(before * fading, std::min(gap, std::max(most, 1.0 * second))));
        if (sensor.readings < gaps_to_judge) return;
    }
    sensor.silent_from = sensor.heard + usual_patience_with(sensor);
    soonest_ = std::min(soonest_, sensor.silent_from);
}

void Health::watch(SensorId id, size_t number, Time time, double value) {
    Signal& signal = signals_[(id * fields_.size()) + number];
    signal.values *= fading;
    if (signal.nulls > 0) signal.nulls = signal.nulls > faded_away ? signal.nulls * fading : 0;
    if (is_null(value) || signal.null_run > 0) [[unlikely]]
        count_nulls(id, number, time, value);
    if (is_null(value)) return;
    ++signal.values;
    const double last = std::exchange(signal.last, value);
    if (is_null(last)) [[unlikely]] {
        signal.changed = time;
        return;
    }
    Habits& habits = signal.habits;
    const uint32_t changes = habits.changes() + 1;
    const bool was_stuck = habits.is_stuck();
    const bool was_spiking = habits.is_spiking();
    const float change = narrow(value - last);
    if (kinds_[number] == SignalKind::level) habits.count_spikes(signal.change, change);
    const float bend = std::abs(change - std::exchange(signal.change, change));
    if (!was_stuck)
        signal.bend += ((changes < changes_to_judge ? bend : std::min(4 * signal.bend, bend)) - signal.bend) *
                       (changes >= changes_in_noise ? 1.0F / changes_in_noise : 1 / static_cast<float>(changes));
    habits.take(last, value, kinds_[number]);
    if (value != last)
        signal.changed = time;
    else if (changes < changes_to_judge && std::has_single_bit(habits.run()) && should_have_changed(id, number))
        habits.freeze_at(value);
    if (habits.is_stuck() != was_stuck || habits.is_spiking() != was_spiking) [[unlikely]]
        report_habits(id, number, time, was_stuck);
}

[[gnu::noinline]] void Health::report_habits(SensorId id, size_t number, Time time, bool was_stuck) {
    const Signal& its = signal(id, number);
    const std::string& column = spec_.schema.fields[fields_[number]].name;
    if (its.habits.is_stuck())
        announce(HealthEvent::stuck, time, id, column,
                 fmt::format("{} at {} since {}", its.habits.is_jammed() ? "jammed" : "frozen", number_text(its.last),
                             time_text(its.changed)));
    else if (its.habits.is_spiking())
        announce(HealthEvent::spiking, time, id, column, "it keeps leaping away and straight back");
    else
        announce(HealthEvent::recovered, time, id, column, was_stuck ? "it changes again" : "its spikes have ended");
}

// One that has hardly ever changed may be a setting, or a dry rain gauge. The same column of other sensors tells.
[[gnu::noinline]] bool Health::should_have_changed(SensorId id, size_t number) const {
    constexpr uint32_t run_beside_others = 64;
    constexpr uint32_t run_alone = 1'024;
    constexpr SensorId furthest = 1'000;
    const Signal& own = signal(id, number);
    const uint32_t run = own.habits.run();
    if (run < run_beside_others || own.last == 0 || kinds_[number] == SignalKind::pulses) return false;
    size_t others = 0;
    size_t lively = 0;
    const auto ask = [&](SensorId other) {
        if (!sensors_.has(other) || is_null(signal(other, number).last)) return;
        const Habits& its = signal(other, number).habits;
        ++others;
        if (its.changes() >= changes_to_judge && times_the_longest_run * std::max(its.run(), its.longest_run()) <= run)
            ++lively;
    };
    for (SensorId away = 1; away <= std::min(furthest, sensors_.id_bound()) && others < limits::neighbours; ++away) {
        if (away <= id) ask(id - away);
        ask(id + away);
    }
    if (others > 0) return 2 * lively >= others;
    const ErrorSpec& errors = spec_.errors[fields_[number]];
    return run >= run_alone && errors.accuracy + errors.relative_accuracy + errors.noise > 0;
}

// A column that is often null has to be so for longer each time.
[[gnu::noinline]] void Health::count_nulls(SensorId id, size_t number, Time time, double value) {
    constexpr int most_nulls = 1'000;
    Signal& signal = signals_[(id * fields_.size()) + number];
    const std::string& column = spec_.schema.fields[fields_[number]].name;
    if (is_null(value) && !is_absent(value)) ++signal.nulls;
    if (signal.values < faded_away) signal.values = 0;
    // A value that has come with most readings is expected with the next. Line protocol has no other way to be null.
    const bool is_missed = spec_.timing.every > 0 && (signal.null_run > 0 || signal.values > 2 * changes_to_judge);
    if ((is_absent(value) && !is_missed) || is_null(signal.last) || (is_null(value) && signal.is_silent())) return;
    if (is_null(value)) {
        if (++signal.null_run == signal.nulls_to_tell)
            announce(HealthEvent::silent, time, id, column,
                     is_absent(value) ? "it is left out" : "it sends only nulls");
        return;
    }
    if (signal.is_silent() && !signal.habits.is_stuck() && !signal.habits.is_spiking())
        announce(HealthEvent::recovered, time, id, column, "it has values again");
    signal.nulls_to_tell =
        static_cast<uint16_t>(std::clamp<int>(2 * std::exchange(signal.null_run, 0), signal.nulls_to_tell, most_nulls));
}

void Health::advance(const Progress& progress) {
    if (progress.watermark < std::exchange(watermark_, progress.watermark)) step_back_to(gate_->clock());
    if (watermark_ > soonest_) {
        soonest_ = max_time;
        for (SensorId id = 0; id < sensors_.id_bound(); ++id) {
            if (watermark_ > sensors_[id].silent_from) fall_silent(id, watermark_, gate_->clock());
            soonest_ = std::min(soonest_, sensors_[id].silent_from);
        }
    }
    sensors_.sweep(progress, [&](SensorId id, Sensor& sensor) {
        announce(HealthEvent::forgotten, watermark_, id, "", "nothing since " + time_text(sensor.last));
        std::ranges::fill(std::span(signals_).subspan(id * fields_.size(), fields_.size()), Signal());
        return true;
    });
    pass_notices();
    next_.advance(progress);
}

// The clock has gone back, and a sensor that was heard after `time` must still be found silent in good time.
void Health::step_back_to(Time time) {
    outage_end_ = std::min(outage_end_, time);
    for (SensorId id = 0; id < sensors_.id_bound(); ++id) {
        Sensor& sensor = sensors_[id];
        if (sensor.heard < time) continue;
        if (sensor.silent_from != max_time) sensor.silent_from -= sensor.heard - time;
        sensor.last = sensor.heard = time - 1;
        soonest_ = std::min(soonest_, sensor.silent_from);
    }
}

// Gives the readings that were due since the last one. Where the period changes, either may have held in between.
[[gnu::noinline]] double Health::follow_period(Sensor& sensor, Time time, double period_ns) {
    if (time <= sensor.last) return 0;
    const double before = std::exchange(sensor.longest_gap_ns, static_cast<float>(period_ns));
    if (sensor.last == min_time) return 1;
    const auto gap = static_cast<double>(time - sensor.last);
    return before == sensor.longest_gap_ns ? gap / period_ns : std::max(1.0, gap / std::max(before, period_ns));
}

Duration Health::period_of(SensorId id) const {
    if (spec_.timing.period_varies && sensors_[id].longest_gap_ns > 0)
        return static_cast<Duration>(sensors_[id].longest_gap_ns);
    return std::max(spec_.timing.every, asked_period ? asked_period(keys_->key(id)) : 0);
}

Duration Health::usual_patience_with(const Sensor& sensor) const {
    if (patience_ > 0) return patience_;
    const double gap = std::min<double>(sensor.longest_gap_ns, static_cast<double>(longest_duration));
    return std::max(minute, ten_times(static_cast<Duration>(gap)));
}

// A sensor that loses many readings is often away for ten periods, and no worse for it.
Duration Health::patience_with(const Sensor& sensor) const {
    constexpr double most_times = 12;
    constexpr uint32_t readings_to_settle = 20;
    if (!spec_.timing.excuses_loss || spec_.timing.every == 0) return usual_patience_with(sensor);
    const double lost_for_each = ((sensor.expected - sensor.excused_now()) / sensor.came) - 1;
    const bool is_just_back = sensor.excused_at != 0 && sensor.readings_since_back() < readings_to_settle;
    const auto times =
        static_cast<Duration>(std::min(std::max(1 + (10 * lost_for_each), 1.0) * (is_just_back ? 4 : 1), most_times));
    return patience_ * std::max<Duration>(1, std::min(times, forget_after_ / 2 / patience_));
}

// The readings that were due in that time say nothing of the sensor's link.
[[gnu::noinline]] void Health::excuse_absence(Sensor& sensor, Duration absence) const {
    if (spec_.timing.every == 0) return;
    const double due = to_seconds(absence) / (spec_.timing.period_varies && sensor.longest_gap_ns > 0
                                                  ? double{sensor.longest_gap_ns} / second
                                                  : to_seconds(spec_.timing.every));
    sensor.excused = static_cast<float>((sensor.excused_now() * fading) + due);
    sensor.excused_at = static_cast<uint32_t>(static_cast<uint64_t>(sensor.readings) + 1);
}

[[gnu::noinline]] void Health::come_back(SensorId id, Time time) {
    Sensor& sensor = sensors_[id];
    if (sensor.last != min_time)
        excuse_absence(sensor, std::max<Duration>(0, time - sensor.last - patience_with(sensor)));
    sensor.is_silent = 0;
    announce(HealthEvent::recovered, time, id, "", "it reports again");
}

[[gnu::noinline]] void Health::fall_silent(SensorId id, Time now, Time newest_reading) {
    Sensor& sensor = sensors_[id];
    const Time awaited_since = std::max(sensor.heard, listening_since(newest_reading));
    sensor.silent_from = std::max(sensor.silent_from, awaited_since + patience_with(sensor));
    if (const Duration asked = period_of(id); asked > spec_.timing.every) {
        const Duration asleep = spec_.timing.silent_after > 0 ? asked + patience_ : ten_times(asked);
        sensor.silent_from = std::max(sensor.silent_from, awaited_since + asleep);
    }
    if (now <= sensor.silent_from) return;
    sensor.is_silent = 1;
    announce(HealthEvent::silent, std::exchange(sensor.silent_from, max_time), id, "",
             "nothing since " + time_text(sensor.last));
}

double Health::completeness(SensorId id, size_t number) const {
    const Sensor& its = sensors_[id];
    const bool is_overdue = spec_.timing.every > 0 && watermark_ > its.heard;
    const double overdue = is_overdue ? std::floor(to_seconds(watermark_ - its.heard) / to_seconds(period_of(id))) : 0;
    const double planned = spec_.timing.every > 0 ? its.expected + overdue : 0;
    if (number >= fields_.size()) return its.came / std::max<double>(planned, its.came);
    const double values = signal(id, number).values;
    const double expected = std::max(planned, values + signal(id, number).nulls);
    return expected > 0 ? values / expected : null_real;
}

[[gnu::noinline]] void Health::announce(HealthEvent event, Time time, SensorId id, std::string column,
                                        std::string detail) {
    pending_notices_.push_back({event, time, std::string(keys_->key(id)), std::move(column), std::move(detail)});
}

}  // namespace decant
