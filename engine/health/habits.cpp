#include "engine/health/habits.h"

#include <array>
#include <tuple>
#include <utility>

namespace decant {
namespace {

// "Fitted" constants were chosen on the sets that docs/internals/cleaning.md names. A step is the median change.
constexpr struct {
    uint8_t changes_to_know_range = 100;  // Changes. By design.
    uint8_t strays_to_be_usual = 100;     // Readings. As many as it takes to know a range.
    float far_spans = 0.5;                // Spans beyond the range. Fitted.
    float far_steps = 5;                  // Steps beyond it, so that a coarse sensor's next level is not far.
    float wild_margins = 20;              // Times that margin, beyond which even a young range takes no value in.
    float back_share = 0.25;              // Of a jam's distance from the range: a reading that is nearer ends it.
    float switched_ratio = 10;            // A load that is on draws so much more than on standby. A round figure.
    float least_marker = 6'999;           // Markers of four or five digits are no likely readings.
    float most_marker = 99'999;
    uint32_t least_jam = 5;             // Repeats. One more reading than the longest burst that `auto` mends.
    uint8_t changes_to_know_runs = 10;  // Changes. Before that the column may be a setting.
    uint32_t least_freeze = 20;         // Repeats. Fitted.
    float freeze_runs = 2;              // Times the longest run, and once more for each
    float run_to_freeze_later = 20;     // so many repeats in that run: long rests vary the most. Both fitted.
    float after_rest = 1.3;             // The longest run grows so much when a freeze ends smoothly. Fitted.
    uint32_t least_doubt = 4;           // Repeats. Fitted.
    float doubt_runs = 1.5;             // Times the longest run. Fitted.
    float smooth_steps = 4;             // Steps. 99% of the changes of normal noise are smaller.
    float zero_steps = 3;               // Steps. Three standard deviations of normal noise.
    float leap_steps = 15;              // Steps. Fitted.
    float leap_spans = 0.1;             // Spans. A smaller spike is not worth an alert.
    float calm_share = 0.15;            // Of a spike: the changes around it are smaller. Fitted.
    uint16_t spike_weight = 50;         // Readings. A sensor that spikes less often than this is forgiven.
    uint16_t spikes_to_tell = 6;        // Spikes. Fitted.
    uint8_t changes_to_be_well = 20;    // Changes after a fault, from which on another is a new one.
    uint32_t long_fault = 100;          // Repeats. A fault so long shows that the sensor sticks.
    uint8_t readings_to_recover = 2;    // Readings at other values. One may be a glitch.
} habit;

// A negative number in a sensor that is mostly positive, as -127 and -200 are.
bool is_like_error_code(float value, float lowest, float highest) {
    return value < 0 && lowest + highest > 0;
}

bool is_round(float value) {
    constexpr float round_number = 10;
    return std::fmod(value, round_number) == 0;
}

// A standby below the range, a load far above it, or a round setting. A thermometer's 85 is none of these.
bool is_like_switching(float value, float lowest, float highest) {
    const float least = std::clamp(0.0F, lowest, std::max(lowest, highest));
    const bool is_load = std::abs(value) >= habit.switched_ratio * std::max(std::abs(lowest), std::abs(highest));
    return !is_like_error_code(value, lowest, highest) &&
           (std::abs(value) <= std::abs(least) || is_load || is_round(value));
}

bool is_sure_marker(float value) {
    return std::abs(value) >= habit.least_marker && std::abs(value) <= habit.most_marker && is_marker(value);
}

}  // namespace

bool is_marker(double value) {
    constexpr std::array ends_of_16_bits{32'767.0, 32'768.0, 65'535.0};
    const double size = std::abs(value);
    // A kettle draws 1999 W, and no logger uses that as a marker.
    const bool ends_in_nines =
        std::fmod(std::floor(size), 1'000) == 999 && (size < 1'000 || size >= habit.least_marker);
    return ends_in_nines || std::ranges::count(ends_of_16_bits, size) > 0;
}

Habits::Verdict Habits::take(double before, double value, SignalKind kind) {
    // Every level of these is real. An alert from before the kind was declared still ends.
    if (kind == SignalKind::steps || kind == SignalKind::counter) [[unlikely]] {
        if (value != before && changes_ < habit.changes_to_know_range) ++changes_;
        readings_to_recover_ = flags_ = 0;
        return Verdict::usual;
    }
    if (value == before) {
        // A vane reads zero in a calm, which may have been unwound to a whole turn.
        const bool is_north = kind == SignalKind::angle && std::fmod(value, full_turn) == 0;
        return repeat(is_north ? 0 : narrow(value), kind != SignalKind::pulses || is_marker(value));
    }
    const float size = narrow(std::abs(value - before));
    if (is_stuck()) [[unlikely]]
        return change_while_stuck(narrow(value), size);
    return change(narrow(before), narrow(value), size);
}

[[gnu::noinline]] Habits::Verdict Habits::repeat(float value, bool may_stick) {
    run_ = std::min(run_ + 1, UINT32_MAX - 1);
    if (readings_to_recover_ == habit.readings_to_recover) {
        const Flag record = is_zero(value) ? has_been_off : has_stuck;
        set(record, has(record) || run_ >= habit.long_fault);
        return has(jam) ? change_while_stuck(value, 0) : fault();
    }
    // It has left the stuck value and stayed away, so that was no glitch.
    readings_to_recover_ = 0;
    const auto times_longest = static_cast<float>(run_ + 1) / static_cast<float>(longest_run_ + 1);
    if (is_far(value) && (has(abrupt) || run_ < habit.least_doubt)) {
        // The further out it is, the fewer repeats it takes.
        const bool is_jam =
            may_stick && has(abrupt) && run_ >= habit.least_jam && times_longest * beyond(value) > span();
        return is_jam ? begin_fault(value, true) : stray(value, value);
    }
    // A sensor may be jammed from its start, before it has any range.
    if (is_early_code(value, may_stick)) return run_ >= habit.least_jam ? stick(value, true) : Verdict::far;
    if (is_zero(value)) {
        set(has_been_off, has(has_been_off) || run_ >= habit.least_jam);
        return Verdict::usual;
    }
    if (!is_wild(value)) take_in(value);
    if (!may_stick || !is_long_run() || may_rest_at(value)) return is_wild(value) ? Verdict::far : Verdict::usual;
    // The first rest at a floor or a ceiling may be a freeze on a trend.
    if (is_at_limit(value)) return Verdict::repeating;
    const float enough = habit.freeze_runs + (static_cast<float>(longest_run_) / habit.run_to_freeze_later);
    return run_ >= habit.least_freeze && times_longest > enough ? begin_fault(value, false) : Verdict::repeating;
}

bool Habits::is_early_code(float value, bool may_stick) const {
    if (changes_ >= habit.changes_to_know_range || beyond(value) <= margin()) return false;
    return is_sure_marker(value) || (may_stick && is_wild(value) && is_like_error_code(value, lowest_, highest_));
}

bool Habits::is_long_run() const {
    return run_ >= habit.least_doubt &&
           static_cast<float>(run_ + 1) > habit.doubt_runs * static_cast<float>(longest_run_ + 1);
}

void Habits::learn_run(float run) {
    longest_run_ = static_cast<uint16_t>(std::min<float>(run, UINT16_MAX));
}

void Habits::take_in(float value) {
    lowest_ = std::min(lowest_, value);
    highest_ = std::max(highest_, value);
}

bool Habits::is_at_limit(float value) const {
    return !has(abrupt) && (value <= lowest_ || value >= highest_);
}

bool Habits::may_rest_at(float value) const {
    constexpr uint16_t long_run = 8;
    const bool is_switch = span() <= 2 * step_ && longest_run_ >= long_run;
    const bool is_known_level = has(rests) && value == stuck_at_;
    const bool is_ceiling = is_at_limit(value) && is_round(value);
    return changes_ < habit.changes_to_know_runs || longest_run_ == UINT16_MAX || is_switch || is_known_level ||
           is_ceiling;
}

// A rest at zero or at a limit says nothing of other values. Nor does a short freeze, which ends with a jump.
[[gnu::noinline]] void Habits::end_run(float value, float size) {
    // The level at which a sensor began may be its standby, so its next jam there counts as one that recurs.
    if (changes_ == 0 && run_ >= habit.least_freeze) {
        stuck_at_ = value;
        set(has_recurred, true);
    }
    if (changes_ == 0 || is_zero(value) || (has(rests) && value == stuck_at_)) return;
    if (changes_ >= habit.changes_to_know_runs && is_long_run()) {
        const bool is_smooth = size <= habit.smooth_steps * step_;
        if (is_at_limit(value) && is_smooth && run_ >= habit.least_freeze) return rest_at(value);
        if (!has(abrupt) && !is_smooth) return;
    }
    learn_run(static_cast<float>(run_));
}

Habits::Verdict Habits::change(float before, float value, float size) {
    if (run_ > longest_run_) [[unlikely]]
        end_run(before, size);
    run_ = 0;
    set(abrupt, size > std::max((highest_ - lowest_) / 4, habit.smooth_steps * step_));
    // A median by small moves, which spikes cannot drag. It moves quickly until it is known.
    const float move = changes_ < habit.changes_to_know_runs * 3 ? 1.25F : 1.03F;
    // Half of all changes are above the median, so a branch here would be mispredicted at every other reading.
    const std::array moves{2 - move, move};
    const float moved = step_ * moves.at(static_cast<size_t>(size > step_));
    step_ = step_ == 0 ? size : std::max(moved, std::numeric_limits<float>::min());
    if (changes_ < habit.changes_to_know_range + habit.changes_to_be_well) [[unlikely]] {
        // Nothing could judge the very first readings.
        if (++changes_ == habit.changes_to_know_runs)
            std::tie(lowest_, highest_) = std::pair(Habits().lowest_, Habits().highest_);
    }
    if (beyond(value) <= 0) return Verdict::usual;
    if (is_far(value)) return has(jam) && value == stuck_at_ ? begin_fault(value, true) : stray(before, value);
    if (is_wild(value) && is_wild(before) && ++strays_ >= habit.changes_to_know_runs) take_in(value);
    if (is_zero(value) || is_far(before)) return Verdict::usual;
    if (is_wild(value)) return Verdict::far;
    // The range grows only as far as two readings agree, so a lone spike leaves it alone.
    lowest_ = std::min(lowest_, std::max(before, value));
    highest_ = std::max(highest_, std::min(before, value));
    return Verdict::usual;
}

[[gnu::noinline]] Habits::Verdict Habits::stray(float before, float value) {
    if (!is_far(before) || is_marker(value) || ++strays_ < habit.strays_to_be_usual) return Verdict::far;
    take_in(value);
    strays_ = 0;
    return Verdict::usual;
}

// A jam lasts until the sensor is back in its range, or has stayed at other values for long enough to be believed.
[[gnu::noinline]] Habits::Verdict Habits::change_while_stuck(float value, float size) {
    const bool is_smooth = size <= habit.smooth_steps * step_;
    if (value == stuck_at_ && (has(jam) || !is_smooth)) {
        strays_ = 0;
        return stick(value, has(jam));
    }
    run_ = 0;
    // The signal may have left its old range meanwhile, so most of the way back is enough.
    const bool is_away = is_far(value) && beyond(value) > habit.back_share * beyond(stuck_at_);
    if (has(jam) && is_away && ++strays_ < habit.strays_to_be_usual) return stick(stuck_at_, true);
    // A sensor that thaws catches up with a jump. One that goes on smoothly may only have been resting.
    if (!has(jam) && is_smooth && readings_to_recover_ == habit.readings_to_recover)
        learn_run(habit.after_rest * static_cast<float>(longest_run_ + 1));
    --readings_to_recover_;
    return Verdict::usual;
}

// A value that a sensor keeps going back to, and is well in between, is a real level: a kettle, or a standby.
[[gnu::noinline]] Habits::Verdict Habits::begin_fault(float value, bool is_jam) {
    const bool is_new =
        changes_ < habit.changes_to_know_range || changes_ == habit.changes_to_know_range + habit.changes_to_be_well;
    if (value != stuck_at_ || is_marker(value) || (is_jam && !is_like_switching(value, lowest_, highest_))) {
        set(has_recurred, false);
    } else if (is_new) {
        if (!is_jam || has(has_recurred)) {
            rest_at(value);
            return Verdict::usual;
        }
        set(has_recurred, true);
    }
    return stick(value, is_jam);
}

void Habits::rest_at(float value) {
    take_in(value);
    stuck_at_ = value;
    set(jam, false);
    set(rests, true);
}

Habits::Verdict Habits::stick(float value, bool is_jam) {
    stuck_at_ = value;
    set(jam, is_jam);
    set(rests, false);
    changes_ = std::min(changes_, habit.changes_to_know_range);
    readings_to_recover_ = habit.readings_to_recover;
    return fault();
}

void Habits::freeze_at(double value) {
    stick(narrow(value), false);
}

void Habits::count_spikes(float change_before, float change) {
    const float size = std::abs(change);
    const bool leaps = size > habit.leap_steps * step_ && size > habit.leap_spans * span() &&
                       std::abs(change_before) < habit.calm_share * size && changes_ >= habit.changes_to_know_runs;
    if (!leaps && spikes_ == 0 && !has(leapt)) return;
    const bool is_spike = has(leapt) && std::abs(change_before + change) < habit.calm_share * size;
    const int most = 2 * habit.spikes_to_tell * habit.spike_weight;
    spikes_ = static_cast<uint16_t>(std::clamp(spikes_ + (is_spike ? habit.spike_weight : -1), 0, most));
    if (spikes_ == 0 || spikes_ > (habit.spikes_to_tell - 1) * habit.spike_weight) set(spiking, spikes_ > 0);
    set(leapt, leaps);
}

float Habits::margin() const {
    constexpr float rounding = 1e-6F;
    return std::max({habit.far_spans * (highest_ - lowest_), habit.far_steps * step_, rounding * std::abs(highest_)});
}

bool Habits::is_zero(double value) const {
    // The noise of a sensor that lives around zero must not pass for zero.
    constexpr float of_level = 0.1F;
    const float level = std::max(std::abs(lowest_), std::abs(highest_));
    return std::abs(value) <= std::min(habit.zero_steps * step_, of_level * level);
}

bool Habits::is_outside_range(double value) const {
    return highest_ >= lowest_ && beyond(narrow(value)) > margin();
}

bool Habits::is_wild(float value) const {
    return changes_ < habit.changes_to_know_range && changes_ >= habit.changes_to_know_runs && highest_ >= lowest_ &&
           beyond(value) > habit.wild_margins * margin();
}

bool Habits::is_far(float value) const {
    // A drop to zero is real, except the first long one of a sensor that has already shown that it sticks.
    const bool may_be_off = is_zero(value) && (!has(has_stuck) || has(has_been_off));
    return changes_ >= habit.changes_to_know_range && is_outside_range(value) && !may_be_off;
}

void Habits::persist(Archive& archive) {
    uint32_t longest_run = longest_run_;
    archive(7, changes_, 8, run_, 9, longest_run, 10, readings_to_recover_, 13, lowest_, 14, highest_, 15, step_, 16,
            stuck_at_, 17, spikes_, 18, strays_, 19, flags_);
    longest_run_ = static_cast<uint16_t>(std::min<uint32_t>(longest_run, UINT16_MAX));
}

}  // namespace decant
