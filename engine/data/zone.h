// A time zone: a name from the tz database, or a fixed offset. The default is UTC.
#pragma once

#include <cctz/time_zone.h>
#include <string>
#include <string_view>

#include "engine/base/result.h"
#include "engine/data/time.h"

namespace decant {

class Zone {
public:
    static Result<Zone> load(const std::string& name);

    // "Local" times are what the clock on the wall shows, counted as if it were UTC.
    [[nodiscard]] Time to_local(Time instant) const;

    struct Instants {
        Time first;  // For a skipped local time: the moment the clocks were changed.
        Time last;   // Differs from `first` in the hour that is repeated.
        bool skipped;
    };
    [[nodiscard]] Instants from_local(Time local) const;

    // The offset for which an abbreviation such as EDT stands in this zone, in the year around that time.
    [[nodiscard]] std::optional<Duration> offset_called(std::string_view abbreviation, Time around) const;

    // RFC 3339, with this zone's offset at that time.
    void append_time(std::string& out, Time instant) const;
    [[nodiscard]] std::string time_text(Time instant) const;
    // `pattern` is as for strftime.
    [[nodiscard]] std::string format(Time instant, const std::string& pattern) const;

    bool operator==(const Zone& other) const { return name_ == other.name_; }
    [[nodiscard]] const std::string& name() const { return name_; }
    [[nodiscard]] bool is_utc() const { return is_utc_; }

private:
    std::string name_ = "UTC";
    cctz::time_zone rules_ = cctz::utc_time_zone();
    bool is_utc_ = true;
};

// "+01:00", "-0500" or "+01".
std::optional<Duration> parse_utc_offset(std::string_view text);

}  // namespace decant
