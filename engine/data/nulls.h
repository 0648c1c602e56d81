// What a null says about the value before it.
#pragma once

#include "engine/data/quality.h"

namespace decant {

// The sensor has said that it has no value, as opposed to an empty cell beside another column's news.
constexpr uint64_t reported_missing_bits = 0x7FF8'0000'0000'90E5;
constexpr double reported_missing = std::bit_cast<double>(reported_missing_bits);

constexpr bool is_reported_missing(double value) {
    return std::bit_cast<uint64_t>(value) == reported_missing_bits;
}

// A level of STEPS holds through a message that lacks it, and through a value that a stage has blanked.
inline bool ends_a_step(const Measurement& measurement) {
    return is_null(measurement.value) && !is_absent(measurement.value) && measurement.cause == Cause::none;
}

}  // namespace decant
