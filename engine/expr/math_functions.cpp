#include "engine/expr/math_functions.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace decant {
namespace {

using Arguments = MathFunction::Arguments;
constexpr double radians_per_degree = std::numbers::pi / 180;

template <class Function>
MathFunction unary(std::string name, Function /*function*/) {
    return {std::move(name), 1, 1, [](Arguments in, std::span<double> out) {
                for (size_t row = 0; row < out.size(); ++row) out[row] = Function{}(in[0][row]);
            }};
}

// With more than two arguments, it folds from the left. A null anywhere gives null.
template <class Function>
MathFunction binary(std::string name, size_t most, Function /*function*/) {
    return {std::move(name), 2, most, [](Arguments in, std::span<double> out) {
                std::ranges::copy(in[0], out.begin());
                for (const auto& next : in.subspan(1))
                    for (size_t row = 0; row < out.size(); ++row)
                        out[row] = std::isunordered(out[row], next[row]) ? NAN : Function{}(out[row], next[row]);
            }};
}

void round_to_digits(Arguments in, std::span<double> out) {
    for (size_t row = 0; row < out.size(); ++row) {
        const double scale = in.size() > 1 ? std::pow(10.0, std::trunc(in[1][row])) : 1;
        out[row] = std::round(in[0][row] * scale) / scale;
    }
}

// The distance by the haversine formula, on a sphere of the Earth's mean radius.
void distance_in_metres(Arguments in, std::span<double> out) {
    constexpr double earth_radius_m = 6'371'008.8;
    for (size_t row = 0; row < out.size(); ++row) {
        const double from = in[0][row] * radians_per_degree;
        const double to = in[2][row] * radians_per_degree;
        const double north = std::sin((to - from) / 2);
        const double east = std::sin((in[3][row] - in[1][row]) * radians_per_degree / 2);
        const double chord = std::sqrt((north * north) + (std::cos(from) * std::cos(to) * east * east));
        out[row] = 2 * earth_radius_m * std::asin(std::min(chord, 1.0));
    }
}

}  // namespace

const std::vector<MathFunction>& math_functions() {
    static const std::vector<MathFunction> functions{
        unary("abs", [](double x) { return std::abs(x); }),
        unary("sign", [](double x) { return x == 0 || std::isnan(x) ? x : std::copysign(1.0, x); }),
        unary("floor", [](double x) { return std::floor(x); }),
        unary("ceil", [](double x) { return std::ceil(x); }),
        {"round", 1, 2, round_to_digits},
        unary("sqrt", [](double x) { return std::sqrt(x); }),
        unary("exp", [](double x) { return std::exp(x); }),
        unary("ln", [](double x) { return std::log(x); }),
        unary("log", [](double x) { return std::log(x); }),
        unary("log2", [](double x) { return std::log2(x); }),
        unary("log10", [](double x) { return std::log10(x); }),
        binary("pow", 2, [](double x, double y) { return std::pow(x, y); }),
        binary("power", 2, [](double x, double y) { return std::pow(x, y); }),
        binary("least", SIZE_MAX, [](double x, double y) { return std::min(x, y); }),
        binary("greatest", SIZE_MAX, [](double x, double y) { return std::max(x, y); }),
        unary("sin", [](double x) { return std::sin(x); }),
        unary("cos", [](double x) { return std::cos(x); }),
        unary("tan", [](double x) { return std::tan(x); }),
        unary("asin", [](double x) { return std::asin(x); }),
        unary("acos", [](double x) { return std::acos(x); }),
        unary("atan", [](double x) { return std::atan(x); }),
        binary("atan2", 2, [](double y, double x) { return std::atan2(y, x); }),
        unary("radians", [](double x) { return x * radians_per_degree; }),
        unary("degrees", [](double x) { return x / radians_per_degree; }),
        {"pi", 0, 0, [](Arguments, std::span<double> out) { std::ranges::fill(out, std::numbers::pi); }},
        {"distance", 4, 4, distance_in_metres},
    };
    return functions;
}

}  // namespace decant
