// The numbers of a plan that may change while it runs. They are neither plan nor state.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "engine/state/archive.h"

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

// The values of the sensors that have their own, by key.
using OwnValues = std::map<std::string, std::vector<double>, std::less<>>;

// In `changes`, a sensor with no values goes back to the query's.
inline void update_own(OwnValues& own, const OwnValues& changes) {
    for (const auto& [key, values] : changes) {
        if (values.empty())
            own.erase(key);
        else
            own[key] = values;
    }
}

struct Parameters {
    uint64_t epoch = 0;  // Counts the swaps so far. A proposal carries the epoch that it was worked out for.
    std::vector<double> values;
    OwnValues own{};  // A proposal has only those that change.

    [[nodiscard]] const std::vector<double>& of(std::string_view key) const {
        const auto found = own.find(key);
        return found != own.end() ? found->second : values;
    }
    void persist(Archive& archive) { archive(1, epoch, 2, values, 3, own); }
};

// A size in a plan: fixed, or one of the parameters.
struct Quantity {
    static constexpr size_t not_tuned = SIZE_MAX;
    static constexpr size_t tuned_upstream = SIZE_MAX - 1;  // Tuned by the query that this one reads.

    int64_t largest = 0;
    size_t parameter = not_tuned;
    std::string text{};

    [[nodiscard]] bool tuned() const { return parameter != not_tuned; }
    [[nodiscard]] int64_t in(const std::vector<double>& values) const {
        return parameter < tuned_upstream ? static_cast<int64_t>(values.at(parameter)) : largest;
    }
    [[nodiscard]] int64_t in(const Parameters& parameters) const { return in(parameters.values); }
};

// A sampling rate, the width of a deadband or a tolerance: fixed, or one of the parameters.
struct Rate {
    double lowest = 1;
    double highest = 1;
    size_t parameter = Quantity::not_tuned;
    std::string text{};

    [[nodiscard]] bool tuned() const { return parameter != Quantity::not_tuned; }
    [[nodiscard]] double in(const std::vector<double>& values) const {
        return tuned() ? values.at(parameter) : highest;
    }
};

}  // namespace decant
