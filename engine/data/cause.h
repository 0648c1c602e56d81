// Why a value is not simply what the sensor sent, or is not to be trusted as it stands.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace decant {

// Stored: add to the end only.
enum class Cause : uint8_t {
    none,
    doubtful,  // Kept as measured, with a bar that reaches the alternative.
    spike,     // Also FLAG's check of that name.
    jammed,
    frozen,
    outvoted,
    filled,
    point,
    range,
    rate,
    flat,
    climatology,
    attenuated,
    marked,  // A person has marked it as bad.
};

constexpr std::array<std::string_view, 14> cause_names{"",         "doubtful",    "spike",      "jammed", "frozen",
                                                       "outvoted", "filled",      "point",      "range",  "rate",
                                                       "flat",     "climatology", "attenuated", "marked"};

constexpr std::string_view cause_name(Cause cause) {
    return cause_names.at(static_cast<size_t>(cause));
}

}  // namespace decant
