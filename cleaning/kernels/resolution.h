// The smallest change that a sensor can show. However steady its readings are, such a change is no outlier.
#pragma once

#include "engine/data/quality.h"

namespace decant {

// From one value alone: its last digit, or a hundredth of it if that is more.
inline double guess_resolution(double value) {
    constexpr int most_digits = 9;
    double unit = 1;
    for (int digit = 0; digit < most_digits && std::abs(std::remainder(value, unit)) > unit * 1e-4; ++digit) unit /= 10;
    const bool is_tiny = value != 0 && std::abs(value) < unit;
    return is_tiny ? std::abs(value) : std::max(unit, std::abs(value) / 100);
}

class Resolution {
public:
    // With a `creep` above 1 it can rise again, by that factor at each change.
    void observe(double before, double after, double creep = 1) {
        const double change = std::abs(after - before);
        if (change <= rounding_of_doubles * std::abs(after)) return;
        smallest_ = std::min(smallest_ * creep, change);
        ++changes_;
    }
    // The first few changes may be spikes or steps.
    [[nodiscard]] double near(double value) const {
        return changes_ >= changes_to_trust ? smallest_ : std::min(smallest_, guess_resolution(value));
    }
    void persist(Archive& archive) { archive(1, smallest_, 2, changes_); }

private:
    static constexpr double rounding_of_doubles = 1e-12;
    static constexpr double changes_to_trust = 6;

    double smallest_ = unknown;
    double changes_ = 0;
};

}  // namespace decant
