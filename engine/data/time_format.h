// A FORMAT, as for strptime, with the habits of loggers that cctz does not know.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/result.h"
#include "engine/data/time.h"

namespace decant {

class TimeFormat {
public:
    explicit TimeFormat(const std::string& format);

    static Status validate(const std::string& format);

    // Seconds since 1970, which are local unless the format has an offset.
    struct Parsed {
        int64_t seconds;
        Duration fraction;
    };
    [[nodiscard]] std::optional<Parsed> parse(std::string_view text) const;
    [[nodiscard]] bool has_offset() const { return has_offset_; }

private:
    [[nodiscard]] std::string with_leading_zeros(std::string_view text) const;
    [[nodiscard]] std::optional<Parsed> parse_exactly(const std::string& text) const;
    [[nodiscard]] std::optional<Parsed> parse_end_of_day(const std::string& text) const;

    std::string cctz_format_;
    std::string through_day_of_year_;  // The format up to and including %j, if that gives the date.
    std::vector<size_t> word_digits_;  // By word of the format: its width, if it is several numbers run together.
    bool has_offset_ = false;
};

}  // namespace decant
