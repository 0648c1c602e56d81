// The constants of MERGE USING auto. "Fitted" ones were chosen on the sets that docs/internals/cleaning.md names.
#pragma once

#include <cstdint>

namespace decant {

struct VoteConstants {
    // When a sensor has left its group, and when it is back.
    double leave_sigmas = 6;             // Standard deviations. Normal noise is so far out once in 500 million.
    double trust_sigmas = 3;             // Standard deviations. Half of that.
    double windows_to_judge = 8;         // Windows that a relation or a usual step needs. Fitted.
    uint32_t longest_probation = 5;      // Windows of agreement. Fitted.
    uint32_t windows_to_appeal = 10;     // Windows in which a majority agrees with itself. Fitted.
    uint32_t windows_to_be_usual = 100;  // Windows of doubt, after which it is learned. As for a sensor's range.
    uint32_t close_windows = 1'000;      // The same, where a neighbour follows it closely. Fitted.
    double drift_sigmas = 2.5;           // Standard deviations of drift, beyond which a window teaches little. Fitted.
    double doubted_weight = 0.05;        // Of a window, in what is learned. Fitted.

    // What shows that it is at fault.
    double jump_sigmas = 12;        // Usual steps. Fitted.
    double jump_errors = 3;         // Errors of a repair: the one step takes it out of the group. Fitted.
    double record_growth = 1.5;     // The most that one step raises that record by, so that a missed fault does not.
    double jump_records = 2;        // Times the largest step that it has been believed to make. Fitted.
    double calm_share = 0.1;        // Of a jump: the step before it is smaller. Fitted.
    double hold_ratio = 2;          // A jump holds while the offset is within this factor of it. Fitted.
    uint32_t longest_pulse = 5;     // Windows. As for SMOOTH USING auto.
    double rough_steps = 8;         // Usual steps, on average over the last few. Fitted.
    double rough_errors = 1.5;      // The same steps, in errors of a repair: above this a repair is the better value.
    double rough_offset = 1;        // Errors of a repair. A noisy reading that is nearer than this is kept.
    double tame_steps = 8;          // Usual steps. Normal noise makes none as large.
    double skill = 0.5;             // The share of a signal's variance that neighbours may leave unexplained. Fitted.
    double close_skill = 0.05;      // The same, for a neighbour that follows it closely. Fitted.
    double twin_skill = 0.01;       // The same, where a smooth departure is overruled too. Fitted.
    double twin_steps = 1.5;        // Usual steps. The scatter between two sensors with only white noise is 1.
    double twin_persistence = 0.5;  // Above this the misses of the group last, and so are no mere noise.
    double windows_to_be_twins = 500;  // Windows. Fitted.
    double twin_reach = 3;  // Standard deviations of the signal: about the range that the group has predicted.

    uint16_t windows_to_alert = 10;  // Windows. A local event that is overruled by mistake is shorter. Fitted.

    // How wide the bar of a repair is. All are fitted, so that it holds the truth on the motes.
    double repair_margin = 1.3;    // A factor on the variance.
    double tail_growth = 4;        // Its growth with inexperience, and as the signal moves on.
    double persistence_power = 8;  // Only misses that last very long widen it.

    // How long it remembers.
    double relation_memory = 5'000;          // Windows. Fitted.
    double step_memory = 1'000;              // Windows. Fitted.
    double drift_memory = 16;                // Windows. Fitted.
    uint32_t windows_between_changes = 256;  // Windows, after which a large group tries another neighbour.
};

constexpr VoteConstants voting;

}  // namespace decant
