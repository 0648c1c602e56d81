#include "cleaning/model/term.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace decant {
namespace {

constexpr size_t segments = 8;

// Cubic B-splines on equal segments of [-1, 1], summed twice. Past the ends they go on straight.
void expand_spline(double place, std::span<double> columns) {
    const double along = (place + 1) / 2 * segments;
    const double inside = std::clamp<double>(along, 0, segments);
    const size_t first = std::min(static_cast<size_t>(inside), segments - 1);
    const double f = inside - static_cast<double>(first);
    const double g = 1 - f;
    const std::array values{g * g * g, (3 * f * f * (f - 2)) + 4, (3 * g * g * (g - 2)) + 4, f * f * f};
    const std::array slopes{-3 * g * g, f * ((9 * f) - 12), -g * ((9 * g) - 12), 3 * f * f};
    columns[0] = place;
    for (size_t knot = 1; knot < columns.size(); ++knot) {
        double sum = 0;
        for (size_t i = 0; i < values.size(); ++i)
            if (first + i > knot)
                sum += static_cast<double>(first + i - knot) * (values.at(i) + ((along - inside) * slopes.at(i)));
        columns[knot] = sum / 6;
    }
}

// A polynomial soon runs wild outside its range, so from a little way out it goes on straight.
void expand_powers(double place, std::span<double> columns) {
    constexpr double reach = 1.5;
    const double inside = std::clamp(place, -reach, reach);
    double lower = 1;
    for (size_t power = 1; power <= columns.size(); ++power) {
        columns[power - 1] = power == 1 ? place : lower * (inside + (static_cast<double>(power) * (place - inside)));
        lower *= inside;
    }
}

}  // namespace

size_t ModelTerm::width() const {
    if (kind == Kind::levels) return levels.size() - 1;
    return kind == Kind::spline ? segments + 2 : degree;
}

double ModelTerm::scale() const {
    return std::max(std::abs(highest - centre()), std::abs(lowest - centre()));
}

double ModelTerm::overshoot(double value) const {
    return kind == Kind::levels ? 0 : std::max({0.0, value - highest, lowest - value}) / (highest - lowest);
}

void ModelTerm::expand(double value, std::span<double> columns) const {
    if (kind == Kind::spline) return expand_spline((value - centre()) / scale(), columns);
    if (kind == Kind::powers) return expand_powers((value - centre()) / scale(), columns);
    for (size_t level = 1; level < levels.size(); ++level)
        columns[level - 1] = value == static_cast<double>(level) ? 1 : 0;
}

// Horner's rule on polynomials. The sums cancel, so they take the longest type.
std::vector<double> ModelTerm::plain_coefficients(std::span<const double> coefficients) const {
    std::vector<long double> sums(coefficients.size() + 1);
    for (size_t power = coefficients.size(); power-- > 0;) {
        sums[0] += coefficients[power];
        for (size_t i = sums.size(); i-- > 0;) sums[i] = ((i > 0 ? sums[i - 1] : 0) - (sums[i] * centre())) / scale();
    }
    return {sums.begin(), sums.end()};
}

}  // namespace decant
