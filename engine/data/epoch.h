// Times that are a whole number of some unit since 1970. Nearly every reading has one, so this is inlined.
#pragma once

#include <boost/endian/conversion.hpp>
#include <cstring>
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
// into one. Sets a bit of `faults` if one is no digit.
inline uint64_t eight_digits(std::string_view text, size_t count, uint64_t& faults) {
    constexpr uint64_t each_byte = 0x0101'0101'0101'0101;
    uint64_t digits = 0;
    std::memcpy(&digits, text.data(), sizeof digits);
    digits = (boost::endian::little_to_native(digits) ^ ('0' * each_byte)) << (8 * (8 - count));
    faults |= (digits | (digits + (6 * each_byte))) & (0xF0 * each_byte);
    digits = ((digits * ((10U << 8U) + 1)) >> 8U) & 0x00FF'00FF'00FF'00FFU;
    digits = ((digits * ((100U << 16U) + 1)) >> 16U) & 0x0000'FFFF'0000'FFFFU;
    return (digits * ((uint64_t{10'000} << 32U) + 1)) >> 32U;
}

// With a `unit` of 0, the size decides. Gives `min_time` for anything but digits, and for a time that is too late.
inline Time parse_epoch(std::string_view text, Duration unit) {
    constexpr size_t most_digits = 19;
    if (text.empty() || text.size() > most_digits) return min_time;
    uint64_t number = 0;
    uint64_t faults = 0;
    if (text.size() >= 8) {
        const size_t head = ((text.size() - 1) % 8) + 1;
        number = eight_digits(text, head, faults);
        for (size_t at = head; at < text.size(); at += 8)
            number = (number * 100'000'000) + eight_digits({&text[at], 8}, 8, faults);
    } else {
        for (const char c : text) {
            if (!is_digit(c)) return min_time;
            number = (number * 10) + static_cast<uint64_t>(c - '0');
        }
    }
    if (faults != 0 ||
        __builtin_mul_overflow(number, static_cast<uint64_t>(unit > 0 ? unit : unit_by_size(number)), &number))
        return min_time;
    return number < static_cast<uint64_t>(latest_time) ? static_cast<Time>(number) : min_time;
}

}  // namespace decant
