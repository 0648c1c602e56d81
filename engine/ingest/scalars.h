// Reads single values as devices and people write them.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace decant {

enum class Comma : uint8_t {
    decimal,         // In a file whose cells are not separated by commas.
    unless_grouping  // Elsewhere: 21,5 is read, but 1,234 could be either and is refused.
};

// Empty, null, NA, NaN and the like.
bool means_missing(std::string_view text);

// NaN unless the number is spelled as a program would print it.
double parse_plain_real(std::string_view text);
// Also reads grouped digits and decimal commas. The result may be infinite or NaN.
std::optional<double> parse_real(std::string_view text, Comma comma);
std::optional<int64_t> parse_integer(std::string_view text, Comma comma);
std::optional<bool> parse_boolean(std::string_view text);

}  // namespace decant
