// How the values of one column of a sample behave over time.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/data/time.h"

namespace decant {

// The readings that are not null, by sensor, in any order.
using SampledReadings = std::map<std::string, std::vector<std::pair<Time, double>>>;

struct Traits {
    explicit Traits(SampledReadings readings);

    [[nodiscard]] size_t falls() const { return dips + declines + restarts.size(); }
    [[nodiscard]] size_t steps() const { return rises + repeats + falls(); }

    std::vector<std::vector<double>> series;  // Each sensor's values, in order of time.
    std::vector<double> sorted;               // All values.
    size_t zeros = 0;
    bool is_whole = true;

    // Each step from one of a sensor's values to the next is one of these.
    size_t rises = 0;
    size_t repeats = 0;
    size_t dips = 0;                                  // Falls that the next value undoes.
    std::vector<std::pair<double, double>> restarts;  // Falls to about 0, each from and to.
    size_t declines = 0;

    size_t holds = 0;  // The repeats of a value that is not 0.
    // These leave out the way back from a dip.
    size_t even_rises = 0;  // As large as the rise before.
    double largest_rise = 0;

private:
    void add_steps(const std::vector<double>& values);
};

}  // namespace decant
