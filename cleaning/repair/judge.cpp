#include "cleaning/repair/judge.h"

namespace decant {
namespace {

// After so many outliers running, or such a share of them, it is the method that is wrong.
constexpr uint32_t longest_outlier_run = 12;
constexpr double highest_outlier_share = 0.4;
constexpr double outlier_memory = 200;

bool is_fault(Habits::Verdict verdict) {
    return verdict == Habits::Verdict::frozen || verdict == Habits::Verdict::jammed;
}

}  // namespace

// A reading that the next ones go on repeating is as faulty as they turn out to be.
std::optional<Habits::Verdict> Judge::foresee(const CaseFile& file, std::span<const Reading> readings,
                                              bool is_final) const {
    if (!method_.finds_lasting_faults || is_null(file.last)) return Habits::Verdict::usual;
    Habits habits = file.habits;
    const double value = readings.front().value;
    const Habits::Verdict verdict = habits.take(file.last, value, kind_);
    if (verdict == Habits::Verdict::usual || is_fault(verdict)) return verdict;
    for (const Reading& later : readings.subspan(1)) {
        if (later.value != value) return verdict;
        if (const Habits::Verdict then = habits.take(value, value, kind_); is_fault(then)) return then;
    }
    return is_final ? std::optional(verdict) : std::nullopt;
}

std::optional<Hearing> Judge::hear(const CaseFile& file, std::span<const Reading> readings, bool is_missing,
                                   bool is_final) const {
    if (readings.empty()) return is_final ? std::optional(Hearing{}) : std::nullopt;
    const auto habit = foresee(file, readings, is_final);
    if (!habit) return std::nullopt;
    Hearing hearing{*habit, 0, readings.front()};
    if (is_fault(*habit)) return Hearing{*habit, 0, std::nullopt};
    if (kind_ == SignalKind::pulses || kind_ == SignalKind::steps) return hearing;
    if (file.forced_good > 0 || method_.is_plainly_good(file.history, readings.front())) return hearing;
    if (!is_final) return std::nullopt;
    if (file.outlier_run < longest_outlier_run) hearing.bad_ahead = method_.first_good(file.history, readings);
    hearing.next = hearing.bad_ahead < readings.size() ? std::optional(readings[hearing.bad_ahead]) : std::nullopt;
    hearing.is_fleeting = hearing.bad_ahead == 0 && method_.is_fleeting(file.history, readings);
    // A counter's reading is wrong only if it is out of order with readings that are in order themselves.
    if (kind_ == SignalKind::counter && !is_missing && hearing.bad_ahead > 0) {
        const double before = file.history.tracker.readings() > 0 ? file.history.tracker.last().value : null_real;
        const double value = readings.front().value;
        const bool is_glitch =
            hearing.next && before <= hearing.next->value && (value < before || value > hearing.next->value);
        if (!is_glitch) return Hearing{*habit, 0, readings.front()};
    }
    return hearing;
}

Cause Judge::cause_of_outlier(CaseFile& file, const Hearing& hearing, std::span<const Reading> readings) const {
    if (file.run_left > 0) {
        --file.run_left;
        return file.run_cause;
    }
    if (kind_ == SignalKind::counter) return Cause::spike;
    const Cause cause = method_.judge_run(file.history, readings.first(hearing.bad_ahead), hearing.next);
    // The readings of a run stand or fall together.
    file.run_left = static_cast<uint32_t>(hearing.bad_ahead - 1);
    file.run_cause = cause;
    return cause;
}

Ruling Judge::rule(CaseFile& file, const Hearing& hearing, std::span<const Reading> readings) const {
    const double value = readings.front().value;
    SignalHistory& history = file.history;
    if (const double last = std::exchange(file.last, value); !is_null(last)) {
        file.habits.take(last, value, kind_);
        history.tracker.see_change(last, value, method_.resolution_creep);
    }
    if (is_fault(hearing.habit)) {
        file.run_left = 0;
        return {hearing.habit == Habits::Verdict::jammed ? Cause::jammed : Cause::frozen, false};
    }
    Cause cause = hearing.bad_ahead > 0 ? cause_of_outlier(file, hearing, readings) : Cause::none;
    if (cause != Cause::none) {
        ++file.outlier_run;
        if (cause == Cause::spike) history.outlier_share += (1 - history.outlier_share) / outlier_memory;
        if (history.outlier_share > highest_outlier_share) file.forced_good = 2 * static_cast<uint32_t>(outlier_memory);
        return {cause, false};
    }
    history.outlier_share -= history.outlier_share / outlier_memory;
    file.outlier_run = 0;
    if (hearing.bad_ahead == 0) file.run_left = 0;
    file.forced_good -= std::min(file.forced_good, 1U);
    const bool is_level = kind_ == SignalKind::level || kind_ == SignalKind::angle;
    if (is_level && (hearing.habit != Habits::Verdict::usual || hearing.is_fleeting)) cause = Cause::doubtful;
    return {cause, hearing.habit != Habits::Verdict::repeating};
}

}  // namespace decant
