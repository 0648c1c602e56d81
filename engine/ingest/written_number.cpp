#include "engine/ingest/written_number.h"

#include <array>

#include "engine/base/text.h"
#include "engine/ingest/scalars.h"

namespace decant {
namespace {

bool is_listed_in(std::string_view words, std::string_view word) {
    return !word.empty() && words.find(' ' + std::string(word) + ' ') != std::string_view::npos;
}

bool is_unit_symbol(std::string_view text) {
    constexpr std::string_view with_prefix = " m g s A V W J N Pa Hz Wh VA var VAr Ah l L bar lx Ohm ohm ";
    constexpr std::string_view others =
        " C F K h min t m2 m3 mS uS ppm ppb ppt dB dBm dBA lux rpm psi mph kph kmh kn kt knots in ft inHg mmHg deg "
        "degC degF RH pH NTU FNU PSU cfs gal lb lbs kB MB GB KW KWh kwh hpa ";
    const bool has_prefix = std::string_view("numcdhkMG").find(text.front()) != std::string_view::npos;
    return is_listed_in(with_prefix, text) || is_listed_in(others, text) ||
           (has_prefix && is_listed_in(with_prefix, text.substr(1)));
}

size_t length_of_number(std::string_view text) {
    const auto digit_at = [&](size_t place) { return place < text.size() && is_digit(text[place]); };
    size_t length = 0;
    for (; length < text.size(); ++length) {
        const bool is_exponent = to_lower(text[length]) == 'e' && length > 0 && digit_at(length - 1) &&
                                 (digit_at(length + 1) || digit_at(length + 2));
        if (!is_exponent && std::string_view("0123456789.,' +-()").find(text[length]) == std::string_view::npos) break;
    }
    return length;
}

}  // namespace

WrittenNumber split_number(std::string_view text) {
    WrittenNumber written;
    text = trim(text);
    if (text.starts_with('<') || text.starts_with('>')) {
        written.bound = text.front() == '<' ? WrittenNumber::Bound::below : WrittenNumber::Bound::above;
        text.remove_prefix(text.substr(1).starts_with('=') ? 2 : 1);
    }
    const std::string_view number = text.substr(0, length_of_number(text));
    written.number = trim(number);
    written.unit = text.substr(number.size());
    written.has_space = number.ends_with(' ');
    return written;
}

std::string plain_unit(std::string_view unit) {
    std::string plain = with_plain_signs(unit);
    std::erase(plain, ' ');
    return plain;
}

bool is_surely_unit(std::string_view text) {
    constexpr std::array<std::string_view, 8> signs{"°", "%", "/", "\u00B5", "²", "³", "Ω", "‰"};
    const auto is_in_text = [&](std::string_view sign) { return text.find(sign) != std::string_view::npos; };
    return could_be_unit(text) && (is_unit_symbol(text) || std::ranges::any_of(signs, is_in_text));
}

bool has_multiplier(std::string_view unit) {
    // A ratio such as mg/L is a unit in its own right.
    if (unit.size() < 2 || unit.find('/') != std::string_view::npos) return false;
    if (unit.starts_with("\u00B5")) return true;
    const bool is_milli = unit[0] == 'm' && std::string_view("AVWSgLlm").find(unit[1]) != std::string_view::npos;
    return is_milli || std::string_view("kMG").find(unit[0]) != std::string_view::npos;
}

bool could_be_unit(std::string_view text) {
    constexpr size_t longest = 24;
    constexpr std::string_view no_units = " e E k M S °S °W AM PM am pm thousand million Mio N/A n/a ";
    const auto can_start = [](char c) {
        return is_ascii_letter(c) || c == '%' || static_cast<unsigned char>(c) >= 0x80;
    };
    const auto can_follow = [&](char c) {
        return can_start(c) || is_digit(c) || std::string_view("/^*.-() ").find(c) != std::string_view::npos;
    };
    // A device's message may start with its code, as in 503 Error.
    constexpr std::array<std::string_view, 16> messages{"err",    "fail",  "fault",   "bad",     "invalid", "time",
                                                        "off",    "no",    "over",    "under",   "unav",    "unkn",
                                                        "fehler", "alarm", "service", "internal"};
    const auto starts_text = [&](std::string_view word) { return same_name(text.substr(0, word.size()), word); };
    if (text.find('/') == std::string_view::npos && std::ranges::any_of(messages, starts_text)) return false;
    // A digit in a unit is a power, or counts atoms. More are another number, as in 1h30 or 5 to 10.
    const bool has_number = text.find('/') == std::string_view::npos && std::ranges::count_if(text, is_digit) > 1;
    return !text.empty() && text.size() <= longest && can_start(text.front()) && !has_number &&
           std::ranges::all_of(text, can_follow) && !is_listed_in(no_units, plain_unit(text));
}

}  // namespace decant
