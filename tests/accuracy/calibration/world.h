// Simulated sensors whose truth is known. The noise has a standard deviation of 1, and they report once a second.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace decant::calibration {

enum class Signal : uint8_t { flat, trending, periodic, stepping, slow };
// `correlated` is declared, and the three after it are not.
enum class Noise : uint8_t { normal, skewed, correlated, slightly_red, red, flicker };

struct Conditions {
    Signal signal = Signal::flat;
    Noise noise = Noise::normal;
    double loss = 0;
    bool in_blocks = false;
    bool understated = false;  // NOISE is declared at a third of the truth.

    [[nodiscard]] std::string text() const;
    // What a user would declare of the noise.
    [[nodiscard]] std::string declaration() const {
        if (understated) return "NOISE 0.333";
        return noise == Noise::correlated ? "NOISE 1 CORRELATION 0.9" : "";
    }
};

// Sensors come in rooms of four, which share a signal but for an offset.
constexpr size_t sensor_count = 40;
constexpr size_t sensors_per_room = 4;
constexpr double signal_level = 20;

// Each is by second, then sensor. The truth does not depend on the seed.
struct World {
    World(const Conditions& conditions, size_t seconds, uint64_t seed);

    std::vector<double> truth;
    std::vector<float> noise;
    std::vector<float> other_noise;  // Of a second measurement of the same thing.
    std::vector<bool> arrives;
};

}  // namespace decant::calibration
