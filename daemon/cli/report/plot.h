// One series, thinned for drawing. Time is cut into slices, and each keeps its extremes, so no spike is lost.
#pragma once

#include <map>

#include "daemon/cli/report/gap_finder.h"
#include "daemon/reports/report.h"

namespace decant {

// As a page counts time.
inline double milliseconds_of(Time time) {
    const Time whole = time / microsecond;
    return static_cast<double>(whole) / 1000;
}

class ThinnedPlot {
public:
    // Points outside the period are left out.
    ThinnedPlot(Time from, Time to, size_t slices);

    void add_raw(Time time, double value);
    void add(const CleanPoint& point, bool follows_outage);
    // Times are milliseconds from `from`. The lists are:
    //   raw:     [time, least, most], without `most` if it is the same
    //   cleaned: [time, starts a new line, least, most, the band's reach below, and above], without a band if it has
    //   none marks:   [time, kind, count, value, cause]
    [[nodiscard]] Json to_json() const;

private:
    struct Extremes {
        Time time = max_time;  // Of the first value.
        double least = std::numeric_limits<double>::infinity();
        double most = -std::numeric_limits<double>::infinity();

        void add(Time at, double value);
        [[nodiscard]] bool is_empty() const { return time == max_time; }
    };
    struct Slice {
        Extremes raw;
        Extremes cleaned;
        Extremes band;
        bool starts_line = false;
    };
    // Of a slice's marks of one kind, the one that lies furthest from the value before it.
    struct Mark {
        CleanPoint point{};
        double leap = -1;
        uint64_t count = 0;
    };

    [[nodiscard]] size_t slice_of(Time time) const { return static_cast<size_t>((time - from_) / width_); }
    void mark(const CleanPoint& point, std::string_view kind);

    Time from_;
    Time to_;
    Duration width_;
    std::vector<Slice> slices_;
    std::map<std::pair<size_t, std::string_view>, Mark> marks_;
    bool is_broken_ = true;
    bool is_thinned_ = false;
    double last_sound_value_ = 0;
};

}  // namespace decant
