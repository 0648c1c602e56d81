#include "cleaning/repair/stand_ins.h"

#include "cleaning/repair/marks.h"

namespace decant {
namespace {

// If most of the next readings side with an outlier, it may be right after all.
bool may_be_step(const Tracker& tracker, double outlier, std::span<const Reading> readings) {
    if (is_null(outlier) || tracker.readings() == 0 || readings.size() < 2) return false;
    const double step = std::abs(outlier - tracker.last().value);
    const auto is_near = [&](const Reading& reading) { return std::abs(reading.value - outlier) < step / 4; };
    return 2 * static_cast<size_t>(std::ranges::count_if(readings, is_near)) > readings.size();
}

double on_line(Reading from, Reading to, Time time) {
    if (to.time <= from.time) return from.value;
    return std::lerp(from.value, to.value,
                     static_cast<double>(time - from.time) / static_cast<double>(to.time - from.time));
}

// The variance that a plain fill of this gap has had on the sensor's good readings, and room for the way to it.
double as_past_fills(const CaseFile& file, Reading fill, std::optional<Reading> next) {
    const Tracker& tracker = file.history.tracker;
    if (tracker.readings() == 0) return 0;
    const Reading last = tracker.last();
    const bool is_between = next && next->time > last.time;
    const double share =
        is_between ? static_cast<double>(fill.time - last.time) / static_cast<double>(next->time - last.time) : 0;
    const FillErrors::Miss miss = is_between ? file.past_fills.of_line(next->time - last.time, next->value - last.value)
                                             : file.past_fills.of_hold(to_seconds(fill.time - last.time));
    const double plain = is_between ? on_line(last, *next, fill.time) : last.value;
    // Near an end of the gap a line is safer, but a burst can come anywhere.
    const double nearness = is_between ? 4 * share * (1 - share) : 1;
    const double least = miss.least * std::sqrt(nearness);
    return std::max(miss.of_signal * nearness, least > 0 ? least + squared(fill.value - plain) : 0);
}

}  // namespace

bool StandIns::is_short_gap(const CaseFile& file, std::optional<Reading> next) const {
    const Tracker& tracker = file.history.tracker;
    // Nothing tells when in the gap a counter started again.
    if (kind_ == SignalKind::counter && (!next || next->value < tracker.last().value)) return false;
    if (!method_.max_gap) return file.filled_run <= longest_fill || next;
    if (!next || tracker.readings() == 0) return false;
    if (*method_.max_gap > 0) return next->time - tracker.last().time <= *method_.max_gap;
    return std::round(tracker.steps(tracker.last().time, next->time)) <= static_cast<double>(method_.ahead.rows + 1);
}

std::optional<Measurement> StandIns::at(const CaseFile& file, Reading bad, const Hearing& hearing,
                                        std::span<const Reading> readings) const {
    const Tracker& tracker = file.history.tracker;
    if (is_null(bad.value) && !is_short_gap(file, hearing.next)) return std::nullopt;
    const Guess guess = tracker.fill(bad.time, hearing.next, level_);
    if (is_null(guess.value)) return std::nullopt;
    double value = method_.replacement(file.history, bad, hearing.next, guess.value);
    if (!std::isfinite(value)) value = guess.value;
    if (kind_ == SignalKind::counter && hearing.next && tracker.readings() > 0)
        value = on_line(tracker.last(), *hearing.next, bad.time);
    const auto run = static_cast<double>(file.filled_run + std::max<size_t>(hearing.bad_ahead, 1) - 1);
    const double modelled = level_.shifted(guess.variance + squared(value - guess.value),
                                           may_be_step(tracker, bad.value, readings) ? bad.value - value : 0);
    const double variance =
        std::max(modelled, as_past_fills(file, {bad.time, value}, hearing.next) - file.slow_variance);
    Measurement stand_in =
        repaired(kind_ == SignalKind::angle ? normal_angle(value) : value, tracker.readings() > 0 ? file.accuracy : 0,
                 or_unknown(variance), (run - 1) / (run + 3), 1);
    (file.slow_variance == unknown ? stand_in.variance : stand_in.lasting) += file.slow_variance;
    return stand_in;
}

Guess alternative_to(const CaseFile& file, Reading reading, const Hearing& hearing, const Level& level) {
    const Tracker& tracker = file.history.tracker;
    if (hearing.bad_ahead > 0) {
        const Guess guess = tracker.fill(reading.time, hearing.next, level);
        return {guess.value, std::max(guess.variance, as_past_fills(file, {reading.time, guess.value}, hearing.next))};
    }
    if (hearing.is_fleeting) return tracker.expect(reading.time);
    // A signal that has stepped far away may be anywhere in its usual range.
    if (hearing.habit == Habits::Verdict::far) return {file.last_sure, level.variance(file.habits.span() / 2)};
    return {reading.value, as_past_fills(file, reading, std::nullopt)};
}

}  // namespace decant
