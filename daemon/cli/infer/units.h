// Finds the units that files give in names and cells.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace decant {

bool is_common_unit(std::string_view text);

// "°C" for "Temp (°C)", "temp [°C]" or "Temp, °C". Empty if the name has none.
std::string unit_in_name(std::string_view name);
// The cell of a row of units, without brackets. Empty if it can be no unit.
std::string unit_in_cell(std::string_view cell);

struct Measured {
    double number;
    std::string unit;
};
// A cell such as 20.5, <0.5 or 20.5 °C.
std::optional<Measured> measured_in(std::string_view cell);

}  // namespace decant
