// Reads single values as devices and people write them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace decant {

enum class Comma : uint8_t {
    decimal,         // In a file whose cells are not separated by commas.
    unless_grouping  // Elsewhere: 21,5 is read, but 1,234 could be either and is refused.
};

// What the rest of its file says of the mark in a number like 1.013 or 1,013.
enum class Grouping : uint8_t {
    none,       // Nothing, or that it marks decimals.
    thousands,  // The file groups digits with it.
    doubtful    // The file marks decimals otherwise.
};

// Empty, null, NA, NaN and the like.
bool means_missing(std::string_view text);

// The text in UTF-8, with typeset spaces, signs and digits as a keyboard has them.
std::string with_plain_signs(std::string_view text);

// NaN unless the number is spelled as a program would print it.
double parse_plain_real(std::string_view text);
// Also reads grouped digits, decimal commas, (3.5) and 3.5-. The result may be infinite or NaN.
std::optional<double> parse_real(std::string_view text, Comma comma);
std::optional<int64_t> parse_integer(std::string_view text, Comma comma);
// Campbell's loggers and Basic write true as -1.
std::optional<bool> parse_boolean(std::string_view text);

}  // namespace decant
