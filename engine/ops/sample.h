// The stages that change how many rows a sensor has: SAMPLE and RESAMPLE.
#pragma once

#include "engine/plan/plan.h"

namespace decant {

struct SampleRequest {
    Rate rate;
    bool keeps_mean = false;
};

struct ResampleRequest {
    Duration every = 0;
    Duration max_gap = 0;  // 0: the default.
    bool holds = false;
};

void add_sample(Plan& plan, const SampleRequest& request);
Status add_resample(Plan& plan, ResampleRequest request);

// The half of SAMPLE that drops rows. It passes all on while the rate is 1 or more.
void add_downsampling(Plan& plan, const SampleRequest& request);

}  // namespace decant
