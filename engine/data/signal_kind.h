// What a measurement's values mean, which decides how they may be averaged, filled and judged.
#pragma once

#include <cmath>
#include <cstdint>

namespace decant {

enum class SignalKind : uint8_t {
    level,    // Nothing is declared.
    counter,  // It only rises.
    angle,    // A direction in degrees.
    pulses,   // Bursts and runs of zero are signal.
    steps,    // Every level is real, and holds until the next.
};

constexpr double full_turn = 360;

// The shorter way round from one direction to another, from -180 to 180.
inline double turn_between(double from, double to) {
    return std::remainder(to - from, full_turn);
}

// The same direction, from 0 up to 360.
inline double normal_angle(double degrees) {
    const double angle = degrees - (full_turn * std::floor(degrees / full_turn));
    return angle == full_turn ? 0 : angle;
}

}  // namespace decant
