#include "engine/ingest/scalars.h"

#include <array>
#include <charconv>
#include <cmath>
#include <fast_float/fast_float.h>
#include <string>

#include "engine/base/text.h"
#include "engine/data/value.h"

namespace decant {
namespace {

// Without a plus sign, or line protocol's mark of an integer.
std::string_view bare_number(std::string_view text) {
    text = trim(text);
    if (text.size() > 1 && text[0] == '+' && text[1] != '-') text.remove_prefix(1);
    if (text.size() > 1 && (text.back() == 'i' || text.back() == 'u') && is_digit(text[text.size() - 2]))
        text.remove_suffix(1);
    return text;
}

// Accounts write -3.5 as (3.5) or as 3.5-.
void move_minus_to_front(std::string& text) {
    const bool in_brackets = text.starts_with('(') && text.ends_with(')');
    if (text.size() < 2 || (!in_brackets && !text.ends_with('-'))) return;
    const std::string_view size = trim(std::string_view(text).substr(0, text.size() - 1).substr(in_brackets ? 1 : 0));
    if (!size.empty() && is_digit(size.back())) text = '-' + std::string(size);
}

// 1,234.5 or 1.234,5 or 1 234,5 or 1'234.5 or 1,234,567, where the marks cannot mean anything else. Leaves a point.
bool drop_grouping(std::string& text) {
    const size_t sign = text.starts_with('-') ? 1 : 0;
    size_t place = text.find_first_of(",. '");
    if (place == std::string::npos || place == sign || place > sign + 3 || text[sign] == '0') return false;
    const char mark = text[place];
    std::string plain = text.substr(0, place);
    size_t groups = 0;
    for (; place + 4 <= text.size() && text[place] == mark; place += 4, ++groups) {
        if (!std::ranges::all_of(text.substr(place + 1, 3), is_digit)) return false;
        plain += text.substr(place + 1, 3);
    }
    const bool has_fraction = place < text.size() && text[place] != mark && (text[place] == '.' || text[place] == ',');
    if (groups == 0 || (place < text.size() && !has_fraction) ||
        (groups == 1 && !has_fraction && (mark == ',' || mark == '.')))
        return false;
    text = has_fraction ? plain + '.' + text.substr(place + 1) : plain;
    return true;
}

std::optional<double> parse_whole_text(std::string_view text) {
    double value = 0;
    const auto parsed = fast_float::from_chars(text.begin(), text.end(), value);
    if (parsed.ptr != text.end() || parsed.ec == std::errc::invalid_argument) return std::nullopt;
    return value;
}

}  // namespace

bool means_missing(std::string_view text) {
    return is_named_among(trim(text), {"", "null", "NA", "N/A", "#N/A", "NaN", "none", "nil", "-"});
}

std::string with_plain_signs(std::string_view text) {
    using Respelling = std::pair<std::string_view, std::string_view>;
    static constexpr auto respellings = std::to_array<Respelling>(
        {{"\u00A0", " "}, {"\u202F", " "}, {"\u2009", " "}, {"\u2212", "-"}, {"\u2013", "-"}, {"\u2019", "'"},
         {"≤", "<"},      {"≥", ">"},      {"º", "°"},      {"℃", "°C"},     {"℉", "°F"},     {"\u03BC", "\u00B5"},
         {"－", "-"},     {"．", "."},     {"０", "0"},     {"１", "1"},     {"２", "2"},     {"３", "3"},
         {"４", "4"},     {"５", "5"},     {"６", "6"},     {"７", "7"},     {"８", "8"},     {"９", "9"}});
    std::string plain;
    append_as_utf8(plain, text);
    if (is_ascii(plain)) return plain;
    for (const auto& [typeset, typed] : respellings) replace_all(plain, typeset, typed);
    return plain;
}

double parse_plain_real(std::string_view text) {
    double value = 0;
    const auto parsed = fast_float::from_chars(text.begin(), text.end(), value);
    return parsed.ptr == text.end() && parsed.ec == std::errc{} ? value : null_real;
}

[[gnu::noinline]] std::optional<double> parse_real(std::string_view text, Comma comma) {
    if (const auto plain = parse_whole_text(text)) [[likely]]
        return plain;
    std::string respelled(bare_number(with_plain_signs(text)));
    move_minus_to_front(respelled);
    if (drop_grouping(respelled)) return parse_whole_text(respelled);
    if (const size_t place = respelled.find(','); place != std::string::npos) {
        const bool could_group =
            respelled.size() - place == 4 && !respelled.starts_with("0,") && !respelled.starts_with("-0,");
        if (could_group && comma == Comma::unless_grouping) return std::nullopt;
        respelled[place] = '.';
    }
    return parse_whole_text(respelled);
}

std::optional<int64_t> parse_integer(std::string_view text, Comma comma) {
    constexpr double largest_exact = 9'007'199'254'740'992.0;
    const std::string_view digits = bare_number(text);
    int64_t value = 0;
    const auto parsed = std::from_chars(digits.begin(), digits.end(), value);
    if (parsed.ptr == digits.end() && parsed.ec == std::errc{} && !is_null(value)) return value;
    const auto real = parse_real(text, comma);
    if (!real || std::abs(*real) > largest_exact || *real != std::trunc(*real)) return std::nullopt;
    return static_cast<int64_t>(*real);
}

std::optional<bool> parse_boolean(std::string_view text) {
    if (is_named_among(bare_number(text), {"true", "t", "1", "yes", "on", "-1", "1.0"})) return true;
    if (is_named_among(bare_number(text), {"false", "f", "0", "no", "off", "0.0"})) return false;
    return std::nullopt;
}

}  // namespace decant
