// Linear filters that follow each sensor, one row out for each row in.
#pragma once

#include <functional>

#include "cleaning/kernels/recursive_filter.h"
#include "engine/plan/registry.h"

namespace decant {

// Gives the sections for rows that are so many seconds apart; 0 if that is not known.
using FilterDesign = std::function<std::vector<Section>(double period_s)>;

// `needs_period` is the argument that is a time or a frequency, if there is one.
Status add_filter(Plan& plan, const MethodRequest& request, const FilterDesign& design,
                  const MethodArgument* needs_period);

Status add_ewma(Plan& plan, const MethodRequest& request);
// Adds lowpass or highpass, whichever the request names.
Status add_butterworth(Plan& plan, const MethodRequest& request);

// As a share of the sampling rate: below it, rounding would spoil the variance.
constexpr double slowest_filter = 1e-4;

}  // namespace decant
