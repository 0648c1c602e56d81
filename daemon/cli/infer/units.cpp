#include "daemon/cli/infer/units.h"

#include <algorithm>

#include "engine/base/text.h"
#include "engine/data/schema.h"
#include "engine/ingest/scalars.h"
#include "engine/ingest/written_number.h"

namespace decant {

bool is_common_unit(std::string_view text) {
    const std::string unit = plain_unit(text);
    return is_valid_unit(text) &&
           (is_surely_unit(unit) ||
            is_named_among(unit, {"cel", "degc", "degf", "celsius", "fahrenheit", "kelvin", "deg", "degrees", "volts",
                                  "percent", "ppm", "ppb", "hpa", "mbar", "lux", "sec"}));
}

std::string unit_in_name(std::string_view name) {
    for (size_t open = name.find_first_of("(["); open != std::string_view::npos;
         open = name.find_first_of("([", open + 1)) {
        const size_t close = name[open] == '[' ? name.find(']', open) : name.rfind(')');
        if (close == std::string_view::npos || close < open) break;
        const std::string_view inside = trim(name.substr(open + 1, close - open - 1));
        // Round brackets hold all kinds of remarks, and square ones a unit or an index.
        const bool is_word = name[open] == '[' && is_valid_unit(inside) && inside != "-" && !is_digit(inside.front());
        if (is_word || (is_common_unit(inside) && std::ranges::count(inside, '(') == std::ranges::count(inside, ')') &&
                        inside.find('(') <= inside.find(')')))
            return std::string(inside);
    }
    const size_t comma = name.find(", ");
    if (comma == std::string_view::npos) return {};
    const std::string_view rest = name.substr(comma + 2);
    const std::string_view word = trim(rest.substr(0, rest.find('(')));
    return std::string(is_common_unit(word) ? word : "");
}

std::string unit_in_cell(std::string_view cell) {
    cell = trim(cell);
    if ((cell.starts_with('(') && cell.ends_with(')')) || (cell.starts_with('[') && cell.ends_with(']')))
        cell = trim(cell.substr(1, cell.size() - 2));
    std::string unit;
    append_as_utf8(unit, cell);
    return is_valid_unit(unit) && !means_missing(unit) ? unit : "";
}

std::optional<Measured> measured_in(std::string_view cell) {
    if (const auto number = parse_real(cell, Comma::decimal)) return Measured{*number, ""};
    const std::string text = with_plain_signs(cell);
    const WrittenNumber written = split_number(text);
    const auto number = parse_real(written.number, Comma::decimal);
    if (!number) return std::nullopt;
    // 15s is the width of a column in the files of the USGS, and 12A a name.
    const bool could_be_name = written.unit.size() == 1 && written.unit != "%" && !written.has_space &&
                               std::ranges::all_of(written.number, is_digit);
    if (!written.unit.empty() && (!is_common_unit(written.unit) || could_be_name)) return std::nullopt;
    return Measured{*number, std::string(written.unit)};
}

}  // namespace decant
