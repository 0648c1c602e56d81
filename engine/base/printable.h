// Text from data, made safe for a terminal or a log.
#pragma once

#include <string>
#include <string_view>

namespace decant {

// Gives valid UTF-8 on one line. Whatever could move the cursor or reorder the line is written as JSON escapes it, such
// as \n and \u001b. So JSON keeps its meaning, and a second pass changes nothing.
std::string printable(std::string_view text);
// As `printable`, but line feeds and tabs stay.
std::string printable_lines(std::string_view text);

}  // namespace decant
