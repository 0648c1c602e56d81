#include "engine/data/value.h"

#include <array>
#include <fmt/compile.h>

namespace decant {

std::string type_name(Type type) {
    constexpr std::array names{"REAL", "INT", "BOOL", "TEXT", "TIME"};
    return names.at(static_cast<size_t>(type));
}

void append_number(std::string& out, double number) {
    std::array<char, 32> text{};
    // Adding zero turns -0 into 0.
    out.append(text.data(), fmt::format_to(text.data(), FMT_COMPILE("{}"), number + 0.0));
}

void append_number(std::string& out, int64_t number) {
    const fmt::format_int text(number);
    out.append(text.data(), text.size());
}

std::string number_text(double number) {
    std::string text;
    append_number(text, number);
    return text;
}

}  // namespace decant
