// The constants of MERGE USING auto. "Fitted" ones were chosen on the sets that docs/internals/cleaning.md names.
#pragma once

#include <cstdint>

namespace decant {

// A sigma is a standard deviation. An error is the standard deviation of the group's estimate for the sensor.
struct VoteConstants {
    // What is learned.
    double relation_memory = 5'000;  // Windows. Fitted.
    double step_memory = 1'000;      // Windows. Fitted.
    double drift_memory = 16;        // Windows. Fitted.
    double rough_memory = 8;         // Windows. Fitted.
    double windows_to_judge = 8;     // Windows that a relation or a usual step needs. Fitted.
    double prior_windows = 20;       // Windows that a first guess counts as. Fitted.
    double stiffness = 4;            // Times the scatter: the signal must vary so much to move a slope from 1. Fitted.
    double range_sigmas = 3;         // Sigmas of a signal: about the range that has been seen.
    double slope_doubt = 0.25;       // How far off a slope may be beyond that range. Fitted.
    double distance_clip = 9;        // Squared sigmas: the most that one window adds to a usual distance,
    double step_clip = 25;           // and to a usual step or error. Both fitted.
    double resolution_creep = 1.15;  // A ratio at each change. As for SMOOTH USING auto.
    double drift_sigmas = 2.5;       // Sigmas of drift, beyond which a window is suspect. Fitted.
    double doubted_weight = 0.05;    // Of a window: what a suspect or doubted one teaches. Fitted.
    double far_start = 5;            // Times the group's spread: a start so far off is unlearned. Fitted.
    double settled_windows = 1'000;  // Windows, after which it no longer is.
    uint32_t windows_between_changes = 256;  // Windows, after which a large group tries another neighbour.

    // When a sensor has left its group, and when it is back.
    double leave_sigmas = 7.5;           // Fitted: fewer doubt sound sensors, and more find a drift late.
    double trust_sigmas = 3;             // Normal noise is nearer 99.7% of the time.
    double caution = 10;                 // How much inexperience widens both. Fitted.
    double stuck_windows = 20;           // Windows of repeats, after which its calm shows nothing.
    uint32_t longest_probation = 5;      // Windows of agreement. Fitted.
    uint32_t windows_to_appeal = 10;     // Windows in which a majority agrees with itself. Fitted.
    uint32_t windows_to_be_usual = 100;  // Windows of doubt, after which it is learned. As for a range.
    uint32_t close_windows = 1'000;      // The same, where a neighbour follows it closely. Fitted.
    uint16_t windows_to_alert = 10;      // Windows. A local event that is overruled is shorter. Fitted.

    // What shows that it is at fault.
    double jump_sigmas = 8;              // Usual steps. Normal noise makes none as large.
    double jump_errors = 3;              // Errors: the one step takes it out of the group. Fitted.
    double jump_records = 2;             // Times the largest step that it has been believed to make. Fitted.
    double record_growth = 1.5;          // The most that one step raises that, so that a missed fault cannot. Fitted.
    uint32_t windows_to_believe = 20;    // Windows. A kept jump that lasts so long raises it to twice its size. Fitted.
    double calm_share = 0.1;             // Of a jump: the step before it is smaller. Fitted.
    double hold_ratio = 1.9;             // A jump holds while the offset is within this factor of it. Fitted.
    uint32_t longest_pulse = 5;          // Windows. As for SMOOTH USING auto.
    uint32_t windows_to_be_drift = 100;  // Windows. A twin that strays for less may have seen something. Fitted.
    double drift_share = 0.5;            // Sigmas of the signal: by then a drift is less, and an event more. Fitted.
    double ramp_steps = 4;               // Usual steps. 99.99% of those of normal noise are smaller.
    uint32_t windows_to_be_ramp = 3;     // Windows of such steps, all alike. Noise seldom makes so many.
    double flood_levels = 3;             // Times the group's estimate: a flood adds more, and a bias less. Fitted.
    double idle_share = 0.03;            // Of a reading: a machine that idles draws less. As for SMOOTH USING auto.
    double standby_share = 0.1;          // Of the higher level: a standby draws less. A round figure.
    double steady_share = 0.08;          // Of a jump: the mean step five windows on. The jump alone leaves 0.064.
    uint32_t switches_to_be_load = 2;    // Lasting jumps to or from a standby. By design, the first may be a bias.
    double rough_steps = 8;              // Usual steps, on average over the last few. Fitted.
    double rough_errors = 1.5;           // The same steps, in errors: above this a repair is the better value.
    double rough_offset = 1;             // Errors. A noisy reading that is nearer than this is kept.
    double tame_steps = 8;               // Usual steps. Normal noise makes none as large.

    // The share of a signal's variance that its best neighbour leaves unexplained. All are fitted.
    double skill = 0.5;                // Below this the group may overrule it.
    double close_skill = 0.05;         // Below this that neighbour follows it closely.
    double twin_skill = 0.01;          // Below this they are twins, if also
    double twin_persistence = 0.5;     // their differences are more noise than wander, from 0 to 1,
    double windows_to_be_twins = 500;  // and have been for so many windows.

    // How wide the bar of a repair is. All are fitted, so that it holds the truth on the motes.
    double repair_margin = 1.3;    // A factor on the variance.
    double tail_growth = 4;        // Its growth with inexperience, and as the signal moves on.
    double persistence_power = 8;  // Only misses that last very long widen it.
};

constexpr VoteConstants voting;

}  // namespace decant
