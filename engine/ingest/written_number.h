// A number as people write it down: perhaps as a bound, and perhaps with its unit.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace decant {

// The parts of a text such as "< 0,5 mg/L". They point into it, and any may be empty.
struct WrittenNumber {
    enum class Bound : uint8_t { none, below, above };

    Bound bound = Bound::none;
    std::string_view number{};
    std::string_view unit{};
    bool has_space = false;  // Between the number and the unit.
};

// Takes text that has been through `with_plain_signs`.
WrittenNumber split_number(std::string_view text);

// The spelling in which units are compared: plain signs, and no spaces.
std::string plain_unit(std::string_view unit);
// A well-known symbol such as kW, or a word with a sign that only units have, such as °C or mg/L.
bool is_surely_unit(std::string_view text);
// A short word that does not change the sign or the size of the number before it.
bool could_be_unit(std::string_view text);
// Does it start with a prefix such as kilo or milli?
bool has_multiplier(std::string_view unit);

}  // namespace decant
