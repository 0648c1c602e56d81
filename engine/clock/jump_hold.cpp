#include "engine/clock/jump_hold.h"

#include <algorithm>

namespace decant {

bool JumpHold::contradicts(SensorId sensor, Time time) const {
    const auto suspect = suspects_.find(sensor);
    return suspect != suspects_.end() && suspect->second.last - time > timing_.max_ahead;
}

bool JumpHold::precedes(SensorId sensor, Time time) const {
    const auto suspect = suspects_.find(sensor);
    return suspect != suspects_.end() && suspect->second.last <= time;
}

bool JumpHold::goes_on(SensorId sensor) const {
    const auto suspect = suspects_.find(sensor);
    return suspect != suspects_.end() && suspect->second.last > suspect->second.first;
}

JumpHold::Verdict JumpHold::add(const Batch& batch, size_t row, const StreamClock& clock) {
    const SensorId sensor = batch.sensors[row];
    const Time time = batch.times[row];
    rows_.append(batch, row, row + 1);
    old_time_counts_.erase(sensor);

    Suspect& suspect = suspects_.try_emplace(sensor, Suspect{.first = time, .last = time}).first->second;
    if (std::exchange(suspect.run_epoch, epoch_) != epoch_) {
        suspect.run = 0;
    } else {
        suspect.run = std::min(suspect.run + clock.ordinary(time - suspect.last, suspect.step), longest_duration);
    }
    if (time > suspect.last) suspect.step = std::min(time - suspect.last, longest_duration);
    suspect.first = std::min(suspect.first, time);
    suspect.last = std::max(suspect.last, time);
    longest_run_ = std::max(longest_run_, suspect.run);

    if (rows_.size() >= limits::held_readings) return judge_at_end();
    // Judging looks at every sensor, so it waits for readings from this fraction of them.
    constexpr size_t sensors_per_reading = 16;
    if (++unjudged_ <= clock.voter_bound() / sensors_per_reading) return Verdict::wait;
    unjudged_ = 0;
    return judge(clock);
}

JumpHold::Verdict JumpHold::hear_at_old_time(SensorId sensor, const StreamClock& clock) {
    if (timing_.clock_per_sensor) return Verdict::wait;
    ++epoch_;
    longest_run_ = 0;
    // When a sensor is heard twice, all the others have had their turn.
    const bool round_is_over = ++old_time_counts_[sensor] >= 2;
    const size_t needed = round_is_over ? suspects_.size() : std::max(suspects_.size(), clock.voter_bound() / 2) + 1;
    return old_time_counts_.size() >= needed ? Verdict::reject : Verdict::wait;
}

JumpHold::Verdict JumpHold::judge(const StreamClock& clock) const {
    if (timing_.clock_per_sensor) return Verdict::wait;
    const auto& [first_sensor, first] = first_suspect();
    const bool known_there = clock.has_track_record_at(first_sensor, first.last);
    if (suspects_.size() == 1 && !goes_on(first_sensor) && !known_there) return Verdict::wait;

    size_t at_new_time = suspects_.size();
    size_t at_old_time = 0;
    for (const SensorId voter : clock.voters(longest_run_)) {
        if (holds(voter)) continue;
        ++(clock.is_jump(voter, clock.last_time_of(voter)) ? at_new_time : at_old_time);
    }
    if (at_new_time == 1 && clock.overrules_lone_sensor(first.last))
        return at_old_time == 0 ? Verdict::reject : Verdict::wait;
    const bool wins_tie = known_there || clock.agrees_with_wall(first.last);
    return at_new_time + (wins_tie ? 1 : 0) > at_old_time ? Verdict::accept : Verdict::wait;
}

JumpHold::Verdict JumpHold::judge_at_end() const {
    return old_time_counts_.size() >= suspects_.size() ? Verdict::reject : Verdict::accept;
}

Time JumpHold::earliest() const {
    return std::ranges::min(rows_.times);
}

SensorId JumpHold::sole_sensor(const StreamClock& clock) const {
    const auto& [sensor, suspect] = first_suspect();
    return suspects_.size() > 1 || clock.has_track_record_at(sensor, suspect.last) ? no_sensor : sensor;
}

Batch JumpHold::take_all() {
    Batch taken = rows_;
    rows_.clear();
    suspects_.clear();
    old_time_counts_.clear();
    longest_run_ = 0;
    unjudged_ = 0;
    return taken;
}

Batch JumpHold::take(SensorId sensor) {
    if (suspects_.size() == 1) return take_all();
    std::vector<uint32_t> its;
    std::vector<uint32_t> others;
    for (uint32_t row = 0; row < rows_.size(); ++row) (rows_.sensors[row] == sensor ? its : others).push_back(row);
    Batch taken = rows_;
    taken.retain(its);
    rows_.retain(others);
    suspects_.erase(sensor);
    return taken;
}

void JumpHold::keep_keys() const {
    for (const auto& suspect : suspects_) rows_.keys->keep(suspect.first);
    for (const auto& voice : old_time_counts_) rows_.keys->keep(voice.first);
}

void JumpHold::persist(Archive& archive) {
    const Batch declared = rows_.blank();
    archive(1, rows_, 2, suspects_, 3, old_time_counts_, 4, epoch_, 5, longest_run_, 6, unjudged_);
    // A built-in stream may have gained columns since.
    while (rows_.columns.size() < declared.columns.size()) {
        Column& column = rows_.columns.emplace_back(declared.columns[rows_.columns.size()]);
        for (size_t row = 0; row < rows_.size(); ++row) column.push(Value());
    }
}

}  // namespace decant
