#include "engine/quality/kernels.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <tuple>

#include "engine/base/limits.h"
#include "engine/data/value.h"

namespace decant {
namespace {

// Rounds to within 5%, which leaves few different responses to work out.
double coarse(double x) {
    return std::exp2(std::round(8 * std::log2(x)) / 8);
}

double coarse_count(double count) {
    return std::max(1.0, std::round(count > 32 ? coarse(count) : count));
}

double window_power(Kernel kernel, double rows, double frequency) {
    const double angle = std::numbers::pi * frequency;
    const double box = std::sin(rows * angle) / std::sin(angle);
    switch (kernel) {
        case Kernel::box: return squared(box);
        case Kernel::ramp:
            return squared(((rows * std::cos(rows * angle)) - (box * std::cos(angle))) / std::sin(angle));
        case Kernel::ends: return squared(std::sin(rows * angle));
        default: return 1;
    }
}

double image_power(Kernel kernel, double frequency) {
    const double held = squared(std::sin(std::numbers::pi * frequency) / (std::numbers::pi * frequency));
    return kernel == Kernel::line ? squared(held) : held;
}

// The response of a kernel. 0 rows means interpolation.
const Response& response(Kernel kernel, double rows, double step) {
    thread_local std::map<std::tuple<Kernel, double, double>, Response> known;
    const std::tuple key(kernel, rows, step);
    if (const auto found = known.find(key); found != known.end()) return found->second;
    if (known.size() >= limits::kept_responses) known.clear();
    const auto power = [&](double frequency) {
        return rows > 0 ? window_power(kernel, rows, frequency) : image_power(kernel, frequency);
    };
    return known.try_emplace(key, power, step, rows > 0 ? 0.5 : 16 / step).first->second;
}

}  // namespace

double window_gain(Kernel kernel, double rows, const Colour& input) {
    if (input.is_white() || kernel == Kernel::pick || (rows < 2 && kernel != Kernel::ends)) return 1;
    return response(kernel, coarse_count(rows), 1).gain(input);
}

Colour colour_of_windows(Kernel kernel, double rows, double overlap, const Colour& input) {
    const bool keeps_white = kernel == Kernel::pick || (overlap <= 1 && kernel != Kernel::ends);
    if (input.is_white() && keeps_white) return white;
    const double step = coarse_count(rows / overlap);
    const double size = std::max(std::round(step * overlap), kernel == Kernel::ramp ? 2.0 : 1.0);
    if (step == 1 && (kernel == Kernel::pick || (size == 1 && kernel == Kernel::box))) return input;
    return response(kernel, size, step).colour(input);
}

Colour colour_of_resampling(Kernel kernel, double step, const Colour& input) {
    constexpr double finest_step = 1e-4;
    if (!(coarse(step) < 1))
        return colour_of_windows(Kernel::pick, std::min(step, double{limits::window_rows}), 1, input);
    return response(kernel, 0, coarse(std::max(step, finest_step))).colour(input);
}

}  // namespace decant
