// The responses of windows and of interpolation. They are slow to work out, so each thread keeps those it has used.
#pragma once

#include <cstdint>

#include "engine/data/colour.h"

namespace decant {

// How a result weighs the rows that it is made from.
enum class Kernel : uint8_t {
    box,   // All values count alike.
    ramp,  // A slope.
    ends,  // The last minus the one before the first.
    pick,  // One value is picked.
    line,  // A straight line between two values.
};

// The variance of a window of `rows`, over what it would be if their errors were independent.
double window_gain(Kernel kernel, double rows, const Colour& input);
// The colour of successive windows, where each row is in `overlap` of them.
Colour colour_of_windows(Kernel kernel, double rows, double overlap, const Colour& input);
// The colour of rows that are `step` input rows apart, and are held (`pick`) or interpolated (`line`).
Colour colour_of_resampling(Kernel kernel, double step, const Colour& input);

}  // namespace decant
