// The functions of real numbers that expressions can call. Each works on whole columns.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace decant {

struct MathFunction {
    using Arguments = std::span<const std::span<const double>>;

    std::string name;
    size_t fewest;
    size_t most;
    // Outside its domain a function may give NaN or infinity: the caller turns those into null.
    void (*apply)(Arguments arguments, std::span<double> out);
};

const std::vector<MathFunction>& math_functions();

}  // namespace decant
