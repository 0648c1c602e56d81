// What a sensor's column usually does, and whether it has now left that for long: jammed, frozen or spiking.
// Health and the `auto` methods share it, so that they name the same faults.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

#include "engine/data/signal_kind.h"
#include "engine/state/archive.h"

namespace decant {

// A number such as 7999, -9999 or 65535, by which loggers say that they have no reading.
bool is_marker(double value);

class Habits {
public:
    enum class Verdict : uint8_t {
        usual,
        far,        // Far outside all that the sensor has shown, and not jammed so far.
        repeating,  // Repeated for longer than ever before, and not frozen so far.
        frozen,
        jammed,
    };

    // `before` is the reading before this one. Neither is null.
    Verdict take(double before, double value, SignalKind kind);

    // A spike is a leap out of calm, and straight back. Call it with the last two changes, for each reading.
    void count_spikes(float change_before, float change);

    // For a column that has hardly ever changed, of which only other sensors can tell.
    void freeze_at(double value);

    // The fault has begun, and the sensor has not yet had two readings at other values.
    [[nodiscard]] bool is_stuck() const { return readings_to_recover_ > 0; }
    [[nodiscard]] bool is_jammed() const { return is_stuck() && has(jam); }
    [[nodiscard]] bool is_spiking() const { return has(spiking); }
    // It stops counting soon after 100.
    [[nodiscard]] uint32_t changes() const { return changes_; }
    [[nodiscard]] uint32_t run() const { return run_; }
    [[nodiscard]] uint32_t longest_run() const { return longest_run_; }
    [[nodiscard]] double span() const { return highest_ > lowest_ ? double{highest_} - lowest_ : 0; }
    // The value is zero, as far as this sensor can tell. A machine that is off reads so, and is not at fault.
    [[nodiscard]] bool is_zero(double value) const;
    [[nodiscard]] bool is_outside_range(double value) const;

    // Its tags are those that Health's own fields leave free.
    void persist(Archive& archive);

private:
    enum Flag : uint8_t {
        jam = 1,            // The present or last fault was a jam.
        abrupt = 2,         // The last change was large beside the range.
        leapt = 4,          // The last change was large beside the usual step.
        spiking = 8,        // Until the spikes have all been forgiven.
        has_stuck = 16,     // It has had a long fault.
        has_been_off = 32,  // It has rested at zero.
        has_recurred = 64,  // The last two jams were at the same value.
        rests = 128,        // `stuck_at_` is a level at which it may rest.
    };

    [[nodiscard]] bool has(Flag flag) const { return (flags_ & flag) != 0; }
    void set(Flag flag, bool is_set) { flags_ = static_cast<uint8_t>(is_set ? flags_ | flag : flags_ & ~flag); }

    Verdict repeat(float value, bool may_stick);
    Verdict change(float before, float value, float size);
    Verdict change_while_stuck(float value, float size);
    Verdict stray(float before, float value);
    Verdict begin_fault(float value, bool is_jam);
    void end_run(float value, float size);
    void rest_at(float value);
    void take_in(float value);
    [[nodiscard]] bool is_at_limit(float value) const;
    // Absurdly far outside a range that is still too young to call anything far.
    [[nodiscard]] bool is_wild(float value) const;
    // An error code in such a range.
    [[nodiscard]] bool is_early_code(float value, bool may_stick) const;
    Verdict stick(float value, bool is_jam);
    [[nodiscard]] Verdict fault() const { return has(jam) ? Verdict::jammed : Verdict::frozen; }
    [[nodiscard]] float margin() const;
    [[nodiscard]] float beyond(float value) const { return std::max(lowest_ - value, value - highest_); }
    [[nodiscard]] bool is_far(float value) const;
    [[nodiscard]] bool is_long_run() const;
    void learn_run(float run);
    [[nodiscard]] bool may_rest_at(float value) const;

    // Single precision keeps a sensor small, and is enough for a range.
    float lowest_ = std::numeric_limits<float>::max();
    float highest_ = std::numeric_limits<float>::lowest();
    float step_ = 0;  // The median size of a change.
    float stuck_at_ = 0;
    uint32_t run_ = 0;  // Repeats of the last reading.
    uint16_t longest_run_ = 0;
    uint16_t spikes_ = 0;  // Rises at each spike, and falls by one at each other reading.
    uint8_t changes_ = 0;
    uint8_t strays_ = 0;  // Readings far outside the range, since the range last took one in.
    uint8_t readings_to_recover_ = 0;
    uint8_t flags_ = 0;
};

// A double as a float, where the extremes of a double would overflow.
inline float narrow(double value) {
    constexpr double most = 1e37;
    return static_cast<float>(std::clamp(value, -most, most));
}

}  // namespace decant
