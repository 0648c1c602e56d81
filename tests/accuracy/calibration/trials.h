// What is put on trial.
#pragma once

#include "tests/accuracy/calibration/trial.h"

namespace decant::calibration {

// Every operator and aggregate, with windows of these sizes where it has any.
std::vector<Trial> single_stages(const std::vector<size_t>& windows);

// Stages drawn at random. With `lossy`, none whose truth is that of the readings that came.
Trial random_pipeline(size_t depth, bool linear, bool lossy, uint64_t seed);

}  // namespace decant::calibration
