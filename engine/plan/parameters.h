// The numbers of a plan that may change while it runs. They are neither plan nor state.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace decant {

// One AUTO of a query.
struct Tunable {
    enum class Unit : uint8_t { nanoseconds, rows, share, value };

    std::string name;
    Unit unit = Unit::rows;
    double lowest = 0;
    double highest = 0;
    double start = 0;
    int64_t step = 1;  // A size must be a multiple of it.

    [[nodiscard]] std::string text(double value) const;
};

struct Parameters {
    uint64_t epoch = 0;  // Counts the swaps so far. A proposal carries the epoch that it was worked out for.
    std::vector<double> values;
};

// A size in a plan: fixed, or one of the parameters.
struct Quantity {
    static constexpr size_t not_tuned = SIZE_MAX;
    static constexpr size_t tuned_upstream = SIZE_MAX - 1;  // Tuned by the query that this one reads.

    int64_t largest = 0;
    size_t parameter = not_tuned;
    std::string text{};

    [[nodiscard]] bool tuned() const { return parameter != not_tuned; }
    [[nodiscard]] int64_t in(const Parameters& parameters) const {
        return parameter < tuned_upstream ? static_cast<int64_t>(parameters.values.at(parameter)) : largest;
    }
};

// A sampling rate or the width of a deadband: fixed, or one of the parameters.
struct Rate {
    double lowest = 1;
    double highest = 1;
    size_t parameter = Quantity::not_tuned;
    std::string text{};

    [[nodiscard]] double in(const Parameters& parameters) const {
        return parameter != Quantity::not_tuned ? parameters.values.at(parameter) : highest;
    }
};

}  // namespace decant
