// How a measurement, a tag or the name of a field is spelled in line protocol. InfluxDB has no spelling for a line
// break or a final backslash there, and keeps some names for itself. Such a character is written by its code, as
// \u{5c}.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace decant {

enum class LineName : uint8_t { measurement, key, tag_value };

void append_line_name(std::string& out, std::string_view name, LineName kind);

struct CodedCharacter {
    static constexpr size_t length = std::string_view(R"(\u{5c})").size();

    // The character whose code starts the text, if one does.
    static std::optional<char> at_start_of(std::string_view text);
};

}  // namespace decant
