#include "engine/clock/watermark_gate.h"

#include <fmt/format.h>

#include "engine/base/settable_limits.h"
#include "engine/data/unset_clock.h"

namespace decant {
namespace {

// While other sensors' lines are open the clock lags, so a row of COMPRESS is judged by where its own line starts.
bool is_in_line(const Batch& rows, size_t row, const StreamClock& clock, const Timing& timing) {
    if (std::ranges::all_of(rows.columns, [&](const Column& column) { return column.quality.line[row].rows == 0; }))
        return false;
    const Time start = rows.line_start(row);
    const Time last = clock.last_time_of(rows.sensors[row]);
    return (last != min_time && start - last <= timing.max_ahead) || clock.is_due(start - day);
}

}  // namespace

WatermarkGate::WatermarkGate(const StreamSpec& spec, Receiver& output, RowRejects& rejects)
    : spec_(spec),
      output_(output),
      rejects_(rejects),
      sweep_every_(spec.timing.sweep_period()),
      clock_(spec.timing),
      hold_(spec, keys_.table()),
      mapped_(spec.schema, keys_.table()),
      part_(spec.schema, keys_.table()) {}

void WatermarkGate::push(const Batch& readings, Time wall) {
    if (!spec_.timing.replay) clock_.set_wall(wall);
    ask_readers();
    keys_.follow(readings.keys);
    mapped_.clear();
    mapped_.append(readings, 0, readings.size());
    if (!keys_.map_all(mapped_.sensors)) [[unlikely]] {
        const auto detail = [] { return limit_reached("sensors"); };
        std::vector<uint32_t> taken;
        for (uint32_t row = 0; row < readings.size(); ++row) {
            if (mapped_.sensors[row] != no_sensor)
                taken.push_back(row);
            else
                rejects_.reject(Reason::limit, detail, spec_.schema, readings, row);
        }
        mapped_.retain(taken);
    }
    spec_.set_periods(mapped_);
    admit(mapped_);
    finish_event();
}

void WatermarkGate::tick(Time wall, bool input_waiting) {
    if (!spec_.timing.replay) follow_wall(wall, input_waiting);
}

void WatermarkGate::follow_wall(Time wall, bool input_waiting) {
    clock_.set_wall(wall);
    if (input_waiting) return clock_.stand_still();
    clock_.run_on();
    if (!hold_.empty()) {
        ask_readers();
        if (clock_.is_due(hold_.earliest()))
            admit(hold_.take_all());
        else
            settle(hold_.judge(clock_));
    }
    finish_event();
}

void WatermarkGate::flush(bool last) {
    if (!hold_.empty()) {
        const bool accept = hold_.judge_at_end() == JumpHold::Verdict::accept;
        const Batch held = hold_.take_all();
        // They are used, but nothing confirms their time, so the clock stays where it is.
        if (accept)
            pass(held, 0, held.size());
        else
            reject_jumps(held);
    }
    flushed_at_ = clock_.now();
    announce(watermark(), true, last);
    finish_event();
}

// Passes rows on in runs that are as long as possible.
void WatermarkGate::admit(const Batch& rows) {
    size_t begin = 0;
    const auto pass_until = [&](size_t end, size_t resume) { pass(rows, std::exchange(begin, resume), end); };
    for (size_t row = 0; row < rows.size(); ++row) {
        if (hold_.empty() && !spec_.timing.clock_per_sensor)
            row = clock_.observe_in_step(rows.sensors, rows.times, row, usable_from_, next_stop_);
        if (row == rows.size()) break;
        const SensorId sensor = rows.sensors[row];
        const Time time = rows.times[row];
        if (is_decades_behind(time)) [[unlikely]] {
            pass_until(row, row);
            if (is_from_unset_clock(sensor)) {
                pass_until(row, row + 1);
                reject_unset(rows, row);
                continue;
            }
        }
        if (clock_.is_jump(sensor, time) && !is_in_line(rows, row, clock_, spec_.timing)) [[unlikely]] {
            pass_until(row, row + 1);
            hold(rows, row);
            continue;
        }
        if (!hold_.empty()) [[unlikely]] {
            pass_until(row, row);
            hear_within_reach(sensor, time);
        }

        const Time before = watermark();
        if (strands_windows(time)) [[unlikely]] {
            pass_until(row, row);
            announce(before, true);
        }
        clock_.observe(sensor, time);
        if (watermark() < before) [[unlikely]] {
            pass_until(row, row);
            announce_step_back(before);
        } else if (must_announce_before(time)) [[unlikely]] {
            pass_until(row, row);
            announce(watermark());
        }
        if (time < usable_from_ && !(can_revise && can_revise(time))) [[unlikely]] {
            pass_until(row, row + 1);
            reject_late(rows, row);
        }
    }
    pass(rows, begin, rows.size());
}

// After this step of the host's clock the open windows are of no use, and would wait until the clock came by again.
bool WatermarkGate::strands_windows(Time time) const {
    return clock_.is_after_wall_step(time) && (time < usable_from_ || watermark() - time > day);
}

bool WatermarkGate::is_decades_behind(Time time) const {
    return is_near_1970(time) && is_long_after_1970(clock_.now()) && !clock_.is_after_wall_step(time);
}

// For a reading in 1970, when the clock is decades later. The stream's first reading may itself be the wild one, so it
// overrules only one other.
bool WatermarkGate::is_from_unset_clock(SensorId sensor) const {
    if (spec_.timing.stamped_on_arrival) return false;
    const Time own = clock_.last_time_of(sensor);
    const bool may_be_that_old =
        own == min_time ? spec_.timing.clock_per_sensor && spec_.timing.replay : !is_long_after_1970(own);
    return !may_be_that_old && (accepted_ > 1 || !has_rejected_unset_);
}

void WatermarkGate::reject_late(const Batch& rows, size_t row) {
    const auto detail = [&] { return "every query has closed the time before " + time_text(usable_from_); };
    rejects_.reject(Reason::late, detail, spec_.schema, rows, row);
}

void WatermarkGate::reject_unset(const Batch& rows, size_t row) {
    has_rejected_unset_ = true;
    rejects_.reject(Reason::bad_time, [&] { return unset_clock_detail(rows.times[row]); }, spec_.schema, rows, row);
}

void WatermarkGate::pass(const Batch& rows, size_t begin, size_t end) {
    if (begin >= end) return;
    accepted_ += end - begin;
    if (end - begin == rows.size()) return output_.push(rows);
    part_.clear();
    part_.append(rows, begin, end);
    output_.push(part_);
}

void WatermarkGate::hold(const Batch& rows, size_t row) {
    const SensorId sensor = rows.sensors[row];
    if (hold_.contradicts(sensor, rows.times[row])) reject_jumps(hold_.take(sensor));
    settle(hold_.add(rows, row, clock_));
    if (spec_.timing.clock_per_sensor && hold_.goes_on(sensor)) release(sensor);
}

void WatermarkGate::release(SensorId sensor) {
    const Batch its = hold_.take(sensor);
    clock_.observe(sensor, std::ranges::min(its.times));
    admit(its);
}

void WatermarkGate::hear_within_reach(SensorId sensor, Time time) {
    if (hold_.precedes(sensor, time)) return release(sensor);
    const bool straggler = time <= clock_.last_time_of(sensor);
    if (straggler) return;
    if (hold_.holds(sensor)) reject_jumps(hold_.take(sensor));
    if (!hold_.empty() && time >= clock_.watermark()) settle(hold_.hear_at_old_time(sensor, clock_));
}

void WatermarkGate::settle(JumpHold::Verdict verdict) {
    if (verdict == JumpHold::Verdict::reject) reject_jumps(hold_.take_all());
    if (verdict != JumpHold::Verdict::accept) return;
    // The clock leaps only as far as the earliest held reading. Any that are far beyond that are held again.
    clock_.leap(hold_.earliest(), hold_.sole_sensor(clock_));
    admit(hold_.take_all());
}

void WatermarkGate::reject_jumps(const Batch& rows) {
    const auto detail = [&] {
        return fmt::format("more than MAX AHEAD {} past the stream's clock, which went on from {}",
                           duration_text(spec_.timing.max_ahead), time_text(clock_.now()));
    };
    for (size_t row = 0; row < rows.size(); ++row) rejects_.reject(Reason::ahead, detail, spec_.schema, rows, row);
}

// With a clock per sensor any row can close an old window, so every move must be told. Whole seconds make that cheap.
Time WatermarkGate::watermark() const {
    const Time exact = clock_.watermark();
    return spec_.timing.clock_per_sensor && exact != min_time ? floor_to(exact, second) : exact;
}

void WatermarkGate::ask_readers() {
    usable_from_ = output_.oldest_usable();
    next_stop_ = std::min(next_sweep_, output_.next_call());
}

bool WatermarkGate::must_announce_before(Time time) const {
    const Time now = watermark();
    return now != announced_.watermark && (time < now || now >= next_stop_ || spec_.timing.clock_per_sensor);
}

void WatermarkGate::announce(Time watermark, bool flush, bool last) {
    if (watermark == announced_.watermark && !flush) return;
    const bool sweep = watermark != min_time && watermark >= next_sweep_;
    if (watermark != min_time) next_sweep_ = floor_to(watermark, sweep_every_) + sweep_every_;
    announced_ = {
        .watermark = watermark, .sealed = std::max(flushed_at_, clock_.sealed()), .stream_watermark = watermark};
    Progress progress = announced_;
    progress.flush = flush;
    progress.last = last;
    progress.sweep = sweep;
    output_.advance(progress);
    ask_readers();
    if (!sweep) return;
    clock_.forget_silent(spec_.timing.forget_after_for(0));
    keys_need_sweep_ = true;
}

void WatermarkGate::announce_step_back(Time from) {
    announce(from);
    if (flushed_at_ > clock_.now()) flushed_at_ = min_time;
    announce(watermark());
}

void WatermarkGate::finish_event() {
    announce(watermark());
    // Not before now, because rows further on in the batch already had their ids.
    if (!std::exchange(keys_need_sweep_, false)) return;
    clock_.keep_keys(*keys_.table());
    hold_.keep_keys();
    keys_.sweep();
}

void WatermarkGate::persist(Archive& archive) {
    archive(1, keys_, 2, clock_, 3, hold_, 4, announced_, 5, flushed_at_, 6, next_sweep_, 7, accepted_, 8,
            has_rejected_unset_);
}

}  // namespace decant
