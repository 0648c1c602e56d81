// A spreadsheet runs a cell that starts with = + - or @ as a formula. An apostrophe in front keeps it text. Text that
// looks as if it had been escaped gets one more, so that reading undoes writing; other apostrophes are left alone.
#pragma once

#include <algorithm>
#include <string_view>

#include "engine/base/text.h"

namespace decant {

// Digits with points or commas, and perhaps an exponent.
constexpr bool is_unsigned_number(std::string_view text) {
    const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789.,"));
    if (std::ranges::none_of(digits, is_digit)) return false;
    text.remove_prefix(digits.size());
    if (text.empty()) return true;
    if (to_lower(text.front()) != 'e') return false;
    text.remove_prefix(text.substr(1).starts_with('+') || text.substr(1).starts_with('-') ? 2 : 1);
    return !text.empty() && std::ranges::all_of(text, is_digit);
}

constexpr bool needs_apostrophe(std::string_view text) {
    while (text.starts_with('\'')) text.remove_prefix(1);
    const char first = text.empty() ? ' ' : text.front();
    if (first == '+' || first == '-') return !is_unsigned_number(text.substr(1));
    return first == '=' || first == '@' || first == '\t' || first == '\r';
}

constexpr std::string_view without_escape(std::string_view cell) {
    return cell.starts_with('\'') && needs_apostrophe(cell) ? cell.substr(1) : cell;
}

}  // namespace decant
