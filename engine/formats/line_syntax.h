// The shape of a point in line protocol, without its meaning: where it ends, and whether it is well formed. A point
// spans several lines if a string in it has line breaks.
#pragma once

#include <cstdint>
#include <string_view>

namespace decant {

struct PointShape {
    enum class End : uint8_t { whole, in_string, malformed };

    End end = End::malformed;
    std::string_view timestamp{};  // Empty if there is none.
    bool has_wide_gap = false;     // Several spaces come before the fields.
};

// Of text that starts a point.
PointShape shape_of_point(std::string_view text);
// Of a line that starts inside a string.
PointShape shape_of_continuation(std::string_view line);

// The length of the first line with its line break, or of the first point if that spans lines.
size_t length_of_point(std::string_view lines);

}  // namespace decant
