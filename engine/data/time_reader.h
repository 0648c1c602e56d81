// Reads times. No digit passes through a double, and nothing ambiguous is guessed.
#pragma once

#include <string_view>

#include "engine/base/result.h"
#include "engine/base/text.h"
#include "engine/data/epoch.h"
#include "engine/data/stream_spec.h"
#include "engine/data/time_format.h"

namespace decant {

class TimeReader {
public:
    explicit TimeReader(TimeSpelling spelling);

    [[nodiscard]] const TimeSpelling& spelling() const { return spelling_; }

    // `first` and `last` differ only for a local time in the hour that is repeated.
    // `unit_if_undeclared` is that of a number where the column has no UNIT; with 0, its size decides.
    [[nodiscard]] Result<Zone::Instants> read(std::string_view text, Duration unit_if_undeclared = 0) const;

    // The usual case of `read`, and much faster: digits only. Gives `min_time` for anything else.
    [[nodiscard]] Time read_epoch(std::string_view text, Duration unit_if_undeclared) const {
        if (!spelling_.format.empty() || spelling_.unit == day) return min_time;
        return parse_epoch(text, spelling_.unit > 0 ? spelling_.unit : unit_if_undeclared);
    }

    // A date and perhaps a time with no marks between their digits, such as 2024030122.
    [[nodiscard]] Result<Zone::Instants> read_stamp(std::string_view digits) const;

    // A time that a person wrote in a query or a table, in the usual spellings or else in the FORMAT. Of a local time
    // that occurs twice it gives the first, and of one that is skipped the moment at which the clocks changed.
    [[nodiscard]] Result<Time> read_written(std::string_view text) const;

private:
    [[nodiscard]] Result<Zone::Instants> read_day_number(std::string_view text) const;
    [[nodiscard]] Result<Zone::Instants> read_formatted(std::string_view text) const;
    [[nodiscard]] Result<Zone::Instants> read_date_and_time(std::string_view text) const;
    [[nodiscard]] Result<Zone::Instants> from_local(Time local, std::string_view text) const;

    TimeSpelling spelling_;
    TimeFormat format_;
};

// Does the text have the length and the first digits of a stamp: 8, 10, 12, 14 or 17 digits, from 19 to 21?
constexpr bool has_shape_of_stamp(std::string_view text) {
    const size_t size = text.size();
    return ((size >= 8 && size <= 14 && size % 2 == 0) || size == 17) &&
           (text[0] == '1' ? text[1] == '9' : text[0] == '2' && text[1] <= '1') && std::ranges::all_of(text, is_digit);
}

// "s", "ms", "us" or "ns".
std::optional<Duration> parse_time_unit(std::string_view name);

}  // namespace decant
