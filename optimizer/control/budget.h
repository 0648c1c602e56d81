// A volume for an hour or a day is a total as well as a rate: what was overspent is saved in the time that is left.
#pragma once

#include "engine/plan/goal.h"

namespace decant {

class Budget {
public:
    // `values` have left the query so far. `sensors` report now; 0 unless silent ones may send a backlog.
    void update(const Limit& limit, Time now, double values, double sensors);
    // How far under the limit the rate must stay, as a logarithm of their ratio.
    [[nodiscard]] double saving() const { return saving_; }

private:
    Time start_ = min_time;  // When the hour or the day began, or was first seen.
    double values_before_ = 0;
    double most_sensors_ = 0;
    double saving_ = 0;
};

}  // namespace decant
