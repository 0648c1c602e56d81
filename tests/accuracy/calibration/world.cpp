#include "tests/accuracy/calibration/world.h"

#include <array>
#include <boost/random/exponential_distribution.hpp>
#include <boost/random/normal_distribution.hpp>
#include <boost/random/uniform_real_distribution.hpp>
#include <fmt/format.h>
#include <numbers>
#include <random>

namespace decant::calibration {
namespace {

// Boost's distributions, unlike the standard's, give the same numbers everywhere.
class Dice {
public:
    explicit Dice(uint64_t seed) : engine_(seed) {}
    double uniform(double low, double high) { return boost::random::uniform_real_distribution(low, high)(engine_); }
    double normal() { return boost::random::normal_distribution()(engine_); }
    double exponential() { return boost::random::exponential_distribution()(engine_); }

private:
    std::mt19937_64 engine_;
};

std::vector<double> room_signal(Signal signal, size_t seconds, Dice& dice) {
    const double slope = dice.uniform(0.01, 0.1);
    const double period = dice.uniform(100, 400) * (signal == Signal::slow ? 10 : 1);
    const double phase = dice.uniform(0, period);
    double plateau = 0;
    std::vector<double> values(seconds, signal_level);
    for (size_t i = 0; i < seconds; ++i) {
        const auto at = static_cast<double>(i);
        if (signal == Signal::trending) values[i] += slope * at;
        if (signal == Signal::periodic || signal == Signal::slow)
            values[i] += 5 * std::sin(2 * std::numbers::pi * (at + phase) / period);
        if (signal != Signal::stepping) continue;
        if (dice.uniform(0, 500) < 1) plateau += std::copysign(dice.uniform(3, 15), -plateau);
        values[i] += plateau;
    }
    return values;
}

std::vector<float> autoregressive(double correlation, size_t count, Dice& dice) {
    std::vector<float> values(count);
    for (size_t i = 0; i < count; ++i) {
        double value = dice.normal();
        if (i >= sensor_count)
            value = (correlation * values[i - sensor_count]) + (std::sqrt(1 - (correlation * correlation)) * value);
        values[i] = static_cast<float>(value);
    }
    return values;
}

// Processes that are each four times as slow as the last add up to 1/f, from 0.5 to 8,192 readings.
std::vector<float> flicker(size_t count, Dice& dice) {
    constexpr int terms = 8;
    std::vector<float> values(count);
    for (int term = 0; term < terms; ++term) {
        const std::vector<float> part = autoregressive(std::exp(-2 / std::pow(4, term)), count, dice);
        for (size_t i = 0; i < count; ++i) values[i] += part[i] / std::sqrt(float{terms});
    }
    return values;
}

std::vector<float> make_noise(Noise noise, size_t count, Dice& dice) {
    if (noise == Noise::flicker) return flicker(count, dice);
    if (noise == Noise::slightly_red) return autoregressive(0.5, count, dice);
    if (noise != Noise::skewed) return autoregressive(noise == Noise::normal ? 0 : 0.9, count, dice);
    std::vector<float> values(count);
    for (float& value : values) value = static_cast<float>(dice.exponential() - 1);
    return values;
}

// Blocks of 4 to 250 readings, of which each doubling is as common.
void lose_blocks(std::vector<bool>& arrives, double loss, Dice& dice) {
    constexpr double shortest = 4;
    constexpr double longest = 250;
    const double mean_length = (longest - shortest) / std::log(longest / shortest);
    for (size_t sensor = 0; sensor < sensor_count; ++sensor) {
        for (size_t i = sensor; i < arrives.size();) {
            i += sensor_count * (1 + static_cast<size_t>(dice.exponential() * mean_length * (1 - loss) / loss));
            const auto length = static_cast<size_t>(shortest * std::pow(longest / shortest, dice.uniform(0, 1)));
            for (size_t lost = 0; lost < length && i < arrives.size(); ++lost, i += sensor_count) arrives[i] = false;
        }
    }
}

}  // namespace

std::string Conditions::text() const {
    constexpr std::array signal_names{"flat", "trending", "periodic", "stepping", "slow"};
    constexpr std::array noise_names{"normal", "skewed", "correlated", "AR(1) 0.5", "AR(1) 0.9", "flicker"};
    return fmt::format("{} signal, {} noise, {:.0f}% loss{}{}", signal_names.at(static_cast<size_t>(signal)),
                       noise_names.at(static_cast<size_t>(noise)), 100 * loss, in_blocks ? " in blocks" : "",
                       understated ? ", NOISE understated" : "");
}

World::World(const Conditions& conditions, size_t seconds, uint64_t seed)
    : truth(seconds * sensor_count), arrives(truth.size(), true) {
    Dice dice(static_cast<uint64_t>(conditions.signal));
    std::vector<double> room;
    for (size_t sensor = 0; sensor < sensor_count; ++sensor) {
        if (sensor % sensors_per_room == 0) room = room_signal(conditions.signal, seconds, dice);
        const double offset = dice.normal() / 2;
        for (size_t i = 0; i < seconds; ++i) truth[(i * sensor_count) + sensor] = room[i] + offset;
    }
    dice = Dice(seed + 100);
    noise = make_noise(conditions.noise, truth.size(), dice);
    other_noise = make_noise(conditions.noise, truth.size(), dice);
    // A sensor that has never been heard cannot be missed.
    if (conditions.in_blocks)
        lose_blocks(arrives, conditions.loss, dice);
    else
        for (size_t i = sensor_count; i < arrives.size(); ++i) arrives[i] = dice.uniform(0, 1) >= conditions.loss;
}

}  // namespace decant::calibration
