// A clock that was never set, or a time in too small a unit, gives a time in 1970. So does a recording that counts
// from 0, and a record that really is that old. Only the other readings can tell which it is.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "engine/data/time.h"

namespace decant {

constexpr Time end_of_1970 = 365 * day;

// With a day to spare for zones.
constexpr bool is_near_1970(Time time) {
    return time >= -day && time < end_of_1970;
}

// From 1985 on, which is too long after 1970 for a gap in a record.
constexpr bool is_long_after_1970(Time time) {
    return time >= 15 * end_of_1970;
}

inline std::string unset_clock_detail(Time time) {
    return "the time " + time_text(time) +
           " is decades before the other readings; the sensor's clock may be unset, or its time in another unit";
}

// Counts the readings of each age.
class EraTally {
public:
    void add(std::span<const Time> times) {
        for (const Time time : times) {
            if (is_long_after_1970(time))
                ++recent_;
            else
                ++(is_near_1970(time) ? near_1970_ : around_1970_);
        }
    }

    // A few wild times among small numbers are themselves the wrong ones.
    [[nodiscard]] bool shows_unset_clock() const {
        return near_1970_ > 0 && around_1970_ == 0 &&
               (recent_ >= near_1970_ || (recent_ >= 3 && 10 * recent_ >= near_1970_));
    }

private:
    uint64_t near_1970_ = 0;
    uint64_t around_1970_ = 0;  // The others before 1985.
    uint64_t recent_ = 0;
};

}  // namespace decant
