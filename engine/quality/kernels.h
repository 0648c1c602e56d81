// The responses of windows and of interpolation. They are slow to work out, so each operator keeps those it has used.
#pragma once

#include <cstdint>
#include <map>
#include <tuple>

#include "engine/quality/colour.h"

namespace decant {

// How a result weighs the rows that it is made from.
enum class Kernel : uint8_t {
    box,   // All alike.
    ramp,  // A slope.
    ends,  // The last minus the one before the first.
    pick,  // One of them.
    line,  // Between two, in a straight line.
};

// A cache, and no state.
class Kernels {
public:
    // The variance of a window of `rows`, over what it would be if their errors were independent.
    double gain(Kernel kernel, double rows, const Colour& input);
    // Of one window after another, where each row is in `overlap` of them.
    Colour of_windows(Kernel kernel, double rows, double overlap, const Colour& input);
    // Of rows that are `step` input rows apart, and are held (`pick`) or interpolated (`line`).
    Colour of_resampling(Kernel kernel, double step, const Colour& input);

private:
    const Response& response(Kernel kernel, double rows, double step);

    std::map<std::tuple<Kernel, double, double>, Response> known_;
};

}  // namespace decant
