// The constants of SMOOTH USING auto. "Fitted" ones were chosen on the sets that docs/internals/cleaning.md names.
#pragma once

#include <cstddef>
#include <cstdint>

namespace decant {

struct MendConstants {
    // Which readings leave the signal's path. A cost is minus the logarithm of a probability.
    double least_outlier_share = 2e-4;   // A probability. Fitted.
    double outlier_after_outlier = 0.3;  // A probability. Fitted.
    size_t longest_burst = 5;            // Readings. Half of the delay.
    double step_cost = 4;                // A cost. Fitted.
    double wild_readings_in_step = 3;    // Readings. Fewer would make a burst a step up and a step down.
    double wild_breadth = 18;            // Any of four orders of size is as likely, up or down: 2 ln 10,000.
    double least_wild_sigmas = 5;        // Standard deviations. As for a step.
    double likeness_cost = 1.5;          // A cost, for outliers that are alike. Fitted.
    int grades = 7;                      // Each grade of roughness has three times the standard deviation of the last.
    double grade_cost = 2;               // A cost. Fitted.
    double calm_roughness = 10;          // A ratio. A calm signal seldom grows so much rougher at once.
    double sudden_grade_cost = 12;       // A cost, for each grade beyond that. Fitted.
    double leap_sigmas = 6;              // Standard deviations, beyond which a fleeting reading is doubted. Fitted.
    double back_share = 0.25;            // Of such a leap: the signal is back when less than this is left. Fitted.

    // Which of those are faults.
    double blip = 2.5;                // Steps of the resolution. By design, a blip within about two is noise.
    double resolution_creep = 1.15;   // A ratio at each change: many sensors are coarser at higher readings. Fitted.
    double bold_share = 0.005;        // The share of good readings that are bolder than `bold_`. Fitted.
    double bold_rise = 1.15;          // A ratio: `bold_` doubles after five bolder readings.
    double times_bold = 2.5;          // A ratio. A fault is so much bolder. Fitted.
    double least_bold = 2.5;          // Standard deviations. Normal noise has 2.8.
    double most_bold = 16;            // Standard deviations, so that a wild reading is a fault in any signal.
    double return_share = 0.15;       // Of a fault's height: the signal goes on within this of where it was. Fitted.
    double square_share = 0.25;       // Of a pulse's height: its top is flat within this. Fitted.
    double idle_share = 0.03;         // Of a pulse's height: a machine that idles draws less. A round figure.
    double start_ratio = 2;           // A ratio: two starts of one machine are so alike in height. A round figure.
    uint32_t pulses_to_be_cycle = 5;  // Square pulses running, all of one height. A round figure.
    double memory = 1'000;            // Readings.
    double prior_spikes = 3;     // Spikes. A new sensor has yet to show that it has none, so two running may be chance.
    double least_bursts = 1e-3;  // The share of readings that begin a real pulse, in any signal. Fitted.
    double burst_excess = 6;     // A ratio: bursts that are so much more common than chance makes them are real.
};

constexpr MendConstants mending;

}  // namespace decant
