// Reads times. No digit passes through a double, and nothing ambiguous is guessed.
#pragma once

#include <string_view>

#include "engine/base/result.h"
#include "engine/data/stream_spec.h"

namespace decant {

class TimeReader {
public:
    explicit TimeReader(TimeSpelling spelling);

    static Status validate_format(const std::string& format);

    // `first` and `last` differ only for a local time in the hour that is repeated.
    // `unit_if_undeclared` is that of a number where the column has no UNIT; with 0, its size decides.
    [[nodiscard]] Result<Zone::Instants> read(std::string_view text, Duration unit_if_undeclared = 0) const;

    // The usual case of `read`, and much faster: digits only. Gives `min_time` for anything else.
    [[nodiscard]] Time read_epoch(std::string_view text, Duration unit_if_undeclared) const;

private:
    [[nodiscard]] Result<Zone::Instants> read_formatted(std::string_view text) const;
    [[nodiscard]] Result<Zone::Instants> read_date_and_time(std::string_view text) const;
    [[nodiscard]] Result<Zone::Instants> from_local(Time local, std::string_view text) const;

    TimeSpelling spelling_;
    std::string cctz_format_;
    bool format_has_offset_ = false;
};

// "s", "ms", "us" or "ns".
std::optional<Duration> parse_time_unit(std::string_view name);

}  // namespace decant
