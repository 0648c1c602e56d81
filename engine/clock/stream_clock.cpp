#include "engine/clock/stream_clock.h"

#include <algorithm>

namespace decant {
namespace {

constexpr Duration silence_without_period = minute;
// Fewer readings behind the clock than this are stragglers, not a sensor with another idea of the time.
constexpr uint32_t readings_to_be_behind = 3;
// A vote looks at every sensor, so one is taken when this fraction of them has disagreed with the clock.
constexpr size_t sensors_per_dissent = 8;
constexpr Duration least_wrong_clock = 50 * second;
constexpr Duration least_wall_tolerance = 2 * second;
// Three of the intervals at which Telegraf tries again.
constexpr Duration longest_wait_for_backlog = 30 * second;

int64_t nth(std::vector<int64_t>& values, size_t index) {
    const auto place = values.begin() + static_cast<ptrdiff_t>(index);
    std::ranges::nth_element(values, place);
    return *place;
}

}  // namespace

void StreamClock::set_wall(Time wall) {
    const Time reached = now_ + idle_;
    if (wall < wall_ && now_ != min_time && (reached <= wall_ || agrees_with_wall(reached))) is_past_wall_ = true;
    is_past_wall_ = is_past_wall_ && reached > wall;
    if (wall < wall_) backlog_until_ = min_time;
    wall_ = wall;
}

void StreamClock::run_on() {
    if (now_ == min_time || wall_at_last_step_ == min_time) return;
    idle_ = std::clamp(wall_ - wall_at_last_step_, Duration{0}, longest_duration);
    stood_ = 0;
    raise_watermark();
}

void StreamClock::raise_watermark() {
    if (wall_ >= backlog_until_) watermark_ = std::max(watermark_, now_ + idle_ - timing_.lateness);
}

// Senders that had to wait come back one after another, and the first one's backlog must not make the others late.
void StreamClock::stand_still() {
    if (wall_at_last_step_ == min_time) return;
    const Time before = std::exchange(wall_at_last_step_, wall_ - idle_);
    if (timing_.replay || timing_.stamped_on_arrival) return;
    const Duration harmless = std::max(slack(), least_wall_tolerance);
    const bool was_harmless = stood_ <= harmless;
    stood_ =
        std::min(stood_ + std::clamp(wall_at_last_step_ - before, Duration{0}, longest_duration), longest_duration);
    if (stood_ <= harmless) return;
    // Windows must close between one wait and the next, since that may be what ends the waiting.
    if (was_harmless) watermark_ = std::max(watermark_, now_ + idle_ - timing_.lateness);
    backlog_until_ = wall_ + std::min(stood_, longest_wait_for_backlog);
}

bool StreamClock::agrees_with_wall(Time time) const {
    return wall_ != min_time && std::abs(time - wall_) <= std::max(timing_.lateness, least_wall_tolerance);
}

bool StreamClock::overrules_lone_sensor(Time time) const {
    return known_ > 1 && agrees_with_wall(now_ + idle_) && !agrees_with_wall(time);
}

bool StreamClock::has_track_record_at(SensorId sensor, Time time) const {
    return last_time_of(sensor) != min_time && sensors_[sensor].step > 0 &&
           std::abs(time - sensors_[sensor].time) <= timing_.max_ahead;
}

bool StreamClock::has_own_time(SensorId sensor, Time time) const {
    if (timing_.stamped_on_arrival) return true;
    const Time last = last_time_of(sensor);
    if (last == min_time) return timing_.clock_per_sensor;
    // Of two sensors that disagree, with no wall clock to settle it, neither can be called wrong.
    const bool one_against_one = known_ == 2 && !agrees_with_wall(now_ + idle_);
    return (timing_.clock_per_sensor || one_against_one) && time - last <= timing_.max_ahead;
}

Duration StreamClock::ordinary(Duration step, Duration previous_step) const {
    return std::clamp(step, Duration{0}, timing_.every > 0 ? timing_.every : previous_step);
}

void StreamClock::observe(SensorId sensor, Time time) {
    if (sensor >= sensors_.size()) sensors_.resize(sensor + 1);
    Sensor& state = sensors_[sensor];
    if (now_ == min_time) {
        leap(time, sensor);
    } else if (is_after_wall_step(time)) {
        follow_wall_back(time);
    } else if (time < watermark_ && disproves_leap(sensor, time)) {
        step_back(now_ - time, true);
        sole_sensor_ = sensor;
    }

    if (state.time == min_time) ++known_;
    const Duration step = state.time == min_time ? 0 : time - state.time;
    if (time >= now_) {
        // One long step may be its clock jumping. A second, with nobody heard between, is time that has passed.
        const bool goes_on_alone = last_sensor_ == sensor && state.time > now_;
        const Duration passed = std::max(ordinary(step, state.step), goes_on_alone ? std::min(step, state.step) : 0);
        if (time - now_ - idle_ <= slack() || timing_.stamped_on_arrival)
            move_to(time);
        else if (step > 0)
            move_to(std::min(state.time, state.heard) + passed);
    }
    last_sensor_ = sensor;
    const bool behind = now_ - time > slack();
    const bool ahead = time > now_;
    if (!behind && !ahead && sensor != sole_sensor_) sole_sensor_ = no_sensor;

    state.behind_running = behind ? 1 + (step > 0 ? std::min(state.behind_running, readings_to_be_behind) : 0) : 0;
    state.time = time;
    state.heard = now_ + idle_;
    if (step > 0) state.step = std::min(step, longest_duration);
    if (std::exchange(state.is_voter, 1) == 0) voters_.push_back(sensor);
    if ((ahead || state.behind_running >= readings_to_be_behind) && ++dissent_ > voters_.size() / sensors_per_dissent)
        vote();
}

size_t StreamClock::observe_in_step(std::span<const SensorId> sensors, std::span<const Time> times, size_t row,
                                    Time oldest, Time stop) {
    if (now_ == min_time || idle_ != 0 || watermark_ >= stop) return row;
    const Duration reach = std::min(slack(), timing_.max_ahead);
    const Duration lateness = timing_.lateness;
    const std::span<Sensor> known = sensors_;
    const SensorId sole_sensor = sole_sensor_;
    oldest = std::max(oldest, watermark_);
    Time now = now_;
    bool has_moved = false;
    for (; row < times.size(); ++row) {
        const SensorId id = sensors[row];
        const Time time = times[row];
        if (id >= known.size() || known[id].is_voter == 0 || (sole_sensor != no_sensor && sole_sensor != id) ||
            std::abs(time - now) > reach || time < oldest || time - lateness >= stop)
            break;
        Sensor& sensor = known[id];
        has_moved = has_moved || time >= now;
        now = std::max(now, time);
        if (time > sensor.time) sensor.step = std::min(time - sensor.time, longest_duration);
        sensor.time = time;
        sensor.heard = now;
        sensor.behind_running = 0;
        last_sensor_ = id;
    }
    if (has_moved) move_to(now);
    return row;
}

void StreamClock::move_to(Time time) {
    if (time < now_) return;
    now_ = time;
    idle_ = 0;
    stood_ = 0;
    wall_at_last_step_ = wall_;
    raise_watermark();
}

void StreamClock::leap(Time time, SensorId sole_sensor) {
    const Time reached = watermark_ == min_time ? min_time : watermark_ + timing_.lateness;
    if (reached == min_time || time - reached > timing_.lateness) {
        skipped_from_ = reached;
        skipped_to_ = time;
        sole_sensor_ = sole_sensor;
    }
    for (const SensorId id : voters_) {
        Sensor& sensor = sensors_[id];
        if (sensor.time > sensor.heard) sensor.heard = std::min({sensor.time, time, sensor.heard + (time - now_)});
    }
    move_to(time);
}

// Is this reading, in the time that the clock leapt over, better evidence than the leap had?
bool StreamClock::disproves_leap(SensorId id, Time time) const {
    if (!in_skipped_time(time) || agrees_with_wall(now_) || timing_.stamped_on_arrival) return false;
    const Time last = sensors_[id].time;
    const bool nothing_closed_since = watermark_ <= skipped_to_;
    if (id == sole_sensor_)
        return nothing_closed_since && now_ - time > (agrees_with_wall(time) ? least_wrong_clock : timing_.max_ahead);
    if (sole_sensor_ != no_sensor) return time > last;
    return nothing_closed_since && skipped_from_ == min_time && last == min_time;
}

// Without `reopen` the watermark stays, and waits for the clock to come by again.
void StreamClock::step_back(Duration distance, bool reopen) {
    now_ -= distance;
    for (const SensorId id : voters_) {
        sensors_[id].heard = std::max(sensors_[id].heard, earliest_time + distance) - distance;
        sensors_[id].behind_running = 0;
    }
    if (!reopen) return;
    watermark_ = now_ - timing_.lateness;
    sealed_ = std::max(sealed_, skipped_from_);
    skipped_to_ = now_;
    idle_ = 0;
    wall_at_last_step_ = wall_;
}

// The readings go by the host's clock, so the time that it has stepped back over is open again.
void StreamClock::follow_wall_back(Time time) {
    const Duration distance = now_ + idle_ - time;
    for (Sensor& sensor : sensors_) {
        if (sensor.time == min_time) continue;
        sensor.time = std::max(sensor.time, earliest_time + distance) - distance;
        sensor.heard = std::max(sensor.heard, earliest_time + distance) - distance;
        sensor.behind_running = 0;
    }
    now_ = watermark_ = sealed_ = skipped_from_ = skipped_to_ = backlog_until_ = min_time;
    is_past_wall_ = false;
    move_to(time);
}

bool StreamClock::may_vote(const Sensor& sensor, Duration elapsed) const {
    const Duration period = timing_.every > 0 ? timing_.every : sensor.step;
    const Duration patience = period > 0 ? ten_times(period) : silence_without_period;
    return now_ + idle_ - sensor.heard <= patience + timing_.lateness - elapsed;
}

std::vector<SensorId> StreamClock::voters(Duration elapsed) const {
    std::vector<SensorId> voters;
    for (const SensorId id : voters_)
        if (may_vote(sensors_[id], elapsed)) voters.push_back(id);
    return voters;
}

void StreamClock::vote() {
    dissent_ = 0;
    std::erase_if(voters_, [&](SensorId id) {
        sensors_[id].is_voter = may_vote(sensors_[id], 0) ? 1 : 0;
        return sensors_[id].is_voter == 0;
    });
    if (!voters_.empty() && !follow_majority_ahead()) follow_majority_behind();
}

bool StreamClock::follow_majority_ahead() {
    votes_.clear();
    for (const SensorId id : voters_) votes_.push_back(sensors_[id].time);
    Time reached = nth(votes_, (votes_.size() - 1) / 2);
    // In a tie the earlier time wins, since it makes nobody late, unless the wall clock backs the later one.
    if (const Time upper = nth(votes_, votes_.size() / 2); agrees_with_wall(upper) && !agrees_with_wall(now_ + idle_))
        reached = upper;
    if (reached <= now_) return false;

    const bool alone = voters_.size() == 1;
    if (alone && overrules_lone_sensor(reached)) return false;
    leap(reached, alone ? voters_.front() : no_sensor);
    return true;
}

void StreamClock::follow_majority_behind() {
    votes_.clear();
    for (const SensorId id : voters_) {
        const Sensor& sensor = sensors_[id];
        votes_.push_back(sensor.behind_running >= readings_to_be_behind ? sensor.heard - sensor.time : 0);
    }
    const Duration of_most = nth(votes_, (votes_.size() - 1) / 2);
    const Duration of_half = nth(votes_, votes_.size() / 2);
    const bool leapt_on_one_word = sole_sensor_ != no_sensor && skipped_from_ != min_time && watermark_ <= skipped_to_;
    if (of_most > timing_.max_ahead ||
        (of_most > least_wrong_clock && leapt_on_one_word && in_skipped_time(now_ - of_most))) {
        const Time time = now_ - of_most;
        if (!in_skipped_time(time) || agrees_with_wall(now_ + idle_)) return;
        // A clock that is put right has run on since it leapt. Readings that start where it leapt are a backlog.
        const Duration run = now_ - skipped_to_;
        if (skipped_from_ != min_time && run > timing_.max_ahead && time - skipped_from_ < run / 2)
            skipped_to_ = skipped_from_;
        else
            step_back(of_most, true);
        return;
    }
    const Duration lag = agrees_with_wall(now_) || of_half > timing_.max_ahead ? of_most : of_half;
    if (lag > 0) step_back(lag, false);
}

void StreamClock::keep_keys(KeyTable& keys) const {
    for (SensorId id = 0; id < sensors_.size(); ++id)
        if (sensors_[id].time != min_time) keys.keep(id);
}

void StreamClock::forget_silent(Duration forget_after) {
    for (SensorId id = 0; id < sensors_.size(); ++id) {
        Sensor& sensor = sensors_[id];
        if (sensor.time == min_time || watermark_ - sensor.heard <= forget_after) continue;
        sensor = {};
        --known_;
        if (sole_sensor_ == id) sole_sensor_ = no_sensor;
        if (last_sensor_ == id) last_sensor_ = no_sensor;
    }
    std::erase_if(voters_, [&](SensorId id) { return sensors_[id].is_voter == 0; });
}

void StreamClock::persist(Archive& archive) {
    archive(1, now_, 2, watermark_, 3, sealed_, 4, wall_, 5, wall_at_last_step_, 6, idle_, 7, skipped_from_, 8,
            skipped_to_, 9, sole_sensor_, 10, last_sensor_, 11, sensors_, 12, voters_, 13, known_, 14, dissent_, 15,
            is_past_wall_, 16, stood_, 17, backlog_until_);
}

}  // namespace decant
