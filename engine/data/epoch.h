// Times that are a whole number of some unit since 1970. Nearly every reading has one, so this is inlined.
#pragma once

#include <boost/endian/conversion.hpp>
#include <cstring>
#include <optional>
#include <string_view>

#include "engine/base/text.h"
#include "engine/data/time.h"

namespace decant {

constexpr Duration unit_by_size(auto size) {
    if (size < 100'000'000'000) return second;
    if (size < 100'000'000'000'000) return millisecond;
    return size < 100'000'000'000'000'000 ? microsecond : 1;
}

// The first `count` of eight characters, all at once: neighbours are joined into pairs, pairs into fours, and those
// into one.
inline std::optional<uint64_t> eight_digits(std::string_view text, size_t count = 8) {
    constexpr uint64_t each_byte = 0x0101'0101'0101'0101;
    uint64_t digits = 0;
    std::memcpy(&digits, text.data(), sizeof digits);
    digits = (boost::endian::little_to_native(digits) ^ ('0' * each_byte)) << (8 * (8 - count));
    if (((digits | (digits + (6 * each_byte))) & (0xF0 * each_byte)) != 0) return std::nullopt;
    digits = ((digits * 10) + (digits >> 8U)) & 0x00FF'00FF'00FF'00FFU;
    digits = ((digits * 100) + (digits >> 16U)) & 0x0000'FFFF'0000'FFFFU;
    return ((digits * 10'000) + (digits >> 32U)) & 0xFFFF'FFFFU;
}

// With a `unit` of 0, the size decides. Gives `min_time` for anything but digits, and for a time that is too late.
inline Time parse_epoch(std::string_view text, Duration unit) {
    constexpr size_t most_digits = 19;
    if (text.empty() || text.size() > most_digits) return min_time;
    uint64_t number = 0;
    if (const size_t odd = text.size() % 8; text.size() > 8 && odd > 0) {
        const auto head = eight_digits(text, odd);
        if (!head) return min_time;
        number = *head;
        text.remove_prefix(odd);
    }
    for (; text.size() >= 8; text.remove_prefix(8)) {
        const auto eight = eight_digits(text);
        if (!eight) return min_time;
        number = (number * 100'000'000) + *eight;
    }
    for (const char c : text) {
        if (!is_digit(c)) return min_time;
        number = (number * 10) + static_cast<uint64_t>(c - '0');
    }
    Time time = 0;
    const bool overflows = __builtin_mul_overflow(number, unit > 0 ? unit : unit_by_size(number), &time);
    return overflows || time >= latest_time ? min_time : time;
}

}  // namespace decant
