// The columns that one predictor becomes in a regression.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace decant {

struct ModelTerm {
    enum class Kind : uint8_t { powers, spline, levels };
    static constexpr size_t highest_degree = 10;

    size_t predictor = 0;
    Kind kind = Kind::powers;
    size_t degree = 1;
    double lowest = 0;  // The predictor's range in training.
    double highest = 0;
    bool is_centred = true;
    std::vector<std::string> levels{};  // The first has no column. A value is a place among them.

    [[nodiscard]] size_t width() const;
    // A spline's first column is its straight line. A ridge on the others is the penalty on second differences.
    [[nodiscard]] bool is_penalised() const { return kind == Kind::spline; }
    [[nodiscard]] bool is_straight() const { return kind == Kind::powers && degree == 1; }
    // How far a value is outside the trained range, in lengths of that range.
    [[nodiscard]] double overshoot(double value) const;
    void expand(double value, std::span<double> columns) const;
    // Converts the coefficients of this term's columns to those of 1, x, x^2 and so on.
    [[nodiscard]] std::vector<double> plain_coefficients(std::span<const double> coefficients) const;

private:
    [[nodiscard]] double centre() const { return is_centred ? (lowest / 2) + (highest / 2) : 0; }
    [[nodiscard]] double scale() const;
};

}  // namespace decant
