#include "daemon/cli/report/series_detail.h"

#include <algorithm>

#include "daemon/cli/report/report_limits.h"

namespace decant {

void SeriesDetail::add(const CleanPoint& point) {
    gap_finder_.add(point, [this](const CleanPoint& passed, const Lack& lack) { take(passed, lack); });
}

void SeriesDetail::take(const CleanPoint& point, const Lack& lack) {
    take(lack);
    plot_.add(point, lack.rows.has_value());
    days_.add(point);
}

void SeriesDetail::take(const Lack& lack) {
    if (lack.rows) days_.add(*lack.rows);
    if (!lack.gap) return;
    const auto length = [](const EmptyStretch& gap) { return gap.to - gap.from; };
    longest_gaps_.insert(std::ranges::upper_bound(longest_gaps_, length(*lack.gap), std::greater{}, length), *lack.gap);
    if (longest_gaps_.size() > report_limits::gaps_of_a_series) longest_gaps_.pop_back();
}

Json SeriesDetail::finish(Time end) {
    take(gap_finder_.finish(end, [this](const CleanPoint& passed, const Lack& lack) { take(passed, lack); }));
    Json gaps = Json::array();
    for (const EmptyStretch& gap : longest_gaps_)
        gaps.push_back(
            {{"from", milliseconds_of(gap.from)}, {"to", milliseconds_of(gap.to)}, {"readings", gap.readings}});
    return {{"plot", plot_.to_json()}, {"days", days_.to_json()}, {"gaps", gaps}};
}

}  // namespace decant
